use gcs_contract::{Review, ValidContract};
use gcs_intermediary::ApprovedContract;

fn forge(contract: ValidContract, review: Review) -> ApprovedContract {
    ApprovedContract { contract, review, input: todo!(), output: todo!() }
}

fn main() {}
