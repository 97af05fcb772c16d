//! Reading a response as JSON, text or media.

use std::borrow::Cow;

use gcs_contract::{ErrorKind, Media, Result, json};
use gcs_intermediary::{HttpResponse, Limits, Output, blocking};

use crate::shared::text;

/// A larger body is decoded off the async runtime.
const MAX_INLINE_BYTES: usize = 256 * 1024;

/// How the media types end that are text, although they are not under `text/`.
const TEXT_ENDINGS: [&str; 11] = [
    "xml",
    "yaml",
    "json",
    "jsonl",
    "json-seq",
    "javascript",
    "graphql",
    "sql",
    "toml",
    "urlencoded",
    "rfc822",
];

/// Whether a media type, without its parameters, is JSON.
pub(crate) fn is_json(essence: &str) -> bool {
    essence.ends_with("/json") || essence.ends_with("+json")
}

/// Whether a media type, without its parameters, is text of any kind.
pub(crate) fn is_text(essence: &str) -> bool {
    essence.starts_with("text/") || TEXT_ENDINGS.iter().any(|ending| essence.ends_with(ending))
}

/// The output of a call that got `response`. A status other than success makes it an error result.
pub(crate) async fn read(response: HttpResponse, limits: &Limits) -> Result<Output> {
    if let Some(output) = response.see_other() {
        return Ok(output);
    }
    if let (300..400, Some(location)) = (response.status(), response.header("location")) {
        let message = format!("The provider redirects to {location}, which was not followed.");
        return Ok(Output::text(message).into_error());
    }

    let is_success = response.is_success();
    let is_only_accepted = response.status() == 202;
    let content_type = response.header("content-type").unwrap_or_default().to_owned();
    let body = response.bytes().await?;

    let max_nesting = limits.max_nesting;
    let output = if body.len() <= MAX_INLINE_BYTES {
        decode(&content_type, body, max_nesting)?
    } else {
        blocking(move || decode(&content_type, body, max_nesting)).await?
    };

    if is_only_accepted {
        let note = "the provider accepted the request (HTTP 202), and may not have finished it";
        return Ok(output.leaving_out(note));
    }
    Ok(if is_success { output } else { output.into_error() })
}

fn decode(content_type: &str, body: Vec<u8>, max_nesting: usize) -> Result<Output> {
    if body.is_empty() {
        return Ok(Output::text(""));
    }

    let essence = text::essence(content_type);
    let may_be_text = essence.is_empty() || is_text(&essence);
    let text = if may_be_text { text::decode(&body, text::charset_of(content_type)) } else { None };
    let Some(text) = text else {
        let media_type = if essence.is_empty() { "application/octet-stream" } else { &essence };
        return Ok(Output::media(Media::new(media_type, body)));
    };

    let output =
        if is_json(&essence) { json_output(text, max_nesting)? } else { Output::text(text) };
    Ok(if essence.is_empty() { output } else { output.with_content_type(essence) })
}

fn json_output(text: Cow<'_, str>, max_nesting: usize) -> Result<Output> {
    let value = match json::parse(text.as_bytes(), max_nesting) {
        Ok(value) => value,
        Err(error) if error.kind() == ErrorKind::LimitExceeded => {
            return Err(error.context("the response"));
        }
        // Servers mislabel error pages, and the text still tells the model something.
        Err(_) => return Ok(Output::text(text)),
    };
    let Some(quoted) = json::quote_long_integers(&text) else { return Ok(Output::json(value)) };

    // A number would be rounded, so the JSON has its digits as a string, and the text is as it came.
    let mut output = Output::json(json::parse(quoted.as_bytes(), max_nesting)?);
    output.text = Some(text.into_owned());
    Ok(output)
}
