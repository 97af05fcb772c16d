//! How a person starts a session afresh.

use gcs_capability::ApprovalRequest;
use gcs_capability::policy::Flow;

/// The session of `gcs serve` on standard input and output. A client's conversation outlives a
/// start of the server, and nothing tells when it ends, so all starts share it.
pub(crate) const STDIO_SESSION: &str = "stdio";

/// The command that makes `session` forget what it has read.
pub(crate) fn reset_advice(session: &str) -> String {
    let command = match session {
        STDIO_SESSION | "" => "gcs session reset".to_owned(),
        name => format!("gcs session reset {name}"),
    };
    format!("If only an earlier conversation read that, `{command}` starts afresh.")
}

/// That advice, if a reset would help with `request`.
///
/// A person who has begun a new conversation may not know why it asks about what the last one read.
pub(crate) fn reset_advice_for(request: &ApprovalRequest) -> Option<String> {
    // What would go to the model is this call's own result, and a provider's own data is soon read
    // again, so a reset helps with neither.
    let own = &request.dry_run.connector_id;
    let is_lasting = |flow: &Flow| flow.destination.is_model() || flow.source == *own;
    if request.mandate.as_ref().is_some_and(|asked| !asked.has_earlier_data())
        || request.dry_run.flows.iter().all(is_lasting)
    {
        return None;
    }
    request.caller.session.as_deref().map(reset_advice)
}
