//! What an execution plan of the GCS runtime demands beyond a mandate's usual terms.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;

/// The further terms of a mandate that was made from an [`ExecutionPlan`](crate::ExecutionPlan).
///
/// Under any such mandate, a signed record precedes each call, flagged text is removed from results,
/// and a running call ends when the mandate does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PlanTerms {
    /// The user's request, which each caller must carry.
    pub request_id: String,
    /// The SHA-256 hash of the plan's canonical JSON, without its signature.
    pub plan_hash: Digest,
    /// Whether a person is asked about every call.
    pub asks_always: bool,
    /// Whether no call may reach a public address, and no result a remote model.
    pub stays_private: bool,
    /// Whether programs run only in a sandbox.
    pub confines_programs: bool,
    /// The kind of sandbox that it must be.
    pub sandbox_platform: Option<String>,
}
