//! Arguments that are described, and read, by a Rust type.

use gcs_contract::{Error, ErrorKind, Result};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The input schema of `A`. Unless `A` says otherwise, an argument that it lacks is refused.
pub(crate) fn input_schema<A: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.meta_schema = None);
    let mut schema = settings.into_generator().into_root_schema_for::<A>().to_value();
    if schema.get("type").is_some_and(|name| name == "null") {
        schema = json!({ "type": "object" });
    }
    if let Some(fields) = schema.as_object_mut() {
        // Renaming or documenting the Rust type should not ask for a new review.
        fields.remove("title");
        fields.remove("description");
        let open = ["additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"];
        if !open.iter().any(|keyword| fields.contains_key(*keyword)) {
            fields.entry("properties").or_insert_with(|| json!({}));
            fields.insert("additionalProperties".into(), false.into());
        }
    }
    schema
}

/// Reads arguments as `A`. No arguments at all also make a `()` or a unit struct.
pub(crate) fn arguments<A: DeserializeOwned>(arguments: &Value) -> Result<A> {
    let is_empty = || arguments.as_object().is_some_and(|members| members.is_empty());
    A::deserialize(arguments).or_else(|_| match A::deserialize(&Value::Null) {
        Ok(unit) if is_empty() => Ok(unit),
        _ => serde_path_to_error::deserialize(arguments).map_err(|error| {
            Error::new(ErrorKind::InvalidArguments, format!("the arguments do not fit: {error}"))
        }),
    })
}
