//! Schemas that stand alone, as those of MCP tools do.

use gcs_contract::{Error, OutputSchema, Result};
use serde_json::Value;

use super::converter::{Converter, Direction, References};
use super::document::Document;
use crate::shared::room::Room;

/// Keywords with which a schema may accept members beyond its `properties`.
const OPEN_KEYWORDS: [&str; 8] = [
    "additionalProperties",
    "patternProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "$ref",
    "if",
    "dependentSchemas",
];

/// Converts a tool's input schema. Fails if it is not that of an object, or a reference is broken.
pub(crate) fn standalone_input(schema: &Value, room: &Room) -> Result<Value> {
    let mut converted = convert(schema, Direction::Input, room)?;

    let is_object = converted.get("type").is_none_or(|name| name == "object");
    let Some(root) = converted.as_object_mut().filter(|_| is_object) else {
        return Err(Error::invalid("its input schema is not that of an object"));
    };
    root.insert("type".into(), "object".into());

    // An argument that nobody reviewed is refused, unless the schema asks for such arguments.
    let is_open = OPEN_KEYWORDS.iter().any(|keyword| root.contains_key(*keyword));
    if !is_open && lists_its_properties(schema) {
        root.insert("additionalProperties".into(), false.into());
    }
    Ok(converted)
}

/// Converts a tool's output schema. A tool can do without one, so a broken one gives `None`.
pub(crate) fn standalone_output(schema: &Value, room: &Room) -> Option<OutputSchema> {
    let converted = convert(schema, Direction::Output, room).ok()?;
    OutputSchema::new(&converted).ok()
}

/// Whether the schema has `properties`, and all that it requires are among them.
fn lists_its_properties(schema: &Value) -> bool {
    let Some(properties) = schema["properties"].as_object() else { return false };
    let is_listed = |name: &Value| name.as_str().is_some_and(|name| properties.contains_key(name));
    schema["required"].as_array().is_none_or(|names| names.iter().all(is_listed))
}

fn convert(schema: &Value, direction: Direction, room: &Room) -> Result<Value> {
    let document = Document(schema.clone());
    let mut converter = Converter::new(&document, direction, room);

    let mut references = References::new();
    let root = converter.convert(schema, &mut references);
    converter.close(root, references)
}
