use gcs_intermediary::Permit;

fn forge() -> Permit {
    Permit { loan: todo!(), terms: todo!(), connection: None, progress: todo!() }
}

fn main() {}
