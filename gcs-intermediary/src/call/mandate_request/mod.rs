//! The call `request_mandate`, by which a model asks for a whole task in one question.
//!
//! It reaches no provider, so it does not take the road. It waits for a person as any call does,
//! and is attested.

mod allowance;
mod flows;
mod terms;
mod written;

use std::sync::Arc;

use gcs_contract::{Digest, DryRun, Effect, Error, ErrorKind, Mandate, Plan, Result, Rule, Step};
use serde_json::json;

use super::asking::await_yes;
use super::evidence::Evidence;
use super::gates::attest;
use super::gates::question::bare_request;
use super::outcome::CallOutcome;
use super::state::Call;
use super::stop::Stop;
use crate::approval::{ActiveSession, ApprovalRequest, AskedMandate, Lookup, StoredRequest};
use crate::model::{REQUEST_MANDATE, Tool};
use crate::sanitize::sanitize_text;
use crate::store::{Batch, Commit};

pub(super) fn is_one(call: &Call, resumed: Option<&StoredRequest>) -> bool {
    match resumed {
        Some(stored) => stored.value.mandate.is_some(),
        None => call.proposal.tool_name == REQUEST_MANDATE && call.script.is_none(),
    }
}

/// Asks a person for the mandate, and tells the model what they gave.
pub(super) async fn ask(
    call: &Call,
    evidence: &mut Evidence,
    session: &ActiveSession,
    resumed: Option<Arc<StoredRequest>>,
) -> Result<CallOutcome, Stop> {
    let tool = Tool::request_mandate()?;
    evidence.name_contract(tool.contract());

    let stored = match resumed {
        Some(stored) => stored,
        None => find_or_open(call, evidence, &tool, session).await?,
    };
    let request = &stored.value;
    evidence.claims.dry_run_ok = true;

    let answered =
        if call.is_dry_run { Err(Stop::DryRun) } else { await_yes(call, evidence, &stored).await };
    if matches!(answered, Err(Stop::AwaitsApproval | Stop::DryRun)) {
        evidence.dry_run = Some(request.dry_run.clone());
    }
    answered?;

    // The answer made the mandate. It is spent, so that the same request asks anew.
    let mut batch = Batch::default();
    call.tenant.approvals.spend(&stored, &mut batch)?;
    if call.tenant.node.store().commit(batch).await? == Commit::Conflict {
        return Err(Stop::Outdated);
    }

    let mandates = call.tenant.mandates.current().await?;
    let given = request.mandate_ids.first().and_then(|id| mandates.get(id));
    let now_ms = call.tenant.node.now_ms();
    let Some(mandate) = given.filter(|mandate| !mandate.terms.has_expired(now_ms)) else {
        let message = "the mandate was given, but has ended since";
        return Err(Error::new(ErrorKind::ApprovalInvalid, message).into());
    };

    evidence.claims.call.approved_by.clone_from(&request.decided_by);
    evidence.claims.call.approvers = request.audience.verified();
    evidence.claims.call.mandate_ids.push(mandate.mandate_id.clone());

    let mut text = report(mandate, now_ms);
    for exception in request.mandate.iter().flat_map(|asked| &asked.still_asks) {
        text += &format!(" {exception}");
    }
    let data = attest::own_data(call, evidence, sanitize_text(&text).0, &[]);
    let hash = data.hash()?;
    Ok(attest::own_result(call, evidence, data, &hash).await)
}

async fn find_or_open(
    call: &Call,
    evidence: &mut Evidence,
    tool: &Tool,
    session: &ActiveSession,
) -> Result<Arc<StoredRequest>, Stop> {
    let request = new_request(call, evidence, tool, session).await?;
    if call.is_dry_run {
        return Ok(Arc::new(StoredRequest { version: 0, value: request }));
    }

    let approvals = &call.tenant.approvals;
    match approvals.find(&request.binding).await? {
        Lookup::Open(found) => Ok(found.into()),
        Lookup::Vacant(pointer) => {
            approvals.open(&request, pointer).await?;
            Err(Stop::Outdated)
        }
    }
}

async fn new_request(
    call: &Call,
    evidence: &mut Evidence,
    tool: &Tool,
    session: &ActiveSession,
) -> Result<ApprovalRequest> {
    let wish = terms::read(call, tool, session).await?;
    let AskedMandate { terms, minutes, .. } = &wish.asked;

    // The flows are left out: a repeat must find the answer, even if its session has read more.
    let binding = Digest::blake3_of(&(
        REQUEST_MANDATE,
        &terms.holder,
        &terms.purpose,
        &terms.allowances,
        minutes,
    ))?;
    evidence.claims.call.arguments_hash = Some(evidence.salt.apply(&binding));

    // An approver that knows nothing of mandates still sees all that it would allow, and the risks.
    let summary = format!("give a mandate for {minutes} minutes");
    let plan = Plan::exact([Step::Payload { summary, payload: json!(terms.lines()) }]);
    let hash = plan.hash()?;
    let rule = Rule::new("mandate.request", "only a person gives a mandate");
    let mut dry_run = DryRun::new(tool.contract(), plan, hash, Effect::Ask, vec![rule]);
    dry_run.risk_flags.extend(wish.risks);
    dry_run.flows = wish.flows;

    let mut request = bare_request(call, evidence, tool.contract(), dry_run, binding)?;
    request.reason = Some(terms.purpose.clone());
    request.arguments = wish.arguments;
    request.unusual = wish.unusual;
    request.mandate = Some(wish.asked);
    Ok(request)
}

/// What the model is told. The person may have given less than it asked for.
fn report(mandate: &Mandate, now_ms: u64) -> String {
    let left_ms = mandate.terms.expires_at_ms.unwrap_or(now_ms).saturating_sub(now_ms);

    format!(
        "The user has given the mandate {}. For {} minutes, these run without asking:\n- {}\n\
         Make the calls as usual. Any other change, or argument, still asks.",
        mandate.mandate_id,
        left_ms.div_ceil(60_000),
        mandate.terms.lines().join("\n- "),
    )
}
