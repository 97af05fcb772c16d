use gcs_intermediary::{Answer, CallRequest, RightToAnswer};

fn without_a_right(request: CallRequest) -> CallRequest {
    request.with_approver(&RightToAnswer(std::sync::Weak::new()), Answer::allow("owner"))
}

fn main() {}
