//! Reading a response as JSON, text or media.

use gcs_contract::{Media, Result};
use gcs_intermediary::{HttpResponse, Limits, Output};

use crate::shared::text;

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
pub(crate) async fn read(response: HttpResponse) -> Result<Output> {
    read_with_headers(response, &[]).await
}

/// Like [`read`], and it keeps the headers that the description has `declared`.
pub(crate) async fn read_with_headers(
    response: HttpResponse,
    declared: &[String],
) -> Result<Output> {
    let headers = response.answer_headers(declared);
    let mut output = read_as(response, false).await?;
    output.headers = headers;
    Ok(output)
}

/// Like [`read`], for a connector that must look into the JSON. Fails if that has too many values.
#[cfg(feature = "bridge")]
pub(crate) async fn read_whole(response: HttpResponse) -> Result<Output> {
    read_as(response, true).await
}

async fn read_as(response: HttpResponse, needs_structure: bool) -> Result<Output> {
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
    let output = response
        .decode(move |body, limits| {
            let mut limits = limits.clone();
            if needs_structure {
                limits.check_structure(&body)?;
                limits.max_structure_bytes = usize::MAX;
            }
            decode(&content_type, body, &limits)
        })
        .await?;

    if is_only_accepted {
        let note = "the provider accepted the request (HTTP 202), and may not have finished it";
        return Ok(output.leaving_out(note));
    }
    Ok(if is_success { output } else { output.into_error() })
}

fn decode(content_type: &str, body: Vec<u8>, limits: &Limits) -> Result<Output> {
    if body.is_empty() {
        return Ok(Output::text(""));
    }

    let essence = text::essence(content_type);
    // Stores of files give this type to whatever they were not told the type of.
    let is_unlabelled_text = essence.ends_with("/octet-stream") && is_plain_text(&body);
    let may_be_text = essence.is_empty() || is_text(&essence) || is_unlabelled_text;
    let text = if may_be_text { text::decode(&body, text::charset_of(content_type)) } else { None };
    let Some(text) = text else {
        let media_type = if essence.is_empty() { "application/octet-stream" } else { &essence };
        return Ok(Output::media(Media::new(media_type, body)));
    };

    let text = text.into_owned();
    drop(body);

    // Servers mislabel error pages, and their text still tells the model something.
    let output = if is_json(&essence) {
        Output::from_json_text(text, limits).map_err(|error| error.context("the response"))?
    } else {
        Output::text(text)
    };
    Ok(if essence.is_empty() || is_unlabelled_text {
        output
    } else {
        output.with_content_type(essence)
    })
}

fn is_plain_text(bytes: &[u8]) -> bool {
    let is_control = |sign: char| sign.is_control() && !sign.is_whitespace();
    str::from_utf8(bytes).is_ok_and(|text| !text.contains(is_control) && !text.starts_with("%PDF-"))
}
