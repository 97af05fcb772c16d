//! A result's JSON Schema, kept as text.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::base::error::{Error, Result};
use crate::base::{canonical, json};
use crate::contract::schema::SchemaValidator;

/// The JSON Schema of an operation's results.
///
/// Such schemas are large and often alike, so each is kept as canonical JSON text. Clones share
/// that text, and are compiled only once between them.
///
/// ```
/// let schema = gcs_contract::OutputSchema::new(&serde_json::json!({ "type": "array", "maxItems": 5.0 }))?;
/// assert_eq!(schema.as_str(), r#"{"maxItems":5,"type":"array"}"#);
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OutputSchema(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    text: Box<RawValue>,
    /// Whether the text compiles as a schema, once somebody has asked.
    validity: OnceLock<Result<()>>,
}

impl OutputSchema {
    /// Keeps `schema` as canonical JSON. Whether it is a valid schema is checked with its contract.
    ///
    /// # Errors
    ///
    /// Fails if `schema` is nested too deeply.
    pub fn new(schema: &Value) -> Result<Self> {
        if json::is_deeper_than(schema, json::NESTING_CEILING) {
            return Err(Error::invalid("the output schema is nested too deeply"));
        }

        let text = RawValue::from_string(canonical::to_string(schema)?);
        text.map(Self::from_canonical).map_err(|error| Error::invalid(error.to_string()))
    }

    fn from_canonical(text: Box<RawValue>) -> Self {
        Self(Arc::new(Shared { text, validity: OnceLock::new() }))
    }

    /// The schema as canonical JSON.
    pub fn as_str(&self) -> &str {
        self.0.text.get()
    }

    /// The schema as a JSON value. Each call parses the text again.
    pub fn to_value(&self) -> Value {
        json::parse(self.as_str().as_bytes(), json::NESTING_CEILING).unwrap_or_default()
    }

    /// Fails unless this is a self-contained JSON Schema.
    pub(crate) fn check(&self) -> Result<()> {
        let compile = || SchemaValidator::compile(&self.to_value()).map(drop);
        self.0.validity.get_or_init(compile).clone()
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
        self.0.text.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for OutputSchema {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        if canonical::is_canonical(text.get()) {
            return Ok(Self::from_canonical(text));
        }

        let parsed = json::parse(text.get().as_bytes(), json::NESTING_CEILING);
        parsed.and_then(|schema| Self::new(&schema)).map_err(de::Error::custom)
    }
}
