//! Correcting schemas that, taken at their word, would refuse what their provider accepts.

use serde_json::{Map, Value};

/// Gives the values of an `enum` the type of its schema. Unquoted YAML makes numbers of text, and
/// generators quote numbers.
pub(super) fn fit_enum(schema: &mut Map<String, Value>) {
    let type_name = schema.get("type").and_then(Value::as_str).unwrap_or_default().to_owned();
    let Some(Value::Array(values)) = schema.get_mut("enum") else { return };

    for value in values.iter_mut() {
        match (type_name.as_str(), &*value) {
            ("string", Value::Number(_) | Value::Bool(_)) => *value = value.to_string().into(),
            ("integer" | "number" | "boolean", Value::String(text)) => {
                if let Ok(unquoted) = text.parse() {
                    *value = unquoted;
                }
            }
            _ => {}
        }
    }

    // Where an array's choices are no arrays, they were meant for its items.
    if type_name == "array" && !values.is_empty() && !values.iter().any(Value::is_array) {
        let choices = schema.remove("enum").unwrap_or_default();
        let items = schema.entry("items").or_insert_with(|| Map::new().into());
        if let Some(items) = items.as_object_mut() {
            items.entry("enum").or_insert(choices);
        }
    }
}

/// Takes `names` out of what `schema` and its `allOf` parts require.
pub(super) fn drop_required(schema: &mut Map<String, Value>, names: &[&str]) {
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| !names.iter().any(|dropped| name == dropped));
    }

    if let Some(Value::Array(parts)) = schema.get_mut("allOf") {
        for part in parts.iter_mut().filter_map(Value::as_object_mut) {
            drop_required(part, names);
        }
    }
}

/// Turns every `oneOf` into an `anyOf`. Once some definitions accept anything, a value may fit
/// several alternatives.
pub(super) fn let_alternatives_overlap(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(let_alternatives_overlap),
        Value::Object(members) => {
            if members.get("oneOf").is_some_and(Value::is_array)
                && let Some(alternatives) = members.remove("oneOf")
            {
                members.entry("anyOf").or_insert(alternatives);
            }
            members.values_mut().for_each(let_alternatives_overlap);
        }
        _ => {}
    }
}
