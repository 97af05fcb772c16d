use gcs_intermediary::{ApprovedContract, Grant, Http, Permit};

fn main() {
    let _ = Permit::new;
    let _ = Grant::new;
    let _ = Http::new;
    let _ = ApprovedContract::verify;
}
