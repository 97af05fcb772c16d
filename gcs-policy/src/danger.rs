//! Policies that take a safeguard away.

use async_trait::async_trait;
use gcs_contract::{Digest, Effect, Result, Rule};

use crate::engine::{Decision, PolicyEngine, PolicyRequest};

/// Runs every approved capability without asking, deletions, payments and leaks included.
///
/// It is for benchmarks and fuzzing. Review, a contract's own approval rules, the plan and the log
/// still apply.
#[derive(Clone, Copy, Debug, Default)]
pub struct AllowAll;

#[async_trait]
impl PolicyEngine for AllowAll {
    async fn decide(&self, request: &PolicyRequest<'_>) -> Result<Decision> {
        let mut decision =
            Decision::new(Effect::Allow, Rule::new("danger.allow_all", "everything is allowed"));
        decision.permitted_flows = request.flows.to_vec();
        Ok(decision)
    }

    fn policy_hash(&self) -> Digest {
        Digest::sha256(b"gcs/policy/allow-all/v1")
    }
}
