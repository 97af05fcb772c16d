//! Rules that are valid Cedar, and could never apply.

use gcs_contract::{
    ModelLocation, NetworkAccess, OperationClass, PrivacyScope, SideEffectClass, TrustClass,
};
use serde_json::Value;

/// `rule` is in Cedar's JSON form.
pub(super) fn check_scope(rule: &Value) -> Result<(), String> {
    for (variable, kind) in [("principal", "User"), ("resource", "Capability")] {
        let scope = &rule[variable];
        if let Some(other) = scope["entity"]["type"].as_str().filter(|it| *it != kind)
            && scope["op"] == "=="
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
pub(super) fn check_comparison(sides: &Value) -> Result<(), String> {
    [("left", "right"), ("right", "left")].into_iter().try_for_each(|(one, other)| {
        let Some((path, word)) = path_of(&sides[one]).zip(sides[other]["Value"].as_str()) else {
            return Ok(());
        };
        let wrong = match path.as_str() {
            "principal.model" => word.parse::<ModelLocation>().err(),
            "resource.class" => word.parse::<OperationClass>().err(),
            "resource.network" => word.parse::<NetworkAccess>().err(),
            "resource.scope" => word.parse::<PrivacyScope>().err(),
            "resource.side_effects" => word.parse::<SideEffectClass>().err(),
            "resource.trust" => word.parse::<TrustClass>().err(),
            _ => None,
        };
        wrong.map_or(Ok(()), |error| Err(format!("{path}: {error}")))
    })
}

/// Such as `context.session`.
pub(super) fn path_of(expression: &Value) -> Option<String> {
    let nested = || {
        let access = expression.get(".")?;
        Some(format!("{}.{}", path_of(access.get("left")?)?, access["attr"].as_str()?))
    };
    expression["Var"].as_str().map(Into::into).or_else(nested)
}
