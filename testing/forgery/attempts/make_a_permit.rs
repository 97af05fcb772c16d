use gcs_intermediary::Permit;

fn forge() -> Permit {
    Permit { loan: todo!(), terms: todo!(), connection: None }
}

fn main() {}
