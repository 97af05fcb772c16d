//! Grading the changes to the fields of a contract other than its input schema.

use serde_json::{Value, json};

use super::change::{Change, Grade, REWORDED};
use super::json_diff::{differences, members};
use crate::contract::capability_contract::CapabilityContract;
use crate::privacy::restrictions::PrivacyScope;

/// The fields that have a comparison of their own, or that only follow from the others.
const SKIPPED_FIELDS: [&str; 4] =
    ["input_schema", "contract_hash", "manifest_hash", "provider_signature"];

/// Adds a change for each difference. `new_arguments` names those that the input schema gained.
pub(super) fn compare(
    changes: &mut Vec<Change>,
    approved: &CapabilityContract,
    offered: &CapabilityContract,
    new_arguments: &[String],
) {
    // The contracts are compared as JSON, so that a field which is added later cannot be forgotten.
    let before = json!(approved);
    let after = json!(offered);

    for (field, old, new) in members(&before, &after) {
        if SKIPPED_FIELDS.contains(&field) {
            continue;
        }
        differences(&format!("/{field}"), old, new, &mut |path, old, new| {
            let (grade, why) = if is_scope_already_enforced(approved, path, old, new) {
                (Grade::Minor, "results from such an address count as private already")
            } else {
                grade_difference(path, old, new, new_arguments)
            };
            changes.push(Change::new(path, old, new, grade, why));
        });
    }
}

/// Whether the contract only comes to state the private scope that its calls have anyway.
fn is_scope_already_enforced(
    approved: &CapabilityContract,
    path: &str,
    before: &Value,
    after: &Value,
) -> bool {
    path == "/privacy/default_scope"
        && approved.reaches_inward()
        && *before == PrivacyScope::Shared.as_str()
        && *after == PrivacyScope::UserPrivate.as_str()
}

/// How much the difference at `path` matters, and why.
fn grade_difference(
    path: &str,
    before: &Value,
    after: &Value,
    new_arguments: &[String],
) -> (Grade, &'static str) {
    let mut steps = path.split('/').skip(1);
    let field = steps.next().unwrap_or_default();
    let member = steps.next().unwrap_or_default();

    let minor = |why| (Grade::Minor, why);
    let material = |why| (Grade::Material, why);
    match (field, member) {
        ("description", _) | ("binding", "hints") => minor(REWORDED),
        ("output_schema", _) => minor("the result has another shape; a mismatch is only a finding"),
        ("latency_ms", _) => minor("the expected latency changed"),
        ("policy_tags", _)
            if *before == "deprecated_by_provider" || *after == "deprecated_by_provider" =>
        {
            minor("the provider changed whether it is deprecated")
        }
        ("binding", _) if before.is_null() && mentions(after, new_arguments) => {
            minor("it carries a new argument")
        }
        ("binding" | "source", _) | ("execution", "destinations") => {
            material("requests would go elsewhere, or be built otherwise")
        }
        ("operation", _) => material("it does another kind of thing"),
        ("permissions", _) => material("it needs other permissions"),
        ("data_classes_read" | "data_classes_written", _) => {
            material("it touches other kinds of data")
        }
        ("provider", _) => material("somebody else supplies it"),
        ("execution", _) => material("it runs with another profile"),
        _ => material("a term that policy or a reviewer relied on changed"),
    }
}

/// Whether one of `names` is a string anywhere in `value`.
fn mentions(value: &Value, names: &[String]) -> bool {
    match value {
        Value::String(text) => names.contains(text),
        Value::Array(items) => items.iter().any(|item| mentions(item, names)),
        Value::Object(members) => members.values().any(|member| mentions(member, names)),
        _ => false,
    }
}
