//! Finding where two JSON values differ.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::base::json;

/// Reports each smallest part that differs, with its JSON Pointer and both values.
///
/// Arrays count as sets, and null as absent.
pub(super) fn differences(
    path: &str,
    before: &Value,
    after: &Value,
    report: &mut dyn FnMut(&str, &Value, &Value),
) {
    if before == after {
        return;
    }

    match (before, after) {
        (Value::Object(_), Value::Object(_)) => {
            for (name, old, new) in members(before, after) {
                differences(&child(path, name), old, new, report);
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            for removed in old.iter().filter(|item| !new.contains(item)) {
                report(path, removed, &Value::Null);
            }
            for added in new.iter().filter(|item| !old.contains(item)) {
                report(path, &Value::Null, added);
            }
        }
        _ => report(path, before, after),
    }
}

/// The members of either object, in order of name, with null for one that is missing.
pub(super) fn members<'a>(
    before: &'a Value,
    after: &'a Value,
) -> impl Iterator<Item = (&'a str, &'a Value, &'a Value)> {
    let objects = [before, after].into_iter().filter_map(Value::as_object);
    let names: BTreeSet<_> = objects.flat_map(|object| object.keys()).collect();
    names.into_iter().map(|name| (name.as_str(), &before[name], &after[name]))
}

/// The JSON Pointer to the member `name` of the object at `path`.
pub(super) fn child(path: &str, name: &str) -> String {
    format!("{path}/{}", json::pointer_step(name))
}
