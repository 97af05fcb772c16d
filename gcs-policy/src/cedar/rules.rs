//! Reading rules, and finding those that apply.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cedar_policy::{
    ActionConstraint, AuthorizationError, Authorizer, Policy, PolicyId, PolicySet,
    ResourceConstraint,
};
use gcs_contract::{Digest, Effect, Error, Flow, Result, Rule};
use miette::Diagnostic;
use serde_json::Value;

use super::facts::{ATTRIBUTES, ENTITY_TYPES, Facts};
use super::lint::{check_comparison, check_scope, path_of};

/// Cedar's parser recurses on brackets.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Call,
    Flow,
    Memorize,
    Train,
    ShowFlagged,
}

/// In the order of `Action`: each one's name, and what a rule about it governs.
const ACTIONS: [(&str, &str); 5] = [
    ("call", "this call"),
    ("flow", "this flow of private data"),
    ("memorize", "memorizing the result"),
    ("train", "training on the result"),
    ("show_flagged", "showing flagged text"),
];

#[derive(Debug)]
pub(super) struct Rules {
    pub(super) hash: Digest,
    /// Every string in the rules, and so every attribute that they can read.
    pub(super) words: BTreeSet<String>,
    /// For each action, its rules by the capability, connector or provider in their scope. The rest
    /// are under the empty name. A call thus meets only the rules that can apply to it.
    slices: [HashMap<String, PolicySet>; ACTIONS.len()],
    known: HashMap<PolicyId, Known>,
}

#[derive(Debug)]
struct Known {
    name: String,
    reason: Option<String>,
    effect: Effect,
}

impl Rules {
    pub(super) fn parse<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        let files: BTreeMap<_, _> = files
            .into_iter()
            .map(|(name, text)| (name, text.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
            .collect();
        let hash = Digest::sha256_of(&("gcs/policy/cedar/v1", &files))?;
        let mut rules = Self {
            hash,
            words: BTreeSet::new(),
            slices: Default::default(),
            known: HashMap::new(),
        };
        for (file, text) in &files {
            let line = |at: usize| text.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1;
            let wrong = |at: usize, why: &dyn std::fmt::Display| {
                Error::invalid(format!("{file}, line {}: {why}", line(at)))
            };
            if let Some(at) = too_deep(text) {
                return Err(wrong(at, &format!("brackets are nested more than {MAX_DEPTH} deep")));
            }
            let parsed: PolicySet = text.parse().map_err(|error: cedar_policy::ParseErrors| {
                let at =
                    error.labels().into_iter().flatten().next().map_or(0, |label| label.offset());
                wrong(at, &error)
            })?;
            if let Some(template) = parsed.templates().next() {
                return Err(wrong(
                    text.find(&template.to_string()).unwrap_or(0),
                    &"templates are not supported",
                ));
            }
            let mut policies: Vec<_> = parsed.policies().collect();
            policies.sort_by_cached_key(|it| (it.id().to_string().len(), it.id().to_string()));
            let mut from = 0;
            for policy in policies {
                let written = policy.to_string();
                let at = from + text.get(from..).and_then(|rest| rest.find(&written)).unwrap_or(0);
                rules.add(policy, format!("{file}:{}", line(at))).map_err(|why| wrong(at, &why))?;
                from = at + written.len();
            }
        }
        Ok(rules)
    }

    fn add(&mut self, policy: &Policy, place: String) -> Result<(), String> {
        let whole = policy.to_json().map_err(|error| error.to_string())?;
        self.check(&whole)?;
        check_scope(&whole)?;
        if let Some((unknown, _)) =
            policy.annotations().find(|(name, _)| !["ask", "id", "reason"].contains(name))
        {
            return Err(format!("@{unknown} is not one of @ask, @id and @reason"));
        }
        let effect = match (policy.effect(), policy.annotation("ask")) {
            (cedar_policy::Effect::Permit, None) => Effect::Allow,
            (cedar_policy::Effect::Permit, Some(_)) => return Err("@ask goes on a forbid".into()),
            (_, Some(_)) => Effect::Ask,
            (_, None) => Effect::Deny,
        };
        // A rule that permits "any action" must not thereby permit training or leaks.
        let actions: Vec<String> = match policy.action_constraint() {
            ActionConstraint::Any => vec!["call".into()],
            ActionConstraint::Eq(action) => vec![action.id().unescaped().into()],
            ActionConstraint::In(actions) => {
                actions.iter().map(|it| it.id().unescaped().into()).collect()
            }
        };
        let slice = match policy.resource_constraint() {
            ResourceConstraint::Eq(it)
            | ResourceConstraint::In(it)
            | ResourceConstraint::IsIn(_, it) => it.id().unescaped().to_owned(),
            _ => String::new(),
        };
        let id = PolicyId::new(self.known.len().to_string());
        for (slices, _) in self
            .slices
            .iter_mut()
            .zip(ACTIONS)
            .filter(|(_, (name, _))| actions.iter().any(|it| it == name))
        {
            slices
                .entry(slice.clone())
                .or_default()
                .add(policy.new_id(id.clone()))
                .map_err(|error| error.to_string())?;
        }
        let reason = ["reason", "ask"]
            .into_iter()
            .find_map(|name| policy.annotation(name).filter(|it| !it.is_empty()));
        self.known.insert(
            id,
            Known {
                name: policy.annotation("id").map_or(place, Into::into),
                reason: reason.map(Into::into),
                effect,
            },
        );
        Ok(())
    }

    /// A misspelt name would otherwise deny every call, or quietly match none.
    fn check(&mut self, part: &Value) -> Result<(), String> {
        for access in [&part["."], &part["has"]] {
            let (owner, name) = (path_of(&access["left"]), access["attr"].as_str());
            let names = ATTRIBUTES.iter().find(|(path, _)| Some(*path) == owner.as_deref());
            if let Some(((owner, names), name)) =
                names.zip(name).filter(|((_, names), name)| !names.split(' ').any(|it| it == *name))
            {
                return Err(format!(
                    "{owner} has no attribute {name}, only: {}",
                    names.replace(' ', ", ")
                ));
            }
        }
        if let (Some(kind), Some(id)) = (part["type"].as_str(), part["id"].as_str()) {
            if !ENTITY_TYPES.contains(&kind) {
                return Err(format!("{kind} is not one of the types {}", ENTITY_TYPES.join(", ")));
            } else if kind == "Action" && !ACTIONS.iter().any(|(name, _)| *name == id) {
                return Err(format!(
                    "{id} is not one of the actions {}",
                    ACTIONS.map(|(name, _)| name).join(", ")
                ));
            }
        }
        check_comparison(&part["=="]).and(check_comparison(&part["!="]))?;
        match part {
            Value::Array(items) => items.iter().try_for_each(|item| self.check(item)),
            Value::Object(members) => members.values().try_for_each(|member| self.check(member)),
            _ => {
                self.words.extend(part.as_str().map(Into::into));
                Ok(())
            }
        }
    }

    pub(super) fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.known.values().map(|rule| rule.name.clone()).collect();
        names.sort();
        names
    }

