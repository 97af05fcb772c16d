//! Outcomes as MCP results.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gcs_contract::{CallStatus, ErrorKind, Media, Part, SanitizedData, ToolAttestation};
use gcs_intermediary::{CallOutcome, ToolResult};
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, ErrorCode, MetaObject};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::ServeSettings;

pub(super) fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|_| ErrorData::internal_error("the result has no form in MCP", None))
}

/// Every call ends here, so the result is moved into the reply and not converted.
pub(super) fn tool(
    mut outcome: CallOutcome,
    settings: &ServeSettings,
) -> Result<CallToolResult, ErrorData> {
    if let Some(error) =
        outcome.error.as_ref().filter(|error| error.kind() == ErrorKind::UnknownCapability)
    {
        return Err(ErrorData::invalid_params(error.to_string(), Some(evidence(&outcome).into())));
    }
    let max_bytes = settings.max_result_bytes;
    let mut shown = ToolResult::new(&outcome, max_bytes);
    if let (CallStatus::ApprovalPending, Some(url), Some(id)) =
        (outcome.status, &settings.approval_url, &outcome.approval_id)
    {
        shown.text += &format!(" Give them this link to it: {url}{id}");
    }
    let mut reply = CallToolResult::success(Vec::new());
    (reply.is_error, reply.meta) = (Some(shown.is_error), Some(MetaObject(evidence(&outcome))));
    reply.content = match outcome.result.as_ref().filter(|result| !result.parts.is_empty()) {
        Some(result) => {
            let mut blocks = blocks(result, max_bytes)?;
            if outcome.may_have_taken_effect {
                blocks.extend(ToolResult::error_line(&outcome).map(ContentBlock::text));
            }
            blocks
        }
        None => {
            let text = (!shown.text.is_empty()).then(|| Ok(ContentBlock::text(shown.text)));
            let media = shown.media.iter().map(|it| typed(media_block(it)));
            text.into_iter().chain(media).collect::<Result<_, _>>()?
        }
    };
    match outcome.result.take().map(|result| result.structured_fields).filter(Value::is_object) {
        Some(mut structured) if fits(&structured, max_bytes) => {
            // Some clients give their model only this. We list no output schema that it could break.
            if let Some(caution) = &shown.caution {
                structured["gcs/note"] = caution.as_str().into();
            }
            reply.structured_content = Some(structured)
        }
        // Beside media it mostly repeats them, and beside a cut text it would repeat the notice.
        Some(_) if !shown.is_cut && shown.media.is_empty() => {
            reply.content.push(ContentBlock::text("[Cut: the structured result is too large.]"))
        }
        _ => {}
    }
    reply.content.extend(shown.caution.map(ContentBlock::text));
    Ok(reply)
}

/// Most results are far from the limit, and are not written out to be measured.
fn fits(value: &Value, max_bytes: usize) -> bool {
    most_bytes(value) <= max_bytes
        || serde_json::to_vec(value).is_ok_and(|it| it.len() <= max_bytes)
}

/// A bound on the length of its JSON, where a byte may become an escape of six.
fn most_bytes(value: &Value) -> usize {
    let quoted = |text: &str| 6 * text.len() + 4;
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => items.iter().map(most_bytes).sum::<usize>() + 3,
        Value::Object(members) => {
            members.iter().map(|(key, it)| quoted(key) + most_bytes(it)).sum::<usize>() + 3
        }
        _ => 32,
    }
}

/// The parts in order, for as long as their text fits. Media take no room.
fn blocks(result: &SanitizedData, mut room: usize) -> Result<Vec<ContentBlock>, ErrorData> {
    let (mut blocks, mut left_out) = (Vec::new(), 0);
    for part in &result.parts {
        let mut part = part.clone();
        let labels = part.uri.as_ref().map_or(0, String::len) + part.labels.to_string().len();
        let Some(rest) = room.checked_sub(labels).or(part.media.map(|_| 0)) else {
            left_out += 1;
            continue;
        };
        part.text = part.text.map(|text| ToolResult::bound(&text, rest));
        room = rest.saturating_sub(part.text.as_ref().map_or(0, String::len));
        blocks.push(typed(block(&part, result))?);
        room = if room < 256 && part.text.is_some() { 0 } else { room };
    }
    blocks.extend(
        (left_out > 0)
            .then(|| ContentBlock::text(format!("[Cut: {left_out} more parts are not shown.]"))),
    );
    Ok(blocks)
}

pub(super) fn resource(outcome: &CallOutcome, uri: &str) -> Result<Value, ErrorData> {
    let result = completed(outcome)?;
    let mut contents: Vec<_> = result.parts.iter().map(|part| contents(part, result)).collect();
    if contents.is_empty() {
        contents.push(json!({ "mimeType": result.content_type, "text": result.plain_text }));
    }
    for item in
        contents.iter_mut().filter(|item| item["uri"].as_str().is_none_or(|own| uri.ends_with(own)))
    {
        item["uri"] = uri.into();
    }
    if let Some(caution) = ToolResult::new(outcome, 0).caution {
        contents.push(json!({ "uri": "gcs:note", "mimeType": "text/plain", "text": caution }));
    }
    Ok(json!({ "contents": contents, "_meta": evidence(outcome) }))
}

