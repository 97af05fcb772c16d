use gcs_intermediary::{ApprovedContract, Permit};

// A trait of our own keeps other crates' names and versions out of the expected errors.
trait Forgeable<Way> {}
impl<T: Clone> Forgeable<[(); 0]> for T {}
impl<T: Default> Forgeable<[(); 1]> for T {}
impl<T: serde::de::DeserializeOwned> Forgeable<[(); 2]> for T {}

fn forge<T: Forgeable<Way>, Way>() {}

fn main() {
    forge::<Permit, _>();
    forge::<ApprovedContract, _>();
}
