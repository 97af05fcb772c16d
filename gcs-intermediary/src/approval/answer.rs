//! How a host asks a person about a call, and what the person can say.

use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use gcs_contract::{GrantTerms, Result, RiskFlag};
use serde::{Deserialize, Serialize};

use super::request::ApprovalRequest;
use crate::node::Node;

/// Asks a person about one call. The call's deadline does not run meanwhile.
#[async_trait]
pub trait Approver: Send + Sync {
    /// The person's answer, or `None` for "not yet". That, like an error, leaves the call waiting.
    async fn ask(&self, request: &ApprovalRequest) -> Result<Option<Answer>>;
}

/// The right to say who answers for a person.
///
/// Only an [`Admin`](crate::Admin) makes one, and it holds only for the intermediary that was built
/// with that `Admin`.
#[derive(Clone, Debug)]
pub struct RightToAnswer(Weak<Node>);

impl RightToAnswer {
    pub(crate) fn new(node: &Arc<Node>) -> Self {
        Self(Arc::downgrade(node))
    }

    /// Anybody can build an intermediary of their own, and so get a right that is for that one.
    pub(crate) fn is_for(&self, node: &Arc<Node>) -> bool {
        std::ptr::eq(self.0.as_ptr(), Arc::as_ptr(node))
    }
}

/// What a person said about one call.
///
/// ```
/// use gcs_intermediary::{Answer, Lasting};
///
/// let json = r#"{ "allowed": true, "decided_by": "dana", "lasts": "session" }"#;
/// let answer: Answer = serde_json::from_str(json)?;
/// assert_eq!(answer, Answer::allow("dana").lasting(Lasting::Session));
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Answer {
    /// Whether the call may run.
    pub allowed: bool,
    /// Who said so.
    pub decided_by: String,
    /// For how long the answer also covers the same caller's later calls.
    #[serde(default)]
    pub lasts: Lasting,
    /// Whether those later calls must have the same arguments.
    #[serde(default)]
    pub pins_arguments: bool,
    /// Whether consent to a flow holds for its destination, whatever the source.
    #[serde(default)]
    pub any_source: bool,
}

/// How long an answer holds. In JSON it is `"once"`, `"session"`, `{ "for_ms": 60000 }` or
/// `"always"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Lasting {
    /// For this call.
    #[default]
    Once,
    /// For the session that made the call.
    Session,
    /// For this time.
    #[serde(rename = "for_ms", with = "milliseconds")]
    For(Duration),
    /// Until it is revoked, or the contract changes materially.
    Always,
}

/// One standing grant that an answer gives.
pub(super) struct AnsweredGrant {
    pub(super) terms: GrantTerms,
    /// Whether it covers only the contract that was asked about.
    pub(super) is_for_this_contract: bool,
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

    /// Makes the answer give standing grants: one for each flow that was asked about, and one for
    /// the capability if that was asked about.
    #[must_use]
    pub fn lasting(mut self, lasts: Lasting) -> Self {
        self.lasts = lasts;
        self
    }

    /// The grants that this answer to `request` gives.
    pub(super) fn grants(&self, request: &ApprovalRequest, now_ms: u64) -> Vec<AnsweredGrant> {
        let Some(terms) = self.shared_terms(request, now_ms) else { return Vec::new() };
        let is_read = !request.dry_run.risk_flags.contains(&RiskFlag::Mutation);

        let mut grants = Vec::new();
        for flow in &request.dry_run.flows {
            let mut terms = terms.clone();
            terms.destination = Some(flow.destination.clone());
            if !self.any_source {
                terms.source = Some(flow.source.clone());
            }
            // Letting a search see something is not letting it be published.
            terms.reads_only = is_read && !flow.destination.is_model();
            grants.push(AnsweredGrant { terms, is_for_this_contract: self.pins_arguments });
        }

        if request.is_call_asked {
            grants.push(AnsweredGrant { terms, is_for_this_contract: true });
        }
        grants
    }

    /// The terms that all of its grants have, or `None` if it gives no grant.
    fn shared_terms(&self, request: &ApprovalRequest, now_ms: u64) -> Option<GrantTerms> {
        if !self.allowed {
            return None;
        }

        let caller = &request.caller;
        let mut terms = GrantTerms::default();
        terms.user = Some(caller.user.clone());
        terms.workspace.clone_from(&caller.workspace);

        match self.lasts {
            Lasting::Once => return None,
            Lasting::Session => terms.session = Some(caller.session_and_run()),
            Lasting::For(time) => {
                terms.expires_at_ms = Some(now_ms.saturating_add(milliseconds::of(&time)))
            }
            Lasting::Always => {}
        }

        if self.pins_arguments {
            terms.arguments = request.arguments.as_object().cloned().unwrap_or_default();
            terms.no_other_arguments = true;
        }
        Some(terms)
    }
}

/// An answer that was given beforehand, for use with one call.
#[async_trait]
impl Approver for Answer {
    async fn ask(&self, _: &ApprovalRequest) -> Result<Option<Answer>> {
        Ok(Some(self.clone()))
    }
}

/// A duration as whole milliseconds, like every other time in our JSON.
mod milliseconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn of(time: &Duration) -> u64 {
        time.as_millis().try_into().unwrap_or(u64::MAX)
    }

    pub(super) fn serialize<S: Serializer>(
        time: &Duration,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(of(time))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Duration, D::Error> {
        u64::deserialize(deserializer).map(Duration::from_millis)
    }
}
