//! Following references.

use gcs_contract::{Error, ErrorKind, Result};
use serde_json::Value;

/// References that only lead to other references are followed this far.
const MAX_HOPS: usize = 32;

/// The members of a bundled description that hold its other files, and why some could not be read.
pub(crate) const FILES: &str = "x-gcs-files";
pub(crate) const UNREAD: &str = "x-gcs-unread";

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
                format!("it refers to another document, {reference:?}"),
            ));
        };
        let pointer = percent_encoding::percent_decode_str(pointer).decode_utf8_lossy();
        self.0.pointer(&pointer).ok_or_else(|| {
            let Some(inner) = pointer.strip_prefix(&format!("/{FILES}/")) else {
                return Error::invalid(format!("it refers to {reference:?}, which the document does not have; perhaps it is cut short"));
            };
            let (file, place) = inner.split_once('/').unwrap_or((inner, ""));
            let file = gcs_contract::json::pointer_name(file);
            Error::invalid(match self.0[UNREAD][&file].as_str() {
                Some(why) => format!("it refers to {file}: {why}"),
                None => format!("it refers to \"#/{place}\", which {file} does not have"),
            })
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
