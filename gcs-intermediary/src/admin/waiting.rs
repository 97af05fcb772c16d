//! Listing the calls that wait, each as it would be asked about now.

use std::sync::Arc;

use gcs_contract::{Identity, Result};

use crate::approval::{ApprovalRequest, ApprovalState, Audience};
use crate::call::recheck;
use crate::tenant::Tenant;

/// One page of those that `person` may see, or without one of all; and how many follow it.
pub(super) async fn page(
    tenant: &Arc<Tenant>,
    person: Option<&Identity>,
    skip: usize,
    limit: usize,
) -> Result<(Vec<ApprovalRequest>, usize)> {
    let approvals = &tenant.approvals;
    let mut open = approvals.list().await?;
    // One that a mandate covered waits again if that has ended.
    open.retain(|summary| summary.state != ApprovalState::Denied);
    let is_seen = |audience: &Audience, user: &str| {
        person.is_none_or(|person| audience.includes(user, person))
    };
    open.retain(|summary| is_seen(&summary.audience, &summary.caller.user));

    let mut rest = open.iter();
    let mut passed = 0;
    let mut shown: Vec<ApprovalRequest> = Vec::new();
    while shown.len() < limit
        && let Some(summary) = rest.next()
    {
        if passed < skip {
            passed += usize::from(is_listed(summary.state));
            continue;
        }

        let Some(stored) = approvals.get(&summary.approval_id).await? else { continue };
        recheck::one(tenant, stored).await?;

        let latest = approvals.latest(&summary.approval_id).await?.map(|stored| stored.value);
        let is_new = |request: &ApprovalRequest| {
            request.approval_id == summary.approval_id
                || !(open.iter().any(|other| other.approval_id == request.approval_id)
                    || shown.iter().any(|other| other.approval_id == request.approval_id))
        };
        let latest = latest.filter(|request| is_listed(request.state) && is_new(request));
        // A rule may have named other people since.
        shown.extend(latest.filter(|request| is_seen(&request.audience, &request.caller.user)));
        tokio::task::yield_now().await;
    }

    shown.sort_by_key(|request| request.requested_at_ms);
    Ok((shown, rest.filter(|summary| is_listed(summary.state)).count()))
}

fn is_listed(state: ApprovalState) -> bool {
    matches!(state, ApprovalState::Pending | ApprovalState::Allowed)
}
