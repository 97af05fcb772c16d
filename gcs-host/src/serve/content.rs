//! The parts of a result as MCP's content blocks.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gcs_contract::{Digest, Media, Part, SanitizedData};
use rmcp::ErrorData;
use rmcp::model::Annotations;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::revision::Revision;

/// JSON as one of `rmcp`'s types.
pub(super) fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|_| ErrorData::internal_error("the result has no form in MCP", None))
}

/// One part of `result` as a link, an embedded resource, an image, a sound or a text.
pub(super) fn block(part: &Part, result: &SanitizedData, revision: Revision) -> Value {
    let mut block = match (&part.uri, &part.text, media_of(part, result)) {
        (Some(uri), None, None) if revision.takes_links => resource_link(uri, &part.labels),
        (Some(uri), None, None) => text_block(&resource_link(uri, &part.labels).to_string()),
        (Some(_), ..) => json!({ "type": "resource", "resource": resource_contents(part, result) }),
        (None, _, Some(media)) => media_block(media, revision),
        (None, text, None) => text_block(text.as_deref().unwrap_or_default()),
    };

    // Parsing them drops whatever else the provider put there.
    if let Ok(annotations) =
        serde_json::from_value::<Annotations>(part.labels["annotations"].clone())
    {
        block["annotations"] = json!(annotations);
    }
    block
}

/// One part of `result` as the contents of a resource.
pub(super) fn resource_contents(part: &Part, result: &SanitizedData) -> Value {
    match media_of(part, result) {
        Some(media) => json!({
            "uri": part.uri,
            "mimeType": media.content_type,
            "blob": STANDARD.encode(&media.data),
        }),
        None => json!({
            "uri": part.uri,
            "mimeType": part.labels["mimeType"].as_str(),
            "text": part.text.as_deref().unwrap_or_default(),
        }),
    }
}

pub(super) fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub(super) fn media_block(media: &Media, revision: Revision) -> Value {
    let media_type = &media.content_type;
    let data = STANDARD.encode(&media.data);

    let kind = media_type.split('/').next().unwrap_or_default();
    if kind == "image" || (kind == "audio" && revision.takes_audio) {
        return json!({ "type": kind, "mimeType": media_type, "data": data });
    }

    // MCP carries other bytes only as a resource, which needs a URI.
    let uri = format!("gcs:media/{}", Digest::blake3(&media.data).short());
    json!({ "type": "resource", "resource": { "uri": uri, "mimeType": media_type, "blob": data } })
}

fn resource_link(uri: &str, labels: &Value) -> Value {
    let name = labels["name"].as_str().unwrap_or(uri);
    let mut link = json!({ "type": "resource_link", "uri": uri, "name": name });

    for label in ["description", "mimeType", "title"] {
        if labels[label].is_string() {
            link[label] = labels[label].clone();
        }
    }
    link
}

fn media_of<'a>(part: &Part, result: &'a SanitizedData) -> Option<&'a Media> {
    result.media.get(part.media?)
}
