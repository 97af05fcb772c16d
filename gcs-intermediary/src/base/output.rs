//! What a connector hands back, before it is sanitized.

use std::fmt;

use gcs_contract::{Media, Part};
use serde::Serialize;
use serde_json::Value;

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

    /// A plain-text answer.
    pub fn text(text: impl Into<String>) -> Self {
        Self { content_type: "text/plain".into(), text: Some(text.into()), ..Self::default() }
    }

    /// An answer that is not text.
    pub fn media(media: Media) -> Self {
        Self { content_type: media.content_type.clone(), media: vec![media], ..Self::default() }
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