    /// The strictest effect among the rules that apply, with those that have it.
    pub(super) fn judge(
        &self,
        action: Action,
        facts: &Facts<'_>,
        flow: Option<&Flow>,
    ) -> Result<Option<(Effect, Vec<Rule>)>> {
        let (contract, (name, governed)) = (facts.request.contract, ACTIONS[action as usize]);
        let mut keys = vec![
            "",
            contract.capability_id.as_str(),
            contract.provider.connector_id.as_str(),
            contract.provider.provider_id.as_str(),
        ];
        keys.dedup();
        let slices: Vec<_> =
            keys.into_iter().filter_map(|key| self.slices[action as usize].get(key)).collect();
        if slices.is_empty() {
            return Ok(None);
        }
        let ((request, entities), mut applying) = (facts.question(name, flow)?, Vec::new());
        for slice in slices {
            let response = Authorizer::new().is_authorized(&request, slice, entities);
            // Cedar itself would skip the rule, even a forbid.
            if let Some(AuthorizationError::PolicyEvaluationError(error)) =
                response.diagnostics().errors().next()
            {
                let rule = self.known.get(error.policy_id()).map_or("", |rule| &rule.name);
                return Err(Error::invalid(format!("the rule {rule} failed: {}", error.inner())));
            }
            applying.extend(response.diagnostics().reason().filter_map(|id| self.known.get(id)));
        }
        let Some(effect) = applying.iter().map(|rule| rule.effect).max() else { return Ok(None) };
        applying.retain(|rule| rule.effect == effect);
        applying.sort_by_key(|rule| &rule.name);
        let verb = match effect {
            Effect::Allow => "permits",
            Effect::Ask => "wants a person for",
            _ => "forbids",
        };
        let explained = |rule: &Known| {
            Rule::new(
                rule.name.clone(),
                rule.reason.clone().unwrap_or_else(|| format!("a rule {verb} {governed}")),
            )
        };
        Ok(Some((effect, applying.into_iter().map(explained).collect())))
    }
}

fn too_deep(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    text.bytes().position(|byte| {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_DEPTH
    })
}
