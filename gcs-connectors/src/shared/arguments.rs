//! Arguments that are described, and read, by a Rust type.

use gcs_contract::{CapabilityContract, ConnectorRecord, Error, ErrorKind, OperationClass, Result};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// Keywords with which a schema may accept members beyond its `properties`.
const OPEN_KEYWORDS: [&str; 6] =
    ["additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"];

/// The start of a contract that a connector declares itself, whose arguments are `A`.
#[cfg_attr(
    not(feature = "files"),
    allow(dead_code, reason = "only some connectors declare their own")
)]
pub(crate) fn contract_taking<A: JsonSchema>(
    record: &ConnectorRecord,
    id: &str,
    description: &str,
    class: OperationClass,
) -> Result<CapabilityContract> {
    let mut contract = CapabilityContract::new(record, id.parse()?, class);
    contract.description = description.into();
    contract.input_schema = input_schema::<A>();
    contract.declared_as(&json!([id, description, contract.input_schema]))?;
    Ok(contract)
}

/// The input schema of `A`. Unless `A` says otherwise, an argument that it lacks is refused.
pub(crate) fn input_schema<A: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.meta_schema = None);
    let mut schema = settings.into_generator().into_root_schema_for::<A>().to_value();

    // Arguments are always an object, also where the type is `()`.
    if schema.get("type").is_some_and(|name| name == "null") {
        schema = json!({ "type": "object" });
    }
    let Some(keywords) = schema.as_object_mut() else { return schema };

    // Renaming or documenting the Rust type should not ask for a new review.
    keywords.remove("title");
    keywords.remove("description");

    if !OPEN_KEYWORDS.iter().any(|keyword| keywords.contains_key(*keyword)) {
        keywords.entry("properties").or_insert_with(|| json!({}));
        keywords.insert("additionalProperties".into(), false.into());
    }
    schema
}

/// Reads arguments as `A`. No arguments at all also make a `()` or a unit struct.
pub(crate) fn parse<A: DeserializeOwned>(arguments: &Value) -> Result<A> {
    if let Ok(parsed) = A::deserialize(arguments) {
        return Ok(parsed);
    }
    if arguments.as_object().is_some_and(Map::is_empty)
        && let Ok(unit) = A::deserialize(&Value::Null)
    {
        return Ok(unit);
    }

    // Tracking the path costs time, so it is only done to word the error.
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        Error::new(ErrorKind::InvalidArguments, format!("the arguments do not fit: {error}"))
    })
}
