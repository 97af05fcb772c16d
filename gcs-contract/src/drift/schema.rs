//! Grading the changes to an input schema.

use serde_json::Value;

use super::{Drift, Grade, NEW_ARGUMENT, REWORDED, child, differences, members};

const TEXT: [&str; 6] = ["$comment", "deprecated", "description", "example", "examples", "title"];

/// Arguments are still held to the approved bounds, so another bound lets nothing new through.
const BOUNDS: [&str; 15] = [
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "pattern",
    "uniqueItems",
];

pub(super) fn compare(drift: &mut Drift, path: &str, before: &Value, after: &Value) {
    if before == after {
        return;
    }
    if !before.is_object() || !after.is_object() {
        return drift.add(path, before, after, Grade::Material, "an argument takes another form");
    }
    for (keyword, old, new) in members(before, after).filter(|(_, old, new)| old != new) {
        let path = &child(path, keyword);
        let mut report = |grade, why| {
            let empty = Value::Array(Vec::new());
            let [old, new] = [(old, new), (new, old)]
                .map(|(it, other)| if it.is_null() && other.is_array() { &empty } else { it });
            differences(path, old, new, &mut |path, old, new| {
                drift.add(path, old, new, grade, why)
            });
        };
        match keyword {
            _ if TEXT.contains(&keyword) => report(Grade::Minor, REWORDED),
            _ if BOUNDS.contains(&keyword) => {
                report(Grade::Minor, "a bound changed; the approved one still applies")
            }
            "required" => report(Grade::Material, "other arguments are required"),
            "default" => {
                report(Grade::Material, "leaving the argument out now means something else")
            }
            "properties" => compare_properties(drift, path, old, new),
            // A definition matters through what refers to it.
            "$defs" => {
                for (name, old, new) in
                    members(old, new).filter(|(_, old, new)| !old.is_null() && !new.is_null())
                {
                    compare(drift, &child(path, name), old, new);
                }
            }
            "items" => compare(drift, path, old, new),
            "additionalProperties" if old.is_object() => compare(drift, path, old, new),
            "additionalProperties" => report(
                Grade::Minor,
                "the rule for unlisted arguments changed; the approved one still applies",
            ),
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => {
                compare_lists(drift, path, old, new, keyword == "prefixItems")
            }
            _ => report(Grade::Material, "an argument takes another form"),
        }
    }
}

fn compare_properties(drift: &mut Drift, path: &str, before: &Value, after: &Value) {
    for (name, old, new) in members(before, after) {
        let path = &child(path, name);
        match (old, new) {
            (Value::Null, _) => drift.add(path, old, new, Grade::Minor, NEW_ARGUMENT),
            (_, Value::Null) => drift.add(
                path,
                old,
                new,
                Grade::Material,
                "an argument is gone, and would be ignored",
            ),
            _ => compare(drift, path, old, new),
        }
    }
}

fn compare_lists(drift: &mut Drift, path: &str, before: &Value, after: &Value, is_ordered: bool) {
    let (Some(old), Some(new)) = (
        before.as_array(),
        after.as_array().filter(|new| Some(new.len()) == before.as_array().map(Vec::len)),
    ) else {
        return drift.add(path, before, after, Grade::Material, "an argument takes another form");
    };
    let changed = old.iter().enumerate().filter(|(_, option)| is_ordered || !new.contains(option));
    let mut replacements = new.iter().filter(|option| is_ordered || !old.contains(option));
    for (index, option) in changed {
        compare(
            drift,
            &format!("{path}/{index}"),
            option,
            replacements.next().unwrap_or(&Value::Null),
        );
    }
}
