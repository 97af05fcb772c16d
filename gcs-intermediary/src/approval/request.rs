//! A call that waits for a person.

use gcs_contract::{
    ApprovalId, Caller, Digest, DryRun, Flow, FormatVersion, Result, Review, RouteId,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::store::records::Versioned;

/// A request with the version that the store has it at.
pub(crate) type StoredRequest = Versioned<ApprovalRequest>;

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
    /// What the model says the call will change. These are its own words too.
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
    /// The lineage of the contract's review, to which a grant that the answer gives is tied.
    pub(crate) lineage: String,
    /// The [`binding`] of the call that was asked about.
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
    /// The capability that would be called, and through which connector.
    pub fn route(&self) -> RouteId {
        self.dry_run.route()
    }

    /// Whether `caller` is the same user in the same workspace, whatever the session.
    pub(crate) fn is_of(&self, caller: &Caller) -> bool {
        self.caller.user == caller.user && self.caller.workspace == caller.workspace
    }
}

/// The hash of all that an answer is given for. An answer covers a call only if their bindings
/// match.
///
/// The session is left out, so that a call can be repeated after a restart, but the flows that it
/// opens are in. Roles are left out, because policy is asked again. The whole review is in, so that
/// no answer outlives a revocation.
pub(crate) fn binding(
    caller: &Caller,
    review: &Review,
    arguments: Digest,
    plan: Digest,
    flows: &[Flow],
) -> Result<Digest> {
    let Caller { user, tenant, workspace, privacy_scope, model_location, .. } = caller;
    let who = (user, tenant, workspace, privacy_scope, model_location);
    Digest::blake3_of(&(who, review, arguments, plan, flows))
}
