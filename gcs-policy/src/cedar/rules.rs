//! The rules in force, indexed so that a call meets only those that can apply to it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cedar_policy::{
    ActionConstraint, AuthorizationError, Authorizer, EntityUid, Policy, PolicyId, PolicySet,
    ResourceConstraint,
};
use gcs_contract::{Approvers, Digest, Effect, Error, Flow, Result, Rule};
use serde_json::Value;

use super::action::Action;
use super::facts::Facts;
use super::lint;
use super::source::SourceFile;

/// The index's key for the rules whose scope names no capability, connector or provider.
const ANY_RESOURCE: &str = "";

/// The rules of all the files, checked and indexed.
#[derive(Debug)]
pub(super) struct Rules {
    pub(super) hash: Digest,
    /// Every string in the rules, and so the name of every attribute that they can read.
    pub(super) strings: BTreeSet<String>,
    /// For each action, its rules by the capability, connector or provider in their scope.
    index: [HashMap<String, PolicySet>; Action::ALL.len()],
    details: HashMap<PolicyId, RuleDetails>,
}

/// The strictest effect among the rules that apply to one question, and the rules that have it.
pub(super) struct Verdict {
    pub(super) effect: Effect,
    pub(super) rules: Vec<Rule>,
    pub(super) approvers: Vec<Approvers>,
}

impl Rules {
    /// Reads `files`, each a name and a text. Fails with the file and line of the first bad rule.
    pub(super) fn parse<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        // The same rules get the same hash, whatever the order of the files or the editor that
        // saved them.
        let files: BTreeMap<_, _> = files
            .into_iter()
            .map(|(name, text)| (name, text.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
            .collect();
        let hash = Digest::sha256_of(&("gcs/policy/cedar/v1", &files))?;

        let mut rules = Self {
            hash,
            strings: BTreeSet::new(),
            index: Default::default(),
            details: HashMap::new(),
        };
        for (name, text) in &files {
            let file = SourceFile { name, text };
            for (line, policy) in file.parse()? {
                rules
                    .add(&policy, format!("{name}:{line}"))
                    .map_err(|why| file.error(line, why))?;
            }
        }
        Ok(rules)
    }

    /// Checks and indexes one rule. `place`, its file and line, names it unless it has an `@id`.
    fn add(&mut self, policy: &Policy, place: String) -> Result<(), String> {
        let as_json = policy.to_json().map_err(|error| error.to_string())?;
        lint::check(&as_json)?;
        let details = RuleDetails::of(policy, place)?;
        collect_strings(&as_json, &mut self.strings);

        // Cedar's own ids start again in each file.
        let id = PolicyId::new(self.details.len().to_string());
        for action in Action::ALL {
            if is_about(policy, action) {
                let set = self.index[action as usize].entry(resource_key(policy)).or_default();
                set.add(policy.new_id(id.clone())).map_err(|error| error.to_string())?;
            }
        }

        self.details.insert(id, details);
        Ok(())
    }

    /// The name of every rule, in order.
    pub(super) fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.details.values().map(|rule| rule.name.clone()).collect();
        names.sort();
        names
    }

    /// What the rules say about `action`, or `None` if none applies. Fails if one cannot be
    /// evaluated.
    pub(super) fn judge(
        &self,
        action: Action,
        facts: &Facts<'_>,
        flow: Option<&Flow>,
    ) -> Result<Option<Verdict>> {
        let mut applying = self.applying(action, facts, flow)?;
        let Some(effect) = applying.iter().map(|rule| rule.effect).max() else { return Ok(None) };

        applying.retain(|rule| rule.effect == effect);
        applying.sort_by_key(|rule| &rule.name);

        let approvers = applying.iter().filter_map(|rule| rule.approvers.clone()).collect();
        let rules = applying.into_iter().map(|rule| rule.explain(action)).collect();
        Ok(Some(Verdict { effect, rules, approvers }))
    }

