//! Putting a stored request to a person, and waiting for their answer.

use std::sync::Arc;

use gcs_contract::{Error, ErrorKind, Result};

use super::evidence::Evidence;
use super::state::Call;
use super::stop::Stop;
use crate::approval::{Answer, ApprovalRequest, ApprovalState, Approver, StoredRequest};
use crate::base::contained;

/// What came of asking a person.
enum Asked {
    /// The approver answered.
    Answered(Answer),
    /// The request was answered somewhere else, perhaps in another process.
    AnsweredElsewhere,
    NotYet,
}

/// Returns if a person has allowed the request. Any news makes the call start again.
pub(super) async fn await_yes(
    call: &Call,
    evidence: &mut Evidence,
    stored: &StoredRequest,
) -> Result<(), Stop> {
    let approvals = &call.tenant.approvals;
    let request = &stored.value;
    evidence.claims.call.approval_id = Some(request.approval_id.clone());

    match request.state {
        ApprovalState::Allowed => Ok(()),
        ApprovalState::Pending => Err(put_to_person(call, request).await?),
        ApprovalState::Covered => {
            // The mandate that covered it has ended, or is used up.
            approvals.restate(stored, ApprovalState::Pending, None).await?;
            Err(Stop::Outdated)
        }
        ApprovalState::Replaced => Err(Stop::Outdated),
        ApprovalState::Denied | ApprovalState::Used => {
            // Once the caller has heard of a denial, the same call asks anew.
            approvals.close(request).await?;
            Err(Error::new(ErrorKind::ApprovalDenied, "a person denied this call").into())
        }
    }
}

async fn put_to_person(call: &Call, request: &ApprovalRequest) -> Result<Stop> {
    let mut _question = None;
    if approver_of(call).is_some() {
        let opening = call.tenant.open_questions.open(&request.approval_id, &call.caller);
        let Some(opened) = call.unless_cancelled(async { Ok(opening.await) }).await? else {
            return Ok(Stop::Outdated);
        };
        _question = Some(opened);

        // The call before may have had its answer since this one read the request.
        let stored = call.tenant.approvals.get(&request.approval_id).await?;
        if stored.is_none_or(|stored| stored.value.state != ApprovalState::Pending) {
            return Ok(Stop::Outdated);
        }
    }

    Ok(match ask(call, request).await? {
        Asked::Answered(answer) => record_answer(call, request, &answer).await,
        Asked::AnsweredElsewhere => Stop::Outdated,
        Asked::NotYet => Stop::AwaitsApproval,
    })
}

fn approver_of(call: &Call) -> Option<&Arc<dyn Approver>> {
    call.answering.approver().or(call.tenant.approver.as_ref())
}

/// Asks the approver, and meanwhile watches for an answer from elsewhere.
async fn ask(call: &Call, request: &ApprovalRequest) -> Result<Asked> {
    let asking = async {
        // An approver that fails, or whose answer does not count, leaves the call waiting.
        if let Some(approver) = approver_of(call)
            && let Ok(Some(answer)) =
                contained("the approver", async { approver.ask(request).await }).await
            && request.audience.check(&request.caller.user, &answer).is_ok()
        {
            return Asked::Answered(answer);
        }

        if !call.answering.patience.is_zero() {
            tokio::time::sleep(call.answering.patience).await;
        }
        Asked::NotYet
    };
    let watching = call.tenant.approvals.answered(&request.approval_id);

    let whichever_is_first = async {
        tokio::select! {
            biased;
            asked = asking => Ok(asked),
            answered = watching => answered.map(|()| Asked::AnsweredElsewhere),
        }
    };
    call.unless_cancelled(whichever_is_first).await
}

async fn record_answer(call: &Call, request: &ApprovalRequest, answer: &Answer) -> Stop {
    match call.tenant.answers.record(&request.approval_id, answer).await {
        Ok(answered) if answer.allowed && !answered.mandate_ids.is_empty() => Stop::MandateGiven,
        Ok(_) => Stop::Outdated,
        // It was answered elsewhere or has lapsed, which the next round sees.
        Err(error) if error.kind() == ErrorKind::ApprovalInvalid => Stop::Outdated,
        Err(error) => Stop::Refused(error),
    }
}
