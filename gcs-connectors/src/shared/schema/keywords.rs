//! The keywords that can be checked or rewritten without following a reference.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

/// Whether `keyword` constrains a value without a subschema, and `value` is well formed for it.
pub(super) fn is_constraint(keyword: &str, value: &Value) -> bool {
    let is_list_of_names =
        |names: &Value| names.as_array().is_some_and(|names| names.iter().all(Value::is_string));

    match keyword {
        "const" => true,
        "uniqueItems" => value.is_boolean(),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "multipleOf" => value.as_f64().is_some_and(|step| step > 0.0),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties"
        | "minContains" | "maxContains" => value.is_u64(),
        "dependentRequired" => {
            value.as_object().is_some_and(|members| members.values().all(is_list_of_names))
        }
        _ => false,
    }
}

/// Whether `keyword` is a bound, whose value is a number.
pub(super) fn is_bound(keyword: &str) -> bool {
    keyword != "const" && is_constraint(keyword, &1.into())
}

/// Whether `keyword` only documents a value, and `value` is well formed for it.
pub(super) fn is_annotation(keyword: &str, value: &Value) -> bool {
    match keyword {
        "default" => true,
        "deprecated" => value.is_boolean(),
        "examples" => value.is_array(),
        "description" | "title" | "format" => value.is_string(),
        _ => false,
    }
}

/// The value of `type`, in order; or `None` if it names a type that JSON Schema does not have.
pub(super) fn known_types(declared: &Value) -> Option<Value> {
    // YAML reads an unquoted `null` in a list of types as the value, not the word.
    let known = |name: &Value| match name {
        Value::Null => Some("null"),
        _ => TYPES.into_iter().find(|known| name == known),
    };

    match declared {
        Value::Array(names) if !names.is_empty() => {
            let names: Option<BTreeSet<_>> = names.iter().map(known).collect();
            names.map(Value::from_iter)
        }
        Value::String(_) => known(declared).map(Value::from),
        _ => None,
    }
}

/// Rewrites the old form of an exclusive bound in `source`, a flag beside the bound, in `converted`.
pub(super) fn upgrade_exclusive_bounds(
    source: &Map<String, Value>,
    converted: &mut Map<String, Value>,
) {
    for (exclusive, inclusive) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")]
    {
        if is_set(source, exclusive)
            && let Some(bound) = converted.remove(inclusive)
        {
            converted.insert(exclusive.into(), bound);
        }
    }
}

/// Whether the schema allows null in the way of OpenAPI 3.0 or of Swagger's extension.
pub(super) fn is_nullable(schema: &Map<String, Value>) -> bool {
    is_set(schema, "nullable") || is_set(schema, "x-nullable")
}

fn is_set(schema: &Map<String, Value>, flag: &str) -> bool {
    schema.get(flag) == Some(&Value::Bool(true))
}

/// A schema that accepts what `schema` does, and null.
pub(crate) fn allow_null(mut schema: Map<String, Value>) -> Value {
    // These would refuse null whatever `type` says.
    let overriding = ["$ref", "allOf", "anyOf", "oneOf", "const", "not"];
    if overriding.iter().any(|keyword| schema.contains_key(*keyword)) {
        let mut either = Map::from_iter(schema.remove_entry("description"));
        either.insert("anyOf".into(), json!([schema, { "type": "null" }]));
        return either.into();
    }

    match schema.get_mut("type") {
        Some(Value::Array(names)) if !names.contains(&json!("null")) => names.push("null".into()),
        Some(name @ Value::String(_)) if name != "null" => *name = json!([name, "null"]),
        _ => {}
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum")
        && !values.contains(&Value::Null)
    {
        values.push(Value::Null);
    }
    schema.into()
}
