//! Taking up a call that waited for a person, by its id.

use std::sync::Arc;

use gcs_contract::{Error, ErrorKind, Result};

use super::evidence::Evidence;
use super::state::Call;
use crate::approval::{ApprovalState, StoredRequest};

/// The stored request of a call that is resumed, or `None` for any other call.
///
/// The call gets its name and arguments from it, and its session unless the caller names one.
pub(super) async fn load(
    call: &mut Call,
    evidence: &mut Evidence,
) -> Result<Option<Arc<StoredRequest>>> {
    let Some(id) = &call.resuming else { return Ok(None) };
    let approvals = &call.tenant.approvals;
    let invalid = |message: String| Err(Error::new(ErrorKind::ApprovalInvalid, message));

    // Somebody else's approval looks like none, so that ids cannot be probed.
    let found = Box::pin(approvals.latest(id)).await?;
    let Some(found) = found.filter(|found| found.value.is_of(&call.caller)) else {
        return invalid(format!("no call of this caller waits under the id {id}"));
    };
    let request = &found.value;

    let subject = &mut evidence.claims.call;
    subject.approval_id = Some(request.approval_id.clone());
    subject.capability_id = Some(request.dry_run.capability_id.clone());
    subject.tool_call_id.clone_from(&request.tool_call_id);

    if request.state == ApprovalState::Used {
        return invalid(format!("the approval {id} was already used"));
    }
    if request.is_from_script {
        return invalid(format!(
            "the call {id} is a script's, and runs when that script is called again"
        ));
    }
    if approvals.has_expired(request) {
        return invalid(format!("the approval {id} has expired"));
    }

    // Its result belongs to the conversation that asked, and must label that.
    if call.is_alone || call.caller.session.is_none() {
        call.caller.session.clone_from(&request.caller.session);
        call.caller.run.clone_from(&request.caller.run);
        call.is_alone = false;
    }

    // It is still the call of the agent that asked, and stays inside that one's fence.
    call.caller.agent = call.caller.agent.take().or(request.caller.agent.clone());
    call.caller.mandate = call.caller.mandate.take().or(request.caller.mandate.clone());
    subject.caller.clone_from(&call.caller);

    call.proposal.tool_name = request.route().to_string();
    call.arguments = Arc::new(request.arguments_as_given());
    Ok(Some(Arc::new(found)))
}
