//! What a policy is asked, and what it answers.

use async_trait::async_trait;
use gcs_contract::{
    Approvers, Caller, CapabilityContract, Digest, Effect, Flow, Plan, PrivacyScope, Result,
    ReviewState, Rule, SessionLabels, TrustClass,
};
use serde_json::Value;

/// Decides on calls. An error, or a panic, denies the call.
///
/// ```
/// use gcs_contract::{Digest, Effect, Result, Rule};
/// use gcs_policy::{Decision, DefaultPolicy, PolicyEngine, PolicyRequest};
///
/// struct GuestsOnlyRead;
///
/// #[async_trait::async_trait]
/// impl PolicyEngine for GuestsOnlyRead {
///     async fn decide(&self, request: &PolicyRequest<'_>) -> Result<Decision> {
///         if request.caller.roles.contains("guest") && !request.contract.is_read() {
///             return Ok(Decision::new(Effect::Deny, Rule::new("guests", "guests may only read")));
///         }
///         DefaultPolicy.decide(request).await
///     }
///
///     fn policy_hash(&self) -> Digest {
///         Digest::sha256(b"guests only read, version 1")
///     }
/// }
/// ```
#[async_trait]
pub trait PolicyEngine: Send + Sync {
    /// Allows, asks about or denies one planned call.
    ///
    /// # Errors
    ///
    /// Fail only if no decision can be made, as when a rule cannot be evaluated. The call is then
    /// denied.
    async fn decide(&self, request: &PolicyRequest<'_>) -> Result<Decision>;

    /// Whether to show `contract` to this caller's model at all.
    ///
    /// Return `false` only if every call would be denied. Hiding a contract protects nothing, since
    /// a model can still call it: only [`decide`](Self::decide) can refuse the call.
    fn offers(&self, _caller: &Caller, _contract: &CapabilityContract) -> bool {
        true
    }

    /// Identifies the rules in force. Every attestation carries it.
    fn policy_hash(&self) -> Digest;
}

/// Everything that is known about a call before it runs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PolicyRequest<'a> {
    /// Who is calling.
    pub caller: &'a Caller,
    /// The whole contract.
    pub contract: &'a CapabilityContract,
    /// The normalised, validated arguments.
    pub arguments: &'a Value,
    /// What the call would do.
    pub plan: &'a Plan,
    /// Where the contract stands in review.
    pub review_state: ReviewState,
    /// How far the connector's provider is trusted.
    pub trust_class: TrustClass,
    /// What the caller's session has read.
    pub labels: &'a SessionLabels,
    /// Where the call could take private data. Each needs a person, unless the decision permits it.
    pub flows: &'a [Flow],
    /// The scope of the provider's results. It is narrower than the contract's default if the
    /// provider is on this machine or a private network, or was given private data.
    pub provider_scope: PrivacyScope,
}

impl<'a> PolicyRequest<'a> {
    /// A request about a contract that is only proposed, from an unverified connector.
    pub fn new(
        caller: &'a Caller,
        contract: &'a CapabilityContract,
        arguments: &'a Value,
        plan: &'a Plan,
    ) -> Self {
        Self {
            caller,
            contract,
            arguments,
            plan,
            review_state: ReviewState::Proposed,
            trust_class: TrustClass::Unverified,
            labels: SessionLabels::EMPTY,
            flows: &[],
            provider_scope: contract.privacy.default_scope,
        }
    }

    /// The scope of the result: the narrower of the caller's and the provider's.
    ///
    /// A caller in a wide scope therefore cannot make private data less private.
    pub fn privacy_scope(&self) -> PrivacyScope {
        let provider = self.provider_scope;
        self.caller.privacy_scope.map_or(provider, |scope| scope.min(provider))
    }
}

/// A policy's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision {
    /// Allow, ask or deny.
    pub effect: Effect,
    /// The rules that decided.
    pub rules: Vec<Rule>,
    /// Whether a clean result may be kept in memory.
    pub may_memorize: bool,
    /// Whether a clean result may be trained on.
    pub may_train: bool,
    /// Whether text that the sanitizer flags is removed, and not only labelled.
    pub removes_flagged: bool,
    /// The request's flows that need nobody's consent.
    pub permitted_flows: Vec<Flow>,
    /// Whether a person must be asked about this very call, so that no mandate answers for them.
    pub insists: bool,
    /// Who must allow the call, by each rule that says so. With any, no mandate answers for them.
    pub approvers: Vec<Approvers>,
    /// The hash of the rules that decided. An engine whose rules can be replaced during a call sets
    /// it, since [`PolicyEngine::policy_hash`] may by then name other rules.
    pub policy_hash: Option<Digest>,
}

impl Decision {
    /// A decision for `effect` because of `rule`.
    ///
    /// It permits no flow, and the result may be neither memorized nor trained on.
    pub fn new(effect: Effect, rule: Rule) -> Self {
        Self {
            effect,
            rules: vec![rule],
            may_memorize: false,
            may_train: false,
            removes_flagged: false,
            permitted_flows: Vec::new(),
            insists: false,
            approvers: Vec::new(),
            policy_hash: None,
        }
    }
}
