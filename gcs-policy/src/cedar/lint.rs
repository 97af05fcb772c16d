//! Refusing rules that are valid Cedar, but could never apply.
//!
//! A misspelt name would otherwise deny every call, or quietly match none. All the checks read
//! Cedar's JSON form of a rule, in which a member that is missing reads as null.

use gcs_contract::{
    ModelLocation, NetworkAccess, OperationClass, PrivacyScope, SideEffectClass, TrustClass,
};
use serde_json::Value;

use super::action::Action;
use super::facts::{ATTRIBUTES, ENTITY_TYPES};

/// Fails, with a message for the rule's author, at the first mistake in `rule`.
pub(super) fn check(rule: &Value) -> Result<(), String> {
    check_names(rule)?;
    check_scope(rule)
}

/// Checks the attributes, entities and fixed words in `part`, and in all that it holds.
fn check_names(part: &Value) -> Result<(), String> {
    check_attribute(&part["."])?;
    check_attribute(&part["has"])?;
    check_entity(part)?;
    check_comparison(&part["=="])?;
    check_comparison(&part["!="])?;

    match part {
        Value::Array(items) => items.iter().try_for_each(check_names),
        Value::Object(members) => members.values().try_for_each(check_names),
        _ => Ok(()),
    }
}

/// Fails if `access` reads an attribute that its owner never has.
fn check_attribute(access: &Value) -> Result<(), String> {
    let Some(owner) = path_of(&access["left"]) else { return Ok(()) };
    let Some(name) = access["attr"].as_str() else { return Ok(()) };

    // An owner that is not listed, such as `context.arguments`, may have any attribute.
    match ATTRIBUTES.iter().find(|(path, _)| *path == owner) {
        Some((_, names)) if !names.contains(&name) => {
            Err(format!("{owner} has no attribute {name}, only: {}", names.join(", ")))
        }
        _ => Ok(()),
    }
}

/// Fails if `part` is an entity of an unknown type, or an unknown action.
fn check_entity(part: &Value) -> Result<(), String> {
    let (Some(kind), Some(id)) = (part["type"].as_str(), part["id"].as_str()) else {
        return Ok(());
    };
    if !ENTITY_TYPES.contains(&kind) {
        return Err(format!("{kind} is not one of the types {}", ENTITY_TYPES.join(", ")));
    }

    let actions = Action::ALL.map(Action::name);
    if kind == "Action" && !actions.contains(&id) {
        return Err(format!("{id} is not one of the actions {}", actions.join(", ")));
    }
    Ok(())
}

/// Fails if the rule's scope can match nothing, or leaves out the action that its conditions test.
fn check_scope(rule: &Value) -> Result<(), String> {
    for (variable, kind) in [("principal", "User"), ("resource", "Capability")] {
        let scope = &rule[variable];
        if scope["op"] == "=="
            && let Some(other) = scope["entity"]["type"].as_str()
            && other != kind
        {
            return Err(format!("{variable} is a {kind}, and never equals a {other}; write `in`"));
        }
    }

    if rule["action"]["op"] == "All" && is_about_other_actions(&rule["conditions"]) {
        return Err("a rule whose scope names no action is about calls only; \
                    write the action there, as in `action == Action::\"flow\"`"
            .into());
    }
    Ok(())
}

/// Whether a condition reads `action` or `context.flow`, which is pointless in a rule about calls.
fn is_about_other_actions(part: &Value) -> bool {
    let reads_flow =
        |access: &Value| access["left"]["Var"] == "context" && access["attr"] == "flow";
    match part {
        Value::Array(items) => items.iter().any(is_about_other_actions),
        Value::Object(members) => {
            part["Var"] == "action"
                || reads_flow(part)
                || members.values().any(is_about_other_actions)
        }
        _ => false,
    }
}

/// Fails if `sides` compare an attribute with a word that it never is.
fn check_comparison(sides: &Value) -> Result<(), String> {
    check_word(&sides["left"], &sides["right"])?;
    check_word(&sides["right"], &sides["left"])
}

fn check_word(attribute: &Value, literal: &Value) -> Result<(), String> {
    let Some(path) = path_of(attribute) else { return Ok(()) };
    let Some(word) = literal["Value"].as_str() else { return Ok(()) };

    let parsed = match path.as_str() {
        "principal.model" => word.parse::<ModelLocation>().map(drop),
        "resource.class" => word.parse::<OperationClass>().map(drop),
        "resource.network" => word.parse::<NetworkAccess>().map(drop),
        "resource.scope" => word.parse::<PrivacyScope>().map(drop),
        "resource.side_effects" => word.parse::<SideEffectClass>().map(drop),
        "resource.trust" => word.parse::<TrustClass>().map(drop),
        _ => Ok(()),
    };
    parsed.map_err(|error| format!("{path}: {error}"))
}

/// The dotted path that `expression` reads, such as `context.session`, if that is all that it does.
fn path_of(expression: &Value) -> Option<String> {
    if let Some(variable) = expression["Var"].as_str() {
        return Some(variable.to_owned());
    }

    let access = expression.get(".")?;
    let owner = path_of(access.get("left")?)?;
    let attribute = access["attr"].as_str()?;
    Some(format!("{owner}.{attribute}"))
}
