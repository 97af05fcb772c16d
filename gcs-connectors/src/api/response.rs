//! Reading a response as JSON, text or media.

use gcs_contract::{ErrorKind, Media, Result, json};
use gcs_intermediary::{HttpResponse, Limits, Output, blocking};

use crate::text;

/// A larger body is decoded off the async runtime.
const MAX_INLINE_BYTES: usize = 256 * 1024;

pub(crate) fn is_json(essence: &str) -> bool {
    essence.ends_with("/json") || essence.ends_with("+json")
}

pub(crate) fn is_text(essence: &str) -> bool {
    let endings = [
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
    essence.starts_with("text/") || endings.iter().any(|ending| essence.ends_with(ending))
}

pub(crate) async fn read(response: HttpResponse, limits: &Limits) -> Result<Output> {
    if let Some(output) = response.see_other() {
        return Ok(output);
    }
    let is_success = response.is_success();
    if let (300..400, Some(location)) = (response.status(), response.header("location")) {
        return Ok(Output::text(format!(
            "The provider redirects to {location}, which was not followed."
        ))
        .into_error());
    }
    let is_only_accepted = response.status() == 202;
    let content_type = response.header("content-type").unwrap_or_default().to_owned();
    let (body, max_nesting) = (response.bytes().await?, limits.max_nesting);
    let output = match body.len() {
        ..=MAX_INLINE_BYTES => decode(&content_type, body, max_nesting)?,
        _ => blocking(move || decode(&content_type, body, max_nesting)).await?,
    };
    if is_only_accepted {
        return Ok(output.leaving_out(
            "the provider accepted the request (HTTP 202), and may not have finished it",
        ));
    }
    Ok(if is_success { output } else { output.into_error() })
}

fn decode(content_type: &str, body: Vec<u8>, max_nesting: usize) -> Result<Output> {
    let essence = text::essence(content_type);
    if body.is_empty() {
        return Ok(Output::text(""));
    }
    let charset = text::charset_of(content_type);
    let text =
        (essence.is_empty() || is_text(&essence)).then(|| text::decode(&body, charset)).flatten();
    let Some(text) = text else {
        let media_type = if essence.is_empty() { "application/octet-stream" } else { &essence };
        return Ok(Output::media(Media::new(media_type, body)));
    };
    let output = match is_json(&essence).then(|| json::parse(text.as_bytes(), max_nesting)) {
        Some(Ok(value)) => match json::quote_long_integers(&text) {
            None => Output::json(value),
            // A number would be rounded, so the JSON has the digits as a string and the text is as it came.
            Some(quoted) => {
                let mut output = Output::json(json::parse(quoted.as_bytes(), max_nesting)?);
                output.text = Some(text.into_owned());
                output
            }
        },
        Some(Err(error)) if error.kind() == ErrorKind::LimitExceeded => {
            return Err(error.context("the response"));
        }
        // Servers mislabel error pages, and the text still tells the model something.
        _ => Output::text(text),
    };
    Ok(if essence.is_empty() { output } else { output.with_content_type(essence) })
}
