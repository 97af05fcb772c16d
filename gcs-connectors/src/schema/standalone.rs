//! Schemas that stand alone, as those of MCP tools do.

use gcs_contract::{Error, OutputSchema, Result};
use serde_json::Value;

use super::{Converter, Direction, Document, References};

/// The input schema of a tool that brings its own, whole.
pub(crate) fn standalone_input(schema: &Value) -> Result<Value> {
    let mut converted = standalone(schema, Direction::Input)?;
    let Some(root) =
        converted.as_object_mut().filter(|root| root.get("type").is_none_or(|it| it == "object"))
    else {
        return Err(Error::invalid("its input schema is not that of an object"));
    };
    root.insert("type".into(), "object".into());
    // An argument that nobody reviewed is refused, unless the schema asks for such arguments.
    let open = [
        "additionalProperties",
        "patternProperties",
        "allOf",
        "anyOf",
        "oneOf",
        "$ref",
        "if",
        "dependentSchemas",
    ];
    let declares =
        |name: &Value| name.as_str().is_some_and(|name| schema["properties"].get(name).is_some());
    let complete = schema["required"].as_array().is_none_or(|names| names.iter().all(declares));
    if schema["properties"].is_object()
        && complete
        && !open.iter().any(|keyword| root.contains_key(*keyword))
    {
        root.insert("additionalProperties".into(), false.into());
    }
    Ok(converted)
}

/// Likewise its output schema, which it can do without.
pub(crate) fn standalone_output(schema: &Value) -> Option<OutputSchema> {
    OutputSchema::new(&standalone(schema, Direction::Output).ok()?).ok()
}

fn standalone(schema: &Value, direction: Direction) -> Result<Value> {
    let document = Document(schema.clone());
    let (mut converter, mut references) = (Converter::new(&document, direction), References::new());
    let root = converter.convert(schema, &mut references);
    converter.close(root, references)
}
