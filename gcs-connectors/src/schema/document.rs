//! Following references.

use gcs_contract::{Error, ErrorKind, Result};
use serde_json::Value;

/// References that only lead to other references are followed this far.
const MAX_HOPS: usize = 32;

/// JSON whose references point into itself.
pub(crate) struct Document(pub(crate) Value);

impl Document {
    #[cfg(feature = "openapi")]
    pub(crate) fn root(&self) -> &Value {
        &self.0
    }

    /// What `reference` points to.
    pub(crate) fn target(&self, reference: &str) -> Result<&Value> {
        let Some(pointer) = reference.strip_prefix('#') else {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "it refers to another document, {reference:?}; bundle the description into one file"
                ),
            ));
        };
        let target =
            self.0.pointer(&percent_encoding::percent_decode_str(pointer).decode_utf8_lossy());
        target.ok_or_else(|| {
            Error::invalid(format!("it refers to {reference:?}, which the document does not have"))
        })
    }

    /// `value` itself, or what its `$ref` finally leads to.
    pub(crate) fn follow<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value> {
        for _ in 0..MAX_HOPS {
            match value.get("$ref").and_then(Value::as_str) {
                Some(reference) => value = self.target(reference)?,
                None => return Ok(value),
            }
        }
        Err(Error::invalid("its references go round in a circle"))
    }
}
