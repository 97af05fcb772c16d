//! Following the references and combinations of a schema.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

/// How many references and combinations are followed for one value.
const MAX_PARTS: usize = 64;

pub(super) fn top_level_names(schema: &Value) -> BTreeSet<String> {
    let parts = gather(schema, schema, &["allOf", "anyOf", "oneOf"]);
    parts
        .into_iter()
        .filter_map(|part| part["properties"].as_object())
        .flat_map(Map::keys)
        .cloned()
        .collect()
}

/// `schema` with what it refers to, and the members of the given combinations.
pub(super) fn gather<'a>(
    root: &'a Value,
    schema: &'a Value,
    combinations: &[&str],
) -> Vec<&'a Value> {
    let (mut parts, mut next) = (vec![schema], 0);
    while let Some(&part) = parts.get(next).filter(|_| next < MAX_PARTS) {
        let pointer = part["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
        let members = combinations.iter().filter_map(|keyword| part[keyword].as_array()).flatten();
        for found in pointer.and_then(|pointer| root.pointer(pointer)).into_iter().chain(members) {
            if !parts.iter().any(|known| std::ptr::eq(*known, found)) {
                parts.push(found);
            }
        }
        next += 1;
    }
    parts
}
