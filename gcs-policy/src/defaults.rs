//! The policy in force when a host sets none.

use async_trait::async_trait;
use gcs_contract::{Digest, Effect, PrivacyScope, Result, Rule};

use crate::engine::{Decision, PolicyEngine, PolicyRequest};

/// Runs approved reads, asks a person about approved mutations, and denies the rest.
///
/// Only public results may be memorized, and none may be trained on.
///
/// ```
/// # use gcs_contract::*;
/// use gcs_policy::{DefaultPolicy, PolicyEngine, PolicyRequest};
///
/// # let connector = ConnectorRecord::new("shop".parse()?, "native".parse()?);
/// # let (caller, arguments, plan) = (Caller::new("ada"), serde_json::json!({}), Plan::exact([]));
/// let order = CapabilityContract::new(&connector, "shop.order".parse()?, OperationClass::Write);
/// let mut request = PolicyRequest::new(&caller, &order, &arguments, &plan);
/// request.review_state = ReviewState::Approved;
///
/// let decision = futures::executor::block_on(DefaultPolicy.decide(&request))?;
/// assert_eq!(decision.effect, Effect::Ask);
/// # Ok::<(), gcs_contract::Error>(())
/// ```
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
