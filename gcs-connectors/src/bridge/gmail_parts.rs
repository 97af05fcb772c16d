//! A mail that is too large to fetch whole, from the parts into which Gmail takes it apart.

use gcs_contract::Result;
use serde_json::{Value, json};

use crate::shared::api::encoding::decode_base64;
use crate::shared::text;

/// The mail as [`describe_raw`](crate::mail::describe_raw) gives a whole one.
pub(super) fn describe(payload: &Value) -> Result<Value> {
    let mut leaves = Vec::new();
    collect_leaves(payload, &mut leaves);
    let (attachments, bodies): (Vec<_>, Vec<_>) =
        leaves.into_iter().partition(|part| part["body"]["attachmentId"].is_string());

    let mut raw = String::new();
    for (name, value) in headers_of(payload) {
        if !name.to_ascii_lowercase().starts_with("content-") {
            raw += &format!("{name}: {}\r\n", value.replace(['\r', '\n'], " "));
        }
    }

    let of_type = |media_type| bodies.iter().find(|part| part["mimeType"] == media_type);
    let body = of_type("text/plain").or(of_type("text/html"));
    let media_type = body.and_then(|part| part["mimeType"].as_str()).unwrap_or("text/plain");
    let is_apart = |part: &&Value| part["filename"].as_str().is_none_or(str::is_empty);
    let missing = attachments
        .iter()
        .any(is_apart)
        .then(|| "[its text is too large, and was not read]".into());
    let content = body.and_then(|part| text_of(part)).or(missing).unwrap_or_default();
    raw += &format!("Content-Type: {media_type}; charset=utf-8\r\n\r\n{content}");

    let list = |part: &Value| json!({ "name": part["filename"], "content_type": part["mimeType"], "size": part["body"]["size"] });
    let mut mail = crate::mail::describe_raw(raw.as_bytes())?;
    mail["has_attachments"] = (!attachments.is_empty()).into();
    mail["attachments"] = attachments.into_iter().map(list).collect();
    Ok(mail)
}

fn collect_leaves<'a>(part: &'a Value, leaves: &mut Vec<&'a Value>) {
    match part["parts"].as_array() {
        Some(parts) => parts.iter().for_each(|part| collect_leaves(part, leaves)),
        None => leaves.push(part),
    }
}

fn headers_of(part: &Value) -> impl Iterator<Item = (&str, &str)> {
    let headers = part["headers"].as_array().into_iter().flatten();
    headers.filter_map(|header| header["name"].as_str().zip(header["value"].as_str()))
}

/// Gmail may have turned a part into UTF-8 without changing the header that names its encoding.
fn text_of(part: &Value) -> Option<String> {
    let bytes = decode_base64(part["body"]["data"].as_str()?)?;
    let declared = headers_of(part).find(|(name, _)| name.eq_ignore_ascii_case("content-type"));

    let charset = declared.and_then(|(_, media_type)| text::charset_of(media_type));
    let charset = charset.filter(|_| bytes.is_ascii() || str::from_utf8(&bytes).is_err());
    text::decode(&bytes, charset).map(String::from)
}
