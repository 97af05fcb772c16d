//! A call that waits for a person, and how a host asks that person.

use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use gcs_contract::{
    ApprovalId, Caller, Digest, DryRun, Flow, FormatVersion, GrantTerms, Result, RiskFlag,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::services::Services;

/// Leave to say who answers for a person. Only an [`Admin`](crate::Admin) makes one, and it holds only
/// for the intermediary that was built with that `Admin`.
#[derive(Clone, Debug)]
pub struct RightToAnswer(Weak<Services>);

impl RightToAnswer {
    pub(crate) fn new(services: &Arc<Services>) -> Self {
        Self(Arc::downgrade(services))
    }

    /// Anybody can build an intermediary of their own, and so get a right that is for that one.
    pub(crate) fn is_for(&self, services: &Arc<Services>) -> bool {
        std::ptr::eq(self.0.as_ptr(), Arc::as_ptr(services))
    }
}

/// Asks a person about one call. The call's deadline does not run meanwhile.
#[async_trait]
pub trait Approver: Send + Sync {
    /// The person's answer, or `None` for "not yet". That, like an error, leaves the call waiting.
    async fn ask(&self, request: &ApprovalRequest) -> Result<Option<Answer>>;
}

/// What a person said about one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    /// Whether the call may run.
    pub allowed: bool,
    /// Who said so.
    pub decided_by: String,
    /// For how long it also answers the same caller's later calls.
    pub lasts: Lasting,
    /// Whether those must have the same arguments.
    pub pins_arguments: bool,
    /// Whether its consent to a flow holds for the destination, whatever the source.
    pub any_source: bool,
}

/// How long an answer stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lasting {
    /// For this call.
    Once,
    /// For the session that made it.
    Session,
    /// For this time.
    For(Duration),
    /// Until it is revoked, or the contract changes materially.
    Always,
}

impl Answer {
    /// `person` lets the call run once.
    pub fn allow(person: impl Into<String>) -> Self {
        Self {
            allowed: true,
            decided_by: person.into(),
            lasts: Lasting::Once,
            pins_arguments: false,
            any_source: false,
        }
    }

    /// `person` refuses the call.
    pub fn deny(person: impl Into<String>) -> Self {
        Self { allowed: false, ..Self::allow(person) }
    }

    /// Makes a standing grant of it: for the capability if that was asked about, and for each flow.
    #[must_use]
    pub fn lasting(mut self, lasts: Lasting) -> Self {
        self.lasts = lasts;
        self
    }

    /// The terms of the grants that it makes of `request`, each with whether it is tied to the contract.
    pub(crate) fn grants(&self, request: &ApprovalRequest, now_ms: u64) -> Vec<(GrantTerms, bool)> {
        let caller = &request.caller;
        let mut terms = GrantTerms::default();
        terms.user = Some(caller.user.clone());
        terms.workspace.clone_from(&caller.workspace);
        match self.lasts {
            _ if !self.allowed => return Vec::new(),
            Lasting::Once => return Vec::new(),
            Lasting::Session => terms.session = Some(caller.session_and_run()),
            Lasting::For(time) => {
                terms.expires_at_ms =
                    Some(now_ms.saturating_add(time.as_millis().try_into().unwrap_or(u64::MAX)))
            }
            Lasting::Always => {}
        }
        if self.pins_arguments {
            (terms.arguments, terms.no_other_arguments) =
                (request.arguments.as_object().cloned().unwrap_or_default(), true);
        }
        let for_flow = |flow: &Flow| {
            let mut terms = terms.clone();
            terms.destination = Some(flow.destination.clone());
            terms.source = (!self.any_source).then(|| flow.source.clone());
            // Letting a search see something is not letting it be published.
            terms.reads_only = flow.destination != Flow::MODEL
                && !request.dry_run.risk_flags.contains(&RiskFlag::Mutation);
            (terms, self.pins_arguments)
        };
        let mut all: Vec<_> = request.dry_run.flows.iter().map(for_flow).collect();
        all.extend(request.is_call_asked.then_some((terms, true)));
        all
    }
}

/// An answer that was given beforehand, for use with one call.
#[async_trait]
impl Approver for Answer {
    async fn ask(&self, _: &ApprovalRequest) -> Result<Option<Answer>> {
        Ok(Some(self.clone()))
    }
}

/// Where a call that needs a person stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ApprovalState {
    /// Nobody has answered.
    Pending,
    /// It may run once.
    Allowed,
    /// It was refused.
    Denied,
    /// It was allowed, and has run.
    Used,
}

/// Everything that a person needs in order to decide on one call. It never changes but for its
/// state, so an answer that names its id is an answer to exactly this plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The record's format.
    pub format_version: FormatVersion,
    /// Its id.
    pub approval_id: ApprovalId,
    /// Where it stands.
    pub state: ApprovalState,
    /// Who answered.
    pub decided_by: Option<String>,
    /// Who is calling.
    pub caller: Caller,
    /// The model's name for the call.
    pub tool_call_id: String,
    /// Why the model wants it. These are the model's words: sanitized, but not to be believed.
    pub reason: Option<String>,
    /// What the model says it will change, likewise.
    pub expected_side_effects: Vec<String>,
    /// The contract's description.
    pub description: String,
    /// The contract.
    pub contract_hash: Digest,
    /// The normalised arguments.
    pub arguments: Value,
    /// The plan, its risks, and the rules that ask.
    pub dry_run: DryRun,
    /// Whether policy asks about the call itself, and not only about its flows.
    pub(crate) is_call_asked: bool,
    /// That of the contract's review.
    pub(crate) lineage: String,
    /// Ties it to the caller, contract, resources, arguments and plan.
    pub(crate) binding: Digest,
    /// The standing grants that its answer made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grant_ids: Vec<String>,
    /// When it was made, in milliseconds since the Unix epoch.
    pub requested_at_ms: u64,
    /// When it lapses.
    pub expires_at_ms: u64,
}

impl ApprovalRequest {
    /// `capability@connector`.
    pub fn route(&self) -> String {
        format!("{}@{}", self.dry_run.capability_id, self.dry_run.connector_id)
    }
}
