//! Mending schemas that, taken at their word, would refuse what their provider accepts.

use serde_json::{Map, Value};

/// Gives an `enum` the type of its schema: unquoted YAML makes numbers of text, and generators quote numbers.
pub(super) fn fit_enum(schema: &mut Map<String, Value>) {
    let kind = schema.get("type").and_then(Value::as_str).unwrap_or_default().to_owned();
    let Some(Value::Array(values)) = schema.get_mut("enum") else { return };
    for value in values.iter_mut() {
        match (&*kind, &*value) {
            ("string", Value::Number(_) | Value::Bool(_)) => *value = value.to_string().into(),
            ("integer" | "number" | "boolean", Value::String(text))
                if let Ok(meant) = text.parse() =>
            {
                *value = meant
            }
            _ => {}
        }
    }
    // The choices were meant for the items.
    if kind == "array" && !values.is_empty() && !values.iter().any(Value::is_array) {
        let choices = schema.remove("enum").unwrap_or_default();
        if let Some(items) =
            schema.entry("items").or_insert_with(|| Map::new().into()).as_object_mut()
        {
            items.entry("enum").or_insert(choices);
        }
    }
}

/// Takes `names` out of what `schema` and its `allOf` parts require.
pub(super) fn drop_required(schema: &mut Map<String, Value>, names: &[&str]) {
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| !names.iter().any(|dropped| name == dropped));
    }
    let parts = schema.get_mut("allOf").and_then(Value::as_array_mut).into_iter().flatten();
    parts.filter_map(Value::as_object_mut).for_each(|part| drop_required(part, names));
}

/// Once some definitions accept anything, a value may fit several alternatives.
pub(super) fn let_alternatives_overlap(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(let_alternatives_overlap),
        Value::Object(members) => {
            if members.get("oneOf").is_some_and(Value::is_array)
                && let Some(options) = members.remove("oneOf")
            {
                members.entry("anyOf").or_insert(options);
            }
            members.values_mut().for_each(let_alternatives_overlap);
        }
        _ => {}
    }
}
