//! A result as it is returned: cleaned, with a report of what was found.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::canonical;
use crate::base::digest::Digest;
use crate::base::encoding::base64_text;
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::base::object_hasher::ObjectHasher;
use crate::privacy::restrictions::Restrictions;

/// What a call returned, after sanitizing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SanitizedData {
    /// The proposal's `tool_call_id`.
    pub tool_call_id: String,
    /// The hash of the connector's output before it was sanitized.
    pub source_hash: Digest,
    /// The media type that the source gave.
    pub content_type: String,
    /// The result as text. If the source gave only JSON, this is that JSON.
    pub plain_text: String,
    /// The result as JSON, or null.
    pub structured_fields: Value,
    /// Parts that are not text.
    pub media: Vec<Media>,
    /// The order and labels of the text and media, where the source gave more than one text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
    /// Those of the response's headers that are part of its answer, such as `link`, by their lower-case names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// What the sanitizer removed.
    pub strip_report: StripReport,
    /// What the sanitizer noticed.
    pub findings: Vec<Finding>,
    /// Whether this is the provider's account of an error.
    pub is_error: bool,
    /// What may be done with the result.
    pub restrictions: Restrictions,
}

impl SanitizedData {
    /// The BLAKE3 hash of its canonical JSON, which is not written out whole. Fails if it has none.
    pub fn hash(&self) -> Result<Digest> {
        self.hash_given(&canonical::to_vec(&self.structured_fields)?)
    }

    /// The same, for a caller who has the canonical JSON of `structured_fields` already.
    #[doc(hidden)]
    pub fn hash_given(&self, canonical_structure: &[u8]) -> Result<Digest> {
        let Self {
            tool_call_id,
            source_hash,
            content_type,
            plain_text,
            structured_fields: _,
            media,
            parts,
            headers,
            strip_report,
            findings,
            is_error,
            restrictions,
        } = self;

        let mut object = ObjectHasher::new();
        object.text("content_type", content_type)?;
        object.member("findings", findings)?;
        if !headers.is_empty() {
            object.member("headers", headers)?;
        }
        object.member("is_error", is_error)?;
        object.member("media", media)?;
        if !parts.is_empty() {
            object.member("parts", parts)?;
        }
        object.text("plain_text", plain_text)?;
        object.member("restrictions", restrictions)?;
        object.member("source_hash", source_hash)?;
        object.member("strip_report", strip_report)?;
        object.canonical("structured_fields", canonical_structure)?;
        object.text("tool_call_id", tool_call_id)?;
        object.finish()
    }

    /// An empty result.
    pub fn new(tool_call_id: String, source_hash: Digest, restrictions: Restrictions) -> Self {
        Self {
            tool_call_id,
            source_hash,
            content_type: String::new(),
            plain_text: String::new(),
            structured_fields: Value::Null,
            media: Vec::new(),
            parts: Vec::new(),
            headers: BTreeMap::new(),
            strip_report: StripReport::default(),
            findings: Vec::new(),
            is_error: false,
            restrictions,
        }
    }
}

/// One piece of a result: text, media or a link. A link has a `uri`, and neither text nor media.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Part {
    /// The part's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The part's index in the result's `media`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media: Option<usize>,
    /// The document that the part is, or links to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uri: Option<String>,
    /// What else the source said of the part, such as a prompt's `role` or a link's `name`.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub labels: Value,
}

/// A part of a result that is not text.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Media {
    /// The media type, such as `image/png`.
    pub content_type: String,
    /// The bytes, which are Base64 in JSON.
    #[serde(with = "base64_text")]
    #[schemars(with = "String")]
    pub data: Vec<u8>,
}

impl Media {
    /// `data` of the type `content_type`.
    pub fn new(content_type: impl Into<String>, data: Vec<u8>) -> Self {
        Self { content_type: content_type.into(), data }
    }
}

impl std::fmt::Debug for Media {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Media({:?}, {} bytes)", self.content_type, self.data.len())
    }
}

/// Counts of what the sanitizer removed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct StripReport {
    /// Characters that a person would not see: zero-width, tag and direction characters.
    pub removed_zero_width_chars: u64,
    /// Things that would act on whatever shows the text, such as terminal escape sequences.
    pub removed_active_content: u64,
    /// How much of `removed_active_content` was HTML: scripts, handlers, comments and hidden
    /// elements.
    pub removed_markup: u64,
    /// Control characters.
    pub removed_control_chars: u64,
    /// Secrets that the provider echoed.
    pub redacted_secrets: u64,
    /// Whether text that reads as instructions to a model was removed.
    pub instruction_scrub_applied: bool,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::PrivacyScope;

    #[test]
    fn its_hash_is_that_of_its_canonical_json() {
        let restrictions = Restrictions::of_scope(PrivacyScope::UserPrivate, "ann");
        let mut data = SanitizedData::new("id".into(), Digest::blake3(b""), restrictions);
        assert_eq!(data.hash().unwrap(), Digest::blake3_of(&data).unwrap());

        data.plain_text = "\"é\u{1}\n😀".repeat(10_000);
        data.structured_fields = json!({ "b": [1.50, null], "a": {} });
        data.media.push(Media::new("image/png", vec![1, 2]));
        data.parts.push(Part::default());
        data.headers.insert("etag".into(), "\"a\"".into());
        assert_eq!(data.hash().unwrap(), Digest::blake3_of(&data).unwrap());
    }
}