    fn applying(
        &self,
        action: Action,
        facts: &Facts<'_>,
        flow: Option<&Flow>,
    ) -> Result<Vec<&RuleDetails>> {
        let contract = facts.request.contract;
        let mut keys = vec![
            ANY_RESOURCE,
            contract.capability_id.as_str(),
            contract.provider.connector_id.as_str(),
            contract.provider.provider_id.as_str(),
        ];
        // A provider often has its connector's name, and its rules must not count twice.
        keys.dedup();

        // With no rule to evaluate, the facts are never built.
        let by_resource = &self.index[action as usize];
        let candidates: Vec<_> = keys.into_iter().filter_map(|key| by_resource.get(key)).collect();
        if candidates.is_empty() {
            return Ok(Vec::new());
        }

        let (request, entities) = facts.question(action, flow)?;
        let mut applying = Vec::new();
        for set in candidates {
            let response = Authorizer::new().is_authorized(&request, set, entities);
            let diagnostics = response.diagnostics();

            // Cedar itself would skip a rule that fails, even a forbid.
            if let Some(AuthorizationError::PolicyEvaluationError(error)) =
                diagnostics.errors().next()
            {
                let name = self.details.get(error.policy_id()).map_or("", |rule| &rule.name);
                return Err(Error::invalid(format!("the rule {name} failed: {}", error.inner())));
            }
            applying.extend(diagnostics.reason().filter_map(|id| self.details.get(id)));
        }
        Ok(applying)
    }
}

/// What a rule's annotations add to Cedar's `permit` and `forbid`.
#[derive(Debug)]
struct RuleDetails {
    name: String,
    reason: Option<String>,
    effect: Effect,
    approvers: Option<Approvers>,
}

impl RuleDetails {
    fn of(policy: &Policy, place: String) -> Result<Self, String> {
        for (name, _) in policy.annotations() {
            if !["approvers", "ask", "id", "reason"].contains(&name) {
                return Err(format!("@{name} is not one of @ask, @approvers, @id and @reason"));
            }
        }

        let effect = match (policy.effect(), policy.annotation("ask")) {
            (cedar_policy::Effect::Permit, None) => Effect::Allow,
            (cedar_policy::Effect::Permit, Some(_)) => return Err("@ask goes on a forbid".into()),
            (cedar_policy::Effect::Forbid, Some(_)) => Effect::Ask,
            (cedar_policy::Effect::Forbid, None) => Effect::Deny,
        };

        let approvers = policy.annotation("approvers").map(str::parse::<Approvers>).transpose();
        let approvers = approvers.map_err(|error| format!("@approvers: {error}"))?;
        if approvers.is_some() && effect != Effect::Ask {
            return Err("@approvers goes beside @ask".into());
        }

        let text_of = |name| policy.annotation(name).filter(|text| !text.is_empty());
        let reason = text_of("reason").or_else(|| text_of("ask")).map(str::to_owned);
        let name = policy.annotation("id").map_or(place, str::to_owned);
        Ok(Self { name, reason, effect, approvers })
    }

    /// The rule as a decision names it. One that gives no reason gets a general one.
    fn explain(&self, action: Action) -> Rule {
        let explanation = self.reason.clone().unwrap_or_else(|| {
            let verb = match self.effect {
                Effect::Allow => "permits",
                Effect::Ask => "wants a person for",
                _ => "forbids",
            };
            format!("a rule {verb} {}", action.description())
        });
        Rule::new(self.name.clone(), explanation)
    }
}

/// Whether the scope of `policy` takes in `action`.
fn is_about(policy: &Policy, action: Action) -> bool {
    let names_action = |named: &EntityUid| named.id().unescaped() == action.name();
    match policy.action_constraint() {
        // A rule that permits "any action" must not thereby permit training or leaks.
        ActionConstraint::Any => matches!(action, Action::Call),
        ActionConstraint::Eq(named) => names_action(&named),
        ActionConstraint::In(list) => list.iter().any(names_action),
    }
}

/// The capability, connector or provider that the scope of `policy` names.
fn resource_key(policy: &Policy) -> String {
    match policy.resource_constraint() {
        ResourceConstraint::Eq(entity)
        | ResourceConstraint::In(entity)
        | ResourceConstraint::IsIn(_, entity) => entity.id().unescaped().to_owned(),
        _ => ANY_RESOURCE.to_owned(),
    }
}

fn collect_strings(value: &Value, strings: &mut BTreeSet<String>) {
    match value {
        Value::String(text) => {
            strings.insert(text.clone());
        }
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, strings)),
        Value::Object(members) => {
            members.values().for_each(|member| collect_strings(member, strings))
        }
        _ => {}
    }
}