pub(super) fn prompt(outcome: &CallOutcome) -> Result<Value, ErrorData> {
    let result = completed(outcome)?;
    let message = |role: &Value, content| json!({ "role": if role == "assistant" { "assistant" } else { "user" }, "content": content });
    let mut messages: Vec<_> = result
        .parts
        .iter()
        .map(|part| message(&part.labels["role"], block(part, result)))
        .collect();
    if messages.is_empty() && !result.plain_text.is_empty() {
        messages.push(message(&Value::Null, json!({ "type": "text", "text": result.plain_text })));
    }
    if let Some(caution) = ToolResult::new(outcome, 0).caution {
        messages.push(message(&Value::Null, json!({ "type": "text", "text": caution })));
    }
    Ok(json!({ "messages": messages, "_meta": evidence(outcome) }))
}

/// Resources and prompts have no error flag, so whatever else happened is a protocol error.
fn completed(outcome: &CallOutcome) -> Result<&SanitizedData, ErrorData> {
    let result = outcome.result.as_ref();
    result.filter(|_| outcome.status == CallStatus::Completed).ok_or_else(|| {
        let upstream = result.and_then(|result| result.structured_fields["code"].as_i64());
        let code = match (upstream, outcome.error.as_ref().map(|error| error.kind())) {
            (Some(-32002), _) => ErrorCode::RESOURCE_NOT_FOUND,
            (Some(-32602), _)
            | (_, Some(ErrorKind::UnknownCapability | ErrorKind::InvalidArguments)) => {
                ErrorCode::INVALID_PARAMS
            }
            _ => ErrorCode::INTERNAL_ERROR,
        };
        ErrorData::new(code, ToolResult::new(outcome, 4096).text, Some(evidence(outcome).into()))
    })
}

fn evidence(outcome: &CallOutcome) -> Map<String, Value> {
    let result = outcome.result.as_ref();
    let mut fields = Map::new();
    for (name, value) in [
        ("gcs/status", json!(outcome.status)),
        (
            "gcs/attestation",
            outcome.attestation.as_ref().map(ToolAttestation::to_value).unwrap_or_default(),
        ),
        ("gcs/approval_id", json!(outcome.approval_id)),
        ("gcs/salt", json!(outcome.salt)),
        ("gcs/error", json!(outcome.error)),
        ("gcs/findings", json!(result.map(|it| &it.findings).filter(|it| !it.is_empty()))),
    ] {
        fields.extend((!value.is_null()).then(|| (name.to_owned(), value)));
    }
    fields
}

fn block(part: &Part, result: &SanitizedData) -> Value {
    let media = part.media.and_then(|index| result.media.get(index));
    let mut block = match (&part.uri, &part.text, media) {
        (Some(uri), None, None) => {
            let mut link = json!({ "type": "resource_link", "uri": uri, "name": part.labels["name"].as_str().unwrap_or(uri) });
            for label in ["description", "mimeType", "title"]
                .into_iter()
                .filter(|label| part.labels[label].is_string())
            {
                link[label] = part.labels[label].clone();
            }
            link
        }
        (Some(_), ..) => json!({ "type": "resource", "resource": contents(part, result) }),
        (None, _, Some(media)) => media_block(media),
        (None, text, None) => {
            json!({ "type": "text", "text": text.as_deref().unwrap_or_default() })
        }
    };
    if let Ok(annotations) =
        serde_json::from_value::<rmcp::model::Annotations>(part.labels["annotations"].clone())
    {
        block["annotations"] = json!(annotations);
    }
    block
}

fn contents(part: &Part, result: &SanitizedData) -> Value {
    match part.media.and_then(|index| result.media.get(index)) {
        Some(media) => {
            json!({ "uri": part.uri, "mimeType": media.content_type, "blob": STANDARD.encode(&media.data) })
        }
        None => {
            json!({ "uri": part.uri, "mimeType": part.labels["mimeType"].as_str(), "text": part.text.as_deref().unwrap_or_default() })
        }
    }
}

fn media_block(media: &Media) -> Value {
    let (media_type, data) = (&media.content_type, STANDARD.encode(&media.data));
    match media_type.split('/').next() {
        Some(kind @ ("image" | "audio")) => {
            json!({ "type": kind, "mimeType": media_type, "data": data })
        }
        _ => {
            let uri = format!("gcs:media/{}", gcs_contract::Digest::blake3(&media.data).short());
            json!({ "type": "resource", "resource": { "uri": uri, "mimeType": media_type, "blob": data } })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_fits_exactly_when_its_json_does() {
        for value in [
            json!({}),
            json!({ "\u{1}": "\u{1}\u{2}", "": [[], {}, ""] }),
            json!([f64::MIN, -f64::MIN_POSITIVE, i64::MIN, u64::MAX, null, false]),
        ] {
            let length = value.to_string().len();
            assert!(fits(&value, length) && !fits(&value, length - 1), "{value}");
        }
    }
}
