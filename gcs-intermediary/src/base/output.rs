//! What a connector hands back, before it is sanitized.

use std::collections::BTreeMap;
use std::fmt;

use gcs_contract::{ErrorKind, Media, Part, Result, json};
use serde::Serialize;
use serde_json::Value;

use super::limits::Limits;

/// A provider's answer, as it was given. The intermediary bounds, sanitizes and attests it.
#[derive(Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// The media type of the answer.
    pub content_type: String,
    /// Its text.
    pub text: Option<String>,
    /// Its JSON.
    pub structured: Option<Value>,
    /// Whether its text is JSON that is too large to be `structured` too.
    #[serde(skip)]
    pub(crate) is_json_text: bool,
    /// The headers that are part of the answer, by their lower-case names.
    pub headers: BTreeMap<String, String>,
    /// Its other parts.
    pub media: Vec<Media>,
    /// The order and labels of its text and media, if it is more than one text.
    pub parts: Vec<Part>,
    /// The HTML from which its text was made. It is searched for what it hid, and is not returned.
    pub source_html: Option<String>,
    /// What it leaves out of its source, each in words that tell a model how to get the rest.
    pub left_out: Vec<String>,
    /// Whether it is the provider's account of an error, from which a model may learn.
    pub is_error: bool,
    /// Whether that error is the provider's own fault, as an HTTP 500 is, and not the caller's.
    pub is_fault: bool,
}

impl Output {
    /// A JSON answer.
    pub fn json(value: Value) -> Self {
        Self { content_type: "application/json".into(), structured: Some(value), ..Self::default() }
    }

    /// An answer from `text`, which is [structured](Self::is_json) if it is JSON. It may block.
    ///
    /// JSON that would take more than `max_structure_bytes` stays text. Fails if it passes `max_nesting`.
    pub fn from_json_text(text: String, limits: &Limits) -> Result<Self> {
        if json::parsed_overhead(text.as_bytes()) > limits.max_structure_bytes {
            if !json::is_well_formed(text.as_bytes(), limits.max_nesting)? {
                return Ok(Self::text(text));
            }
            let note = format!(
                "this JSON is given only as text (limits.max_structure_bytes is {})",
                limits.max_structure_bytes
            );
            let output = Self { is_json_text: true, ..Self::text(text) };
            return Ok(output.with_content_type("application/json").leaving_out(note));
        }

        // A number would be rounded, so the JSON has its digits as a string, and the text is as it came.
        let quoted = json::quote_long_integers(&text);
        match json::parse(quoted.as_ref().unwrap_or(&text).as_bytes(), limits.max_nesting) {
            Ok(value) => Ok(Self { text: quoted.and(Some(text)), ..Self::json(value) }),
            Err(error) if error.kind() == ErrorKind::LimitExceeded => Err(error),
            Err(_) => Ok(Self::text(text)),
        }
    }

    /// A plain-text answer.
    pub fn text(text: impl Into<String>) -> Self {
        Self { content_type: "text/plain".into(), text: Some(text.into()), ..Self::default() }
    }

    /// An answer that is not text.
    pub fn media(media: Media) -> Self {
        Self { content_type: media.content_type.clone(), media: vec![media], ..Self::default() }
    }

    /// Whether it has JSON, as a structure or as text that is known to be well-formed.
    pub fn is_json(&self) -> bool {
        self.structured.is_some() || self.is_json_text
    }

    /// Sets the media type.
    #[must_use]
    pub fn with_content_type(mut self, content_type: impl Into<String>) -> Self {
        self.content_type = content_type.into();
        self
    }

    /// Tells the model that the answer is not all of its source.
    #[must_use]
    pub fn leaving_out(mut self, what: impl Into<String>) -> Self {
        self.left_out.push(what.into());
        self
    }

    /// Marks the answer as an error.
    #[must_use]
    pub fn into_error(mut self) -> Self {
        self.is_error = true;
        self
    }
}

/// The content is left out, because it may still hold an echoed secret.
impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output").field("is_error", &self.is_error).finish_non_exhaustive()
    }
}
