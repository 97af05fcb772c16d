//! Rules in the Cedar language, on top of the default policy.

mod facts;
mod lint;
mod rules;

use std::sync::Arc;

use arc_swap::ArcSwap;
use async_trait::async_trait;
use gcs_contract::{Digest, Effect, Result};

use crate::defaults::DefaultPolicy;
use crate::engine::{Decision, PolicyEngine, PolicyRequest};
use facts::Facts;
use rules::{Action, Rules};

/// Refines [`DefaultPolicy`]: where no rule applies, the default stands. Clones share their rules.
///
/// `permit` allows, `forbid` denies, and `forbid` with the annotation `@ask` asks a person. The
/// strictest wins, and an error in any rule denies.
///
/// ```
/// use gcs_policy::CedarPolicy;
///
/// let rule = r#"forbid (principal in Role::"guest", action, resource) when { resource.class != "read" };"#;
/// let policy = CedarPolicy::new([("guests.cedar", rule)])?;
///
/// let error = policy.replace([("guests.cedar", "\nforbid (")]).unwrap_err();
/// assert!(error.message().starts_with("guests.cedar, line 2"));
/// assert_eq!(policy.rule_names(), ["guests.cedar:1"]);
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CedarPolicy(Arc<ArcSwap<Rules>>);

impl CedarPolicy {
    /// Reads `files`, each a name and a text. Fails with the file and line that is wrong.
    pub fn new<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        Ok(Self(Arc::new(ArcSwap::from_pointee(Rules::parse(files)?))))
    }

    /// Puts other rules in force at once. If it fails, as [`new`](Self::new) does, the old ones stay.
    pub fn replace<'a>(&self, files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<()> {
        self.0.store(Arc::new(Rules::parse(files)?));
        Ok(())
    }

    /// Each rule's `@id`, or else its file and line.
    pub fn rule_names(&self) -> Vec<String> {
        self.0.load().names()
    }
}

#[async_trait]
impl PolicyEngine for CedarPolicy {
    async fn decide(&self, request: &PolicyRequest<'_>) -> Result<Decision> {
        let mut decision = DefaultPolicy.decide(request).await?;
        let rules = self.0.load();
        decision.policy_hash = Some(rules.hash);
        if decision.effect == Effect::Deny {
            return Ok(decision);
        }
        let facts = Facts::new(request, &rules.words);
        if let Some(verdict) = rules.judge(Action::Call, &facts, None)? {
            (decision.effect, decision.rules) = verdict;
        }
        for flow in request.flows {
            match rules.judge(Action::Flow, &facts, Some(flow))? {
                Some((Effect::Deny, because)) => {
                    (decision.effect, decision.rules) = (Effect::Deny, because)
                }
                Some((effect, because)) if decision.effect != Effect::Deny => {
                    decision
                        .permitted_flows
                        .extend((effect == Effect::Allow).then(|| flow.clone()));
                    decision.rules.extend(because);
                }
                _ => {}
            }
        }
        if decision.effect == Effect::Deny {
            return Ok(decision);
        }
        let mut may_show = true;
        for (action, allowed) in [
            (Action::Memorize, &mut decision.may_memorize),
            (Action::Train, &mut decision.may_train),
            (Action::ShowFlagged, &mut may_show),
        ] {
            if let Some((effect, because)) = rules.judge(action, &facts, None)? {
                *allowed = effect == Effect::Allow;
                decision.rules.extend(because);
            }
        }
        decision.removes_flagged = !may_show;
        Ok(decision)
    }

    fn policy_hash(&self) -> Digest {
        self.0.load().hash
    }
}
