//! Ending the consent to flows that name a connector, when that is no longer what it was.

use gcs_contract::{ConnectorId, FlowAllowance, FlowDestination, Mandate, MandateTerms, Result};

use crate::catalog::Reviewer;
use crate::tenant::Tenant;

/// Ends all consent to flows from a connector, and to it. The calls that a mandate allows stay.
pub(super) async fn revoke_flows_of(
    tenant: &Tenant,
    id: &ConnectorId,
    by: &Reviewer,
) -> Result<()> {
    let is_emptied = |mandate: &Mandate| {
        without_flows_of(mandate, id).is_some_and(|terms| {
            terms.flows.iter().all(Vec::is_empty)
                && terms.allowances.iter().all(|allowance| allowance.flows_only)
        })
    };

    tenant.mandates.revoke_all(is_emptied, by.name()).await?;
    tenant.mandates.narrow_all(|mandate| without_flows_of(mandate, id), by.name()).await
}

/// The mandate's terms without those flows, or `None` if it consents to none of them.
fn without_flows_of(mandate: &Mandate, id: &ConnectorId) -> Option<MandateTerms> {
    mandate.signed_by.as_ref()?;
    let mut terms = mandate.terms.clone();

    let is_kept =
        |flow: &mut FlowAllowance| flow.leave_out(id) && flow.to != FlowDestination::connector(id);
    terms.flows.as_mut()?.retain_mut(is_kept);
    (terms != mandate.terms).then_some(terms)
}
