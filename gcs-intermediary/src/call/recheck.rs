//! Bringing waiting calls up to date, so that nobody answers a question that is no longer the one.
//!
//! A mandate may have come to cover a call, or its session may have read more. This only changes
//! what people are shown: the call itself is judged again before it runs.

use std::sync::Arc;

use gcs_contract::{Effect, Result, ToolProposal};
use tokio_util::sync::CancellationToken;

use super::evidence::Evidence;
use super::gates::approval::shows;
use super::gates::policy::Judged;
use super::gates::question::request_for;
use super::request::CallRequest;
use super::selection;
use super::state::Call;
use crate::approval::{ApprovalState, Lookup, StoredRequest};
use crate::tenant::Tenant;

/// Rechecks the calls of `user`, or without one those of all.
pub(crate) async fn all_waiting(tenant: &Arc<Tenant>, user: Option<&str>) -> Result<()> {
    for summary in tenant.approvals.list().await? {
        if user.is_none_or(|user| summary.caller.user == user)
            && let Some(stored) = tenant.approvals.get(&summary.approval_id).await?
        {
            one(tenant, stored).await?;
        }
        tokio::task::yield_now().await;
    }
    Ok(())
}

pub(crate) async fn one(tenant: &Arc<Tenant>, stored: StoredRequest) -> Result<()> {
    let request = &stored.value;
    let is_unanswered = matches!(request.state, ApprovalState::Pending | ApprovalState::Covered);
    // Only its run has all the labels of a script's call.
    if !is_unanswered
        || request.mandate.is_some()
        || request.is_from_script
        || tenant.approvals.has_expired(request)
    {
        return Ok(());
    }

    let stored = Arc::new(stored);
    let call = dry_run_of(tenant, &stored);
    let mut evidence = Evidence::new(&call)?;

    // It may well be that only this process cannot make the call, so the request stays as it is.
    let Ok(judged) = rehearse(&call, &mut evidence, &stored).await else { return Ok(()) };

    let is_current =
        judged.binding(&call)? == stored.value.binding && shows(&stored.value, &call, &judged);
    let state = match judged.decision().effect {
        Effect::Allow => ApprovalState::Covered,
        _ if is_current => ApprovalState::Pending,
        _ => return replace(&call, &evidence, &judged, &stored).await,
    };

    if state == stored.value.state {
        return Ok(());
    }
    tenant.approvals.restate(&stored, state, None).await
}

fn dry_run_of(tenant: &Arc<Tenant>, stored: &StoredRequest) -> Call {
    let request = &stored.value;
    let mut proposal = ToolProposal::new(request.route().to_string(), request.arguments_as_given())
        .with_id(&request.tool_call_id);
    proposal.reason.clone_from(&request.reason);
    proposal.expected_side_effects.clone_from(&request.expected_side_effects);

    let mut call_request = CallRequest::new(request.caller.clone(), proposal).dry_run();
    call_request.is_alone = request.is_alone;
    Call::new(Arc::clone(tenant), call_request, CancellationToken::new())
}

async fn rehearse(
    call: &Call,
    evidence: &mut Evidence,
    stored: &Arc<StoredRequest>,
) -> Result<Judged> {
    let session = call.enter_session().await?;
    let choice = selection::choose(call, evidence, &[], session, Some(Arc::clone(stored))).await?;
    selection::rehearse(call, evidence, &[], choice).await
}

/// Lets a new request take the place of `outdated`. It has an id of its own, so that an answer to
/// the old one cannot cover what that did not show.
async fn replace(
    call: &Call,
    evidence: &Evidence,
    judged: &Judged,
    outdated: &StoredRequest,
) -> Result<()> {
    let approvals = &call.tenant.approvals;
    let mut request = request_for(call, evidence, judged).await?;

    let people: Vec<_> =
        outdated.value.audience.allowed_by.iter().map(|person| &*person.user).collect();
    if !people.is_empty() {
        request.unusual.push(format!(
            "It takes the place of the call {}, which {} had allowed, since that did not show all that this does.",
            outdated.value.approval_id,
            people.join(" and ")
        ));
    }

    approvals.close(&outdated.value).await?;
    if let Lookup::Vacant(pointer) = approvals.find(&request.binding).await? {
        approvals.open(&request, pointer).await?;
    }

    // An equal call may have been first to open one.
    let Lookup::Open(current) = approvals.find(&request.binding).await? else { return Ok(()) };
    approvals.restate(outdated, ApprovalState::Replaced, Some(current.value.approval_id)).await
}
