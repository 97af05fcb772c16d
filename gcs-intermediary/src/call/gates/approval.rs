//! The approval gate: a call that needs a person waits here until they have allowed it.

use std::ops::Deref;
use std::sync::Arc;

use gcs_contract::{Digest, Effect, Error, ErrorKind, FormatVersion, Result};
use serde_json::Value;

use super::connection::Connected;
use super::policy::Judged;
use crate::approval::{Answer, ApprovalRequest, ApprovalState, Lookup, StoredRequest};
use crate::base::{contained, random_hex};
use crate::call::evidence::Evidence;
use crate::call::state::Call;
use crate::call::stop::Stop;
use crate::sanitize::sanitize_text;

/// How much of a model's own words is kept for the person who is asked.
const MAX_REMARK_CHARS: usize = 2000;
const MAX_REMARKS: usize = 20;

/// Proof that the call needs no person, or that one has allowed it.
pub(in crate::call) struct Approved {
    connected: Connected,
    approval: Option<Arc<StoredRequest>>,
}

/// What came of asking a person.
enum Asked {
    /// The approver answered.
    Answered(Answer),
    /// The request was answered somewhere else, perhaps in another process.
    AnsweredElsewhere,
    NotYet,
}

pub(in crate::call) async fn seek(
    call: &Call,
    evidence: &mut Evidence,
    connected: Connected,
) -> Result<Approved, Stop> {
    if connected.decision().effect == Effect::Allow && connected.choice().resumed.is_none() {
        evidence.claims.call.approval_id = None;

        let is_granted = connected.questions().granted_by.is_some();
        if !is_granted || !Box::pin(has_unspent_answer(call, &connected)).await? {
            return Ok(Approved { connected, approval: None });
        }
    }

    let approval = Box::pin(obtain(call, evidence, &connected)).await?;
    Ok(Approved { connected, approval: Some(approval) })
}

/// Whether this very call was answered, although a grant now covers it.
///
/// The answer that made the grant must be spent too, or it would outlive that grant's revocation.
async fn has_unspent_answer(call: &Call, judged: &Judged) -> Result<bool> {
    let approvals = &call.tenant.approvals;

    match approvals.find(&judged.binding(&call.caller)?).await? {
        Lookup::Open(request) if request.value.state == ApprovalState::Pending => {
            // Nobody needs to answer it any more.
            approvals.close(&request.value).await?;
            Ok(false)
        }
        Lookup::Open(_) => Ok(true),
        Lookup::Vacant(_) => Ok(false),
    }
}

/// The request that a person has allowed for this call.
async fn obtain(
    call: &Call,
    evidence: &mut Evidence,
    judged: &Judged,
) -> Result<Arc<StoredRequest>, Stop> {
    let stored = find_or_open(call, evidence, judged).await?;
    let request = &stored.value;
    evidence.claims.call.approval_id = Some(request.approval_id.clone());

    match request.state {
        ApprovalState::Allowed => Ok(stored),
        ApprovalState::Pending => match ask(call, request).await? {
            Asked::Answered(answer) => {
                record_answer(call, request, &answer).await?;
                Err(Stop::Outdated)
            }
            Asked::AnsweredElsewhere => Err(Stop::Outdated),
            Asked::NotYet => {
                evidence.dry_run = Some(judged.dry_run());
                Err(Stop::AwaitsApproval)
            }
        },
        ApprovalState::Denied | ApprovalState::Used => {
            // Once the caller has heard of a denial, the same call asks anew.
            call.tenant.approvals.close(request).await?;
            Err(Error::new(ErrorKind::ApprovalDenied, "a person denied this call").into())
        }
    }
}

