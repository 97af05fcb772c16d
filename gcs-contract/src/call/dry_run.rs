//! The dry run: a plan, what is risky about it, and what policy made of it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::id::{CapabilityId, ConnectorId, Name};
use crate::base::route::RouteId;
use crate::call::decision::{Effect, Rule};
use crate::call::http_request::HttpRequest;
use crate::call::plan::{FileAccess, Plan};
use crate::call::risk::RiskFlag;
use crate::contract::capability_contract::CapabilityContract;
use crate::privacy::flow::Flow;

/// What a call would do, and whether it may.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DryRun {
    /// Whether the call could run, given a person's approval where that is required.
    pub dry_run_ok: bool,
    /// The capability that would run.
    pub capability_id: CapabilityId,
    /// The connector that would run the call.
    pub connector_id: ConnectorId,
    /// The plan's effects, by kind.
    pub simulated_effects: SimulatedEffects,
    /// What is risky about the call.
    pub risk_flags: BTreeSet<RiskFlag>,
    /// Whether a person must approve the call.
    pub human_approval_required: bool,
    /// The rules that decided.
    pub rules: Vec<Rule>,
    /// The flows of private data that need a person's consent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flows: Vec<Flow>,
    /// Whether policy would let a clean result be memorized.
    pub may_memorize: bool,
    /// Whether policy would let a clean result be trained on.
    pub may_train: bool,
    /// Where several routes are equivalent, why this one was chosen and the others were not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub routing: Vec<RouteNote>,
    /// All that the call would do.
    pub plan: Plan,
    /// The plan's hash, to which an approval is bound.
    pub plan_hash: Digest,
}

impl DryRun {
    /// The dry run of `plan`, on which policy decided `effect` because of `rules`.
    #[doc(hidden)]
    pub fn new(
        contract: &CapabilityContract,
        plan: Plan,
        plan_hash: Digest,
        effect: Effect,
        rules: Vec<Rule>,
    ) -> Self {
        Self {
            dry_run_ok: effect != Effect::Deny,
            capability_id: contract.capability_id.clone(),
            connector_id: contract.provider.connector_id.clone(),
            simulated_effects: SimulatedEffects {
                network_requests: plan.requests().cloned().collect(),
                filesystem_access: plan.files().cloned().collect(),
                secrets_required: plan.credentials(),
            },
            risk_flags: RiskFlag::of(contract),
            human_approval_required: effect == Effect::Ask,
            rules,
            flows: Vec::new(),
            may_memorize: false,
            may_train: false,
            routing: Vec::new(),
            plan,
            plan_hash,
        }
    }

    /// The capability that would run, with the connector that would run it.
    pub fn route(&self) -> RouteId {
        RouteId::new(self.capability_id.clone(), self.connector_id.clone())
    }
}

/// A plan's effects, by kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SimulatedEffects {
    /// The exact requests. A read's plan may have an envelope besides.
    pub network_requests: Vec<HttpRequest>,
    /// The paths that are used.
    pub filesystem_access: Vec<FileAccess>,
    /// The names of the credentials that are used.
    pub secrets_required: BTreeSet<Name>,
}

/// What became of one of several equivalent routes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RouteNote {
    /// The route that the note is about.
    pub route: RouteId,
    /// Whether the call takes this route.
    pub chosen: bool,
    /// Why the route was chosen, or why it was not.
    pub reason: String,
}

impl RouteNote {
    /// A note about `route`.
    #[doc(hidden)]
    pub fn new(route: RouteId, chosen: bool, reason: String) -> Self {
        Self { route, chosen, reason }
    }
}
