//! A call that waits for a person, and how a host asks that person.

use async_trait::async_trait;
use gcs_contract::{ApprovalId, Caller, Digest, DryRun, FormatVersion, Result, Signature};
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
    /// Whether the call may run, once.
    pub allowed: bool,
    /// Who said so.
    pub decided_by: String,
}

impl Answer {
    /// `person` lets the call run once.
    pub fn allow(person: impl Into<String>) -> Self {
        Self { allowed: true, decided_by: person.into() }
    }

    /// `person` refuses the call.
    pub fn deny(person: impl Into<String>) -> Self {
        Self { allowed: false, decided_by: person.into() }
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
    /// Ties it to the caller, contract, resources, arguments and plan.
    pub(crate) binding: Digest,
    /// The node's signature, while it is allowed. Whoever can only write the store cannot make one.
    pub(crate) clearance: Option<Signature>,
    /// When it was made, in milliseconds since the Unix epoch.
    pub requested_at_ms: u64,
    /// When it lapses.
    pub expires_at_ms: u64,
}

impl ApprovalRequest {
    /// What its clearance is a signature of.
    pub(crate) fn terms(&self) -> Result<Vec<u8>> {
        let Self { approval_id, binding, decided_by, expires_at_ms, .. } = self;
        gcs_contract::canonical::to_vec(&(approval_id, binding, decided_by, expires_at_ms))
    }

    /// `capability@connector`.
    pub fn route(&self) -> String {
        format!("{}@{}", self.dry_run.capability_id, self.dry_run.connector_id)
    }
}
