//! Following references.

use gcs_contract::{Error, ErrorKind, Result, json};
use serde_json::Value;

/// How far references that only lead to other references are followed.
const MAX_HOPS: usize = 32;

/// The member of a bundled description that holds its other files.
pub(crate) const FILES: &str = "x-gcs-files";
/// The member of a bundled description that says why some of its files could not be read.
pub(crate) const UNREAD: &str = "x-gcs-unread";

/// JSON whose references point into itself.
pub(crate) struct Document(pub(crate) Value);

impl Document {
    pub(crate) fn root(&self) -> &Value {
        &self.0
    }

    /// What `reference` points to. Fails if that is not in this document.
    pub(crate) fn target(&self, reference: &str) -> Result<&Value> {
        let Some(pointer) = reference.strip_prefix('#') else {
            let message = format!("it refers to another document, {reference:?}");
            return Err(Error::new(ErrorKind::Unsupported, message));
        };

        let pointer = percent_encoding::percent_decode_str(pointer).decode_utf8_lossy();
        self.0
            .pointer(&pointer)
            .ok_or_else(|| Error::invalid(self.why_missing(reference, &pointer)))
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

    /// Explains a reference that leads nowhere, in terms of the files that a person has.
    fn why_missing(&self, reference: &str, pointer: &str) -> String {
        let Some(within_files) = pointer.strip_prefix(&format!("/{FILES}/")) else {
            return format!(
                "it refers to {reference:?}, which the document does not have; perhaps it is cut short"
            );
        };

        let (file, place) = within_files.split_once('/').unwrap_or((within_files, ""));
        let file = json::pointer_name(file);
        match self.0[UNREAD][&file].as_str() {
            Some(why) => format!("it refers to {file}: {why}"),
            None => format!("it refers to \"#/{place}\", which {file} does not have"),
        }
    }
}
