//! The policy in force when a host sets none.

use async_trait::async_trait;
use gcs_contract::{Digest, Effect, PrivacyScope, Result, Rule};

use crate::engine::{Decision, PolicyEngine, PolicyRequest};

/// Runs approved reads, asks a person about approved mutations, and denies the rest.
///
/// Only public results may be memorized, and none may be trained on.
#[derive(Clone, Copy, Debug, Default)]
pub struct DefaultPolicy;

#[async_trait]
impl PolicyEngine for DefaultPolicy {
    async fn decide(&self, request: &PolicyRequest<'_>) -> Result<Decision> {
        if !request.review_state.runs() {
            let rule = Rule::new("default.deny", "only approved contracts run");
            return Ok(Decision::new(Effect::Deny, rule));
        }
        let mut decision = if request.contract.is_read() {
            Decision::new(Effect::Allow, Rule::new("default.read", "an approved read runs unasked"))
        } else {
            let rule =
                Rule::new("default.mutation", "a call that changes something needs a person");
            Decision::new(Effect::Ask, rule)
        };
        decision.may_memorize = request.privacy_scope() == PrivacyScope::Public;
        Ok(decision)
    }

    fn policy_hash(&self) -> Digest {
        Digest::sha256(b"gcs/policy/default/v1")
    }
}
