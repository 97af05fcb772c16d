//! Rules in the Cedar language, on top of the default policy.

mod action;
mod facts;
mod lint;
mod rules;
mod source;
mod values;

use std::sync::Arc;

use arc_swap::ArcSwap;
use async_trait::async_trait;
use gcs_contract::{Digest, Effect, Result};

use crate::defaults::DefaultPolicy;
use crate::engine::{Decision, PolicyEngine, PolicyRequest};
use action::Action;
use facts::Facts;
use rules::Rules;

/// Refines [`DefaultPolicy`]: where no rule applies, the default stands. Clones share their rules.
///
/// `permit` allows, `forbid` denies, and `forbid` with the annotation `@ask` asks a person,
/// whatever mandates there are; `@approvers` beside that says [whom](gcs_contract::Approvers). The strictest wins, and an error in any rule denies.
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
    /// Reads the rules in `files`, each of which is a name and a text.
    ///
    /// # Errors
    ///
    /// Fails, naming the file and the line, if a rule is malformed, uses an unknown name, or could
    /// never apply.
    pub fn new<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        Ok(Self(Arc::new(ArcSwap::from_pointee(Rules::parse(files)?))))
    }

    /// Puts the rules in `files` in force at once, in this policy and all its clones.
    ///
    /// # Errors
    ///
    /// Fails as [`new`](Self::new) does. The old rules then stay in force.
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

        // The rules are loaded once, so that one version of them makes the whole decision.
        let rules = self.0.load();
        decision.policy_hash = Some(rules.hash);

        // No rule can make a contract run that nobody approved.
        if decision.effect == Effect::Deny {
            return Ok(decision);
        }

        let facts = Facts::new(request, &rules.strings);
        if let Some(verdict) = rules.judge(Action::Call, &facts, None)? {
            decision.effect = verdict.effect;
            decision.insists = verdict.effect == Effect::Ask;
            decision.rules = verdict.rules;
            decision.approvers = verdict.approvers;
        }

        decide_flows(&rules, &facts, &mut decision)?;
        if decision.effect != Effect::Deny {
            decide_uses_of_result(&rules, &facts, &mut decision)?;
        }
        Ok(decision)
    }

    fn policy_hash(&self) -> Digest {
        self.0.load().hash
    }
}

/// Applies the rules about flows. A flow that no rule permits is left for a person to answer.
fn decide_flows(rules: &Rules, facts: &Facts<'_>, decision: &mut Decision) -> Result<()> {
    for flow in facts.request.flows {
        let Some(verdict) = rules.judge(Action::Flow, facts, Some(flow))? else { continue };

        if verdict.effect == Effect::Deny {
            // A denial names only the rules that denied.
            decision.effect = Effect::Deny;
            decision.rules = verdict.rules;
        } else if decision.effect != Effect::Deny {
            if verdict.effect == Effect::Allow {
                decision.permitted_flows.push(flow.clone());
            } else {
                decision.insists = true;
                decision.approvers.extend(verdict.approvers);
            }
            decision.rules.extend(verdict.rules);
        }
    }
    Ok(())
}

/// Applies the rules about memorizing the result, training on it, and showing its flagged text.
fn decide_uses_of_result(rules: &Rules, facts: &Facts<'_>, decision: &mut Decision) -> Result<()> {
    let mut may_show_flagged = true;

    for (action, is_allowed) in [
        (Action::Memorize, &mut decision.may_memorize),
        (Action::Train, &mut decision.may_train),
        (Action::ShowFlagged, &mut may_show_flagged),
    ] {
        if let Some(verdict) = rules.judge(action, facts, None)? {
            // Nobody is asked about these, so `@ask` counts as a no.
            *is_allowed = verdict.effect == Effect::Allow;
            decision.rules.extend(verdict.rules);
        }
    }

    decision.removes_flagged = !may_show_flagged;
    Ok(())
}
