//! GraphQL's input types as JSON Schema.

use std::collections::{BTreeMap, VecDeque};

use gcs_contract::{Error, Result};
use serde_json::{Map, Value, json};

use super::schema::{Field, Kind, Schema};

/// The schema of an object with these `arguments`. Input types go under `$defs`, once each.
pub(super) fn input_schema(schema: &Schema, arguments: &BTreeMap<String, Field>) -> Result<Value> {
    let (mut pending, mut definitions) = (VecDeque::new(), Map::new());
    let mut root = object(schema, arguments, &mut pending)?;
    while let Some(name) = pending.pop_front() {
        if let Some(defined) = schema.types.get(name).filter(|_| !definitions.contains_key(name)) {
            let converted = match defined.kind {
                _ if definitions.len() >= crate::shared::settings::MAX_INPUT_DEFINITIONS => {
                    json!({})
                }
                Kind::Enum => json!({ "type": "string", "enum": defined.members }),
                _ => object(schema, &defined.fields, &mut pending)?,
            };
            definitions.insert(name.into(), converted);
        }
    }
    if !definitions.is_empty() {
        root["$defs"] = definitions.into();
    }
    Ok(root)
}

fn object<'a>(
    schema: &Schema,
    fields: &'a BTreeMap<String, Field>,
    pending: &mut VecDeque<&'a str>,
) -> Result<Value> {
    let mut object = json!({ "type": "object", "properties": {}, "additionalProperties": false });
    for (name, field) in fields {
        let mut property = of_type(schema, &field.written_type, pending)?;
        if !field.description.is_empty() {
            property["description"] = field.description.as_str().into();
        }
        if let Some(default) = field.default.as_ref().filter(|it| !it.is_null()) {
            property["default"] = default.clone();
        }
        object["properties"][name] = property;
    }
    let required: Vec<_> =
        fields.iter().filter(|(_, field)| field.is_required()).map(|(name, _)| name).collect();
    if !required.is_empty() {
        object["required"] = json!(required);
    }
    Ok(object)
}

fn of_type<'a>(
    schema: &Schema,
    written: &'a str,
    pending: &mut VecDeque<&'a str>,
) -> Result<Value> {
    let name = written.strip_suffix('!').unwrap_or(written);
    let item = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let items = item.map(|item| of_type(schema, item, pending)).transpose()?;

    let mut converted = match (name, schema.types.get(name).map(|named| named.kind)) {
        _ if items.is_some() => json!({ "type": "array", "items": items }),
        ("String", _) => json!({ "type": "string" }),
        ("ID", _) => json!({ "type": ["string", "integer"] }),
        ("Int", _) => json!({ "type": "integer", "minimum": i32::MIN, "maximum": i32::MAX }),
        ("Float", _) => json!({ "type": "number" }),
        ("Boolean", _) => json!({ "type": "boolean" }),
        (_, Some(Kind::Enum | Kind::Input)) => {
            pending.push_back(name);
            json!({ "$ref": format!("#/$defs/{name}") })
        }
        (_, Some(Kind::Scalar)) => return Ok(json!({ "title": name })),
        _ => return Err(Error::invalid(format!("the schema has no input type {name}"))),
    };
    if name.len() == written.len() {
        match converted.get_mut("type") {
            Some(Value::Array(names)) => names.push("null".into()),
            Some(name) => *name = json!([name, "null"]),
            None => converted = json!({ "anyOf": [converted, { "type": "null" }] }),
        }
    }
    Ok(converted)
}
