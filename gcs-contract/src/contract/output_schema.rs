//! A result's JSON Schema, kept as text.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::base::error::{Error, Result};
use crate::base::{canonical, json};
use crate::contract::schema_validator::SchemaValidator;

/// The schema of an operation's results. Such schemas are large and often alike, so it is kept as
/// canonical JSON, and clones share that and the verdict on it.
///
/// ```
/// let schema = gcs_contract::OutputSchema::new(&serde_json::json!({ "type": "array", "maxItems": 5.0 }))?;
/// assert_eq!(schema.as_str(), r#"{"maxItems":5,"type":"array"}"#);
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OutputSchema(Arc<(Box<RawValue>, OnceLock<Result<()>>)>);

impl OutputSchema {
    /// Fails if `schema` is nested too deeply. That it is a schema is checked with its contract.
    pub fn new(schema: &Value) -> Result<Self> {
        if json::is_deeper_than(schema, json::NESTING_CEILING) {
            return Err(Error::invalid("the output schema is nested too deeply"));
        }
        let text = RawValue::from_string(canonical::to_string(schema)?);
        text.map(Self::of).map_err(|error| Error::invalid(error.to_string()))
    }

    fn of(text: Box<RawValue>) -> Self {
        Self(Arc::new((text, OnceLock::new())))
    }

    /// Its canonical JSON.
    pub fn as_str(&self) -> &str {
        self.0.0.get()
    }

    /// It, parsed anew.
    pub fn to_value(&self) -> Value {
        json::parse(self.as_str().as_bytes(), json::NESTING_CEILING).unwrap_or_default()
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.0.1.get_or_init(|| SchemaValidator::compile(&self.to_value()).map(drop)).clone()
    }
}

impl PartialEq for OutputSchema {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for OutputSchema {}

impl Serialize for OutputSchema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for OutputSchema {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        if canonical::is_canonical(text.get()) {
            return Ok(Self::of(text));
        }
        let parsed = json::parse(text.get().as_bytes(), json::NESTING_CEILING);
        parsed.and_then(|schema| Self::new(&schema)).map_err(de::Error::custom)
    }
}