/// The stored request for this call. If there is none, one is stored for the next round to find.
async fn find_or_open(
    call: &Call,
    evidence: &Evidence,
    judged: &Judged,
) -> Result<Arc<StoredRequest>, Stop> {
    let approvals = &call.tenant.approvals;
    let binding = judged.binding(&call.caller)?;

    if let Some(resumed) = &judged.choice().resumed {
        if resumed.value.binding != binding || !shows(&resumed.value, call, judged) {
            let message = "the approval was given for another contract, plan, scope or flow of \
                           private data; the client that asked can repeat its call";
            return Err(Error::new(ErrorKind::ApprovalInvalid, message).into());
        }
        return Ok(Arc::clone(resumed));
    }

    match approvals.find(&binding).await? {
        Lookup::Open(found) if shows(&found.value, call, judged) => return Ok(found.into()),
        Lookup::Open(outdated) => approvals.close(&outdated.value).await?,
        Lookup::Vacant(pointer) => {
            approvals.open(&new_request(call, evidence, judged, binding)?, pointer).await?
        }
    }
    Err(Stop::Outdated)
}

/// Whether a person who looks at `request` sees the call that would run, and all that is open about
/// it.
fn shows(request: &ApprovalRequest, call: &Call, judged: &Judged) -> bool {
    let contract = judged.contract();
    let shown = &request.dry_run;

    // A grant that has ended since can open a flow that the request does not name.
    let are_flows_shown = judged.questions().flows.iter().all(|flow| shown.flows.contains(flow));
    are_flows_shown
        && request.is_of(&call.caller)
        && request.route() == contract.route()
        && request.description == contract.description
        && shown.plan.hash().is_ok_and(|hash| hash == judged.plan_hash())
        && Digest::blake3_of(&request.arguments).is_ok_and(|hash| hash == judged.arguments_hash())
}

/// Asks the approver, and meanwhile watches for an answer from elsewhere.
async fn ask(call: &Call, request: &ApprovalRequest) -> Result<Asked> {
    let asking = async {
        // An approver that fails leaves the call waiting, like one who has not decided.
        if let Some(approver) = call.answering.approver().or(call.tenant.approver.as_ref())
            && let Ok(Some(answer)) =
                contained("the approver", async { approver.ask(request).await }).await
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

async fn record_answer(call: &Call, request: &ApprovalRequest, answer: &Answer) -> Result<()> {
    match call.tenant.approvals.answer(&request.approval_id, answer).await {
        // It was answered elsewhere or has lapsed, which the next round sees.
        Err(error) if error.kind() == ErrorKind::ApprovalInvalid => Ok(()),
        answered => answered.map(drop),
    }
}

fn new_request(
    call: &Call,
    evidence: &Evidence,
    judged: &Judged,
    binding: Digest,
) -> Result<ApprovalRequest> {
    let contract = judged.contract();
    let remark = |text: &String| {
        let start: String = text.chars().take(MAX_REMARK_CHARS).collect();
        sanitize_text(&start).0
    };
    let side_effects = call.proposal.expected_side_effects.iter().take(MAX_REMARKS);

    Ok(ApprovalRequest {
        format_version: FormatVersion::V1,
        approval_id: random_hex::<8>()?.parse()?,
        state: ApprovalState::Pending,
        decided_by: None,
        caller: call.caller.clone(),
        tool_call_id: evidence.claims.call.tool_call_id.clone(),
        reason: call.proposal.reason.as_ref().map(remark),
        expected_side_effects: side_effects.map(remark).collect(),
        description: contract.description.clone(),
        contract_hash: contract.contract_hash,
        arguments: Value::clone(judged.arguments()),
        dry_run: judged.dry_run(),
        is_call_asked: judged.questions().call,
        lineage: contract.review().lineage.clone(),
        binding,
        grant_ids: Vec::new(),
        requested_at_ms: call.tenant.node.now_ms(),
        expires_at_ms: call.tenant.approvals.expiry_from_now(),
    })
}

impl Approved {
    /// The person's answer, which the call has yet to spend.
    pub(super) fn approval(&self) -> Option<&StoredRequest> {
        self.approval.as_deref()
    }
}

impl Deref for Approved {
    type Target = Connected;

    fn deref(&self) -> &Connected {
        &self.connected
    }
}
