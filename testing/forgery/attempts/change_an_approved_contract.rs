use gcs_intermediary::ApprovedContract;

fn widen(contract: &mut ApprovedContract) {
    contract.execution.timeout_ms = u64::MAX;
}

fn main() {}
