//! Grading the changes to an input schema.

use serde_json::Value;

use super::change::{Change, Grade, NEW_ARGUMENT, REWORDED};
use super::json_diff::{child, differences, members};

const OTHER_FORM: &str = "an argument takes another form";

/// Keywords that only describe an argument, and constrain nothing.
const TEXT: [&str; 6] = ["$comment", "deprecated", "description", "example", "examples", "title"];

/// Keywords that bound a value. Arguments are still held to the approved schema, so a changed bound
/// lets nothing new through.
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

/// Adds a change for each difference between two schemas, which lie at `path` in their contracts.
pub(super) fn compare(changes: &mut Vec<Change>, path: &str, before: &Value, after: &Value) {
    if before == after {
        return;
    }
    if !before.is_object() || !after.is_object() {
        changes.push(Change::new(path, before, after, Grade::Material, OTHER_FORM));
        return;
    }

    for (keyword, old, new) in members(before, after) {
        if old != new {
            compare_keyword(changes, &child(path, keyword), keyword, old, new);
        }
    }
}

fn compare_keyword(
    changes: &mut Vec<Change>,
    path: &str,
    keyword: &str,
    before: &Value,
    after: &Value,
) {
    match keyword {
        "properties" => compare_properties(changes, path, before, after),
        "$defs" => compare_definitions(changes, path, before, after),
        "items" => compare(changes, path, before, after),
        "additionalProperties" if before.is_object() => compare(changes, path, before, after),
        "allOf" | "anyOf" | "oneOf" => compare_lists(changes, path, before, after, Order::Ignored),
        "prefixItems" => compare_lists(changes, path, before, after, Order::Significant),
        _ => compare_plain_values(changes, path, keyword, before, after),
    }
}

/// Compares the values of a keyword that is graded as a whole, and not as a schema of its own.
fn compare_plain_values(
    changes: &mut Vec<Change>,
    path: &str,
    keyword: &str,
    before: &Value,
    after: &Value,
) {
    let (grade, why) = match keyword {
        _ if TEXT.contains(&keyword) => (Grade::Minor, REWORDED),
        _ if BOUNDS.contains(&keyword) => {
            (Grade::Minor, "a bound changed; the approved one still applies")
        }
        "additionalProperties" => (
            Grade::Minor,
            "the rule for unlisted arguments changed; the approved one still applies",
        ),
        "required" => (Grade::Material, "other arguments are required"),
        "default" => (Grade::Material, "leaving the argument out now means something else"),
        _ => (Grade::Material, OTHER_FORM),
    };

    // A missing list counts as an empty one, so that each item is reported on its own.
    let empty = Value::Array(Vec::new());
    let (before, after) = match (before, after) {
        (Value::Null, Value::Array(_)) => (&empty, after),
        (Value::Array(_), Value::Null) => (before, &empty),
        _ => (before, after),
    };

    differences(path, before, after, &mut |path, old, new| {
        changes.push(Change::new(path, old, new, grade, why));
    });
}

fn compare_properties(changes: &mut Vec<Change>, path: &str, before: &Value, after: &Value) {
    for (name, old, new) in members(before, after) {
        let path = &child(path, name);
        if old.is_null() {
            changes.push(Change::new(path, old, new, Grade::Minor, NEW_ARGUMENT));
        } else if new.is_null() {
            let why = "an argument is gone, and would be ignored";
            changes.push(Change::new(path, old, new, Grade::Material, why));
        } else {
            compare(changes, path, old, new);
        }
    }
}

fn compare_definitions(changes: &mut Vec<Change>, path: &str, before: &Value, after: &Value) {
    for (name, old, new) in members(before, after) {
        // A definition that comes or goes matters only through what refers to it.
        if !old.is_null() && !new.is_null() {
            compare(changes, &child(path, name), old, new);
        }
    }
}

/// Whether the position of a schema in a list has a meaning.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    Significant,
    Ignored,
}

/// Compares two lists of schemas, pair by pair.
fn compare_lists(
    changes: &mut Vec<Change>,
    path: &str,
    before: &Value,
    after: &Value,
    order: Order,
) {
    let (old, new) = match (before, after) {
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => (old, new),
        _ => {
            changes.push(Change::new(path, before, after, Grade::Material, OTHER_FORM));
            return;
        }
    };

    // Where order is ignored, a schema that is in both lists has only moved. The rest are paired in
    // turn.
    let has_only_moved = |schema: &Value, other_list: &[Value]| {
        order == Order::Ignored && other_list.contains(schema)
    };
    let mut replacements = new.iter().filter(|schema| !has_only_moved(schema, old));

    for (index, schema) in old.iter().enumerate() {
        if !has_only_moved(schema, new) {
            let replacement = replacements.next().unwrap_or(&Value::Null);
            compare(changes, &format!("{path}/{index}"), schema, replacement);
        }
    }
}
