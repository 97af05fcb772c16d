//! Reading a standing grant of format 1 as the mandate that it is. The stored record stays as it is.

use std::collections::BTreeMap;

use gcs_contract::{
    Allowance, ConnectorId, FlowAllowance, FlowDestination, Mandate, MandateId, MandateTerms,
    Pattern, RouteId, TenantId,
};
use gcs_policy::Stakes;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize)]
pub(super) struct StandingGrant {
    grant_id: MandateId,
    tenant: TenantId,
    granted_by: String,
    granted_at_ms: u64,
    /// If unset, a grant for a flow covers every contract, and any other covers none.
    routes: Option<BTreeMap<RouteId, String>>,
    terms: GrantTerms,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct GrantTerms {
    user: Option<String>,
    workspace: Option<String>,
    session: Option<String>,
    expires_at_ms: Option<u64>,
    arguments: Map<String, Value>,
    no_other_arguments: bool,
    reads_only: bool,
    /// If set, the grant is for a flow, and does not answer for the call itself.
    destination: Option<FlowDestination>,
    source: Option<ConnectorId>,
}

impl From<StandingGrant> for Mandate {
    fn from(grant: StandingGrant) -> Self {
        let old = grant.terms;

        let mut allowance = Stakes::exactly(Pattern::all(), &old.arguments.into());
        allowance.other_arguments = Some(!old.no_other_arguments);
        allowance.reads_only = old.reads_only;
        allowance.flows_only = old.destination.is_some();
        allowance.contracts = contracts_of(grant.routes, &allowance);

        let mut terms = MandateTerms::new("A standing grant").allow(allowance);
        terms.holder.user = old.user;
        terms.holder.workspace = old.workspace;
        terms.holder.session = old.session;
        terms.expires_at_ms = old.expires_at_ms;
        if let Some(destination) = old.destination {
            let mut flow = FlowAllowance::to(destination);
            flow.from = old.source.map(|source| [source].into());
            terms = terms.allow_flow(flow);
        }

        let mut mandate = Mandate::new(grant.grant_id, grant.tenant, grant.granted_at_ms, terms);
        mandate.signed_by = Some(grant.granted_by);
        mandate
    }
}

fn contracts_of(
    routes: Option<BTreeMap<RouteId, String>>,
    allowance: &Allowance,
) -> Option<BTreeMap<RouteId, String>> {
    if allowance.flows_only { routes } else { Some(routes.unwrap_or_default()) }
}
