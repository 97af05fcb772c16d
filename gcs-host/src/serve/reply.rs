//! Outcomes as MCP results.

use gcs_contract::{CallStatus, ErrorKind, SanitizedData, ToolAttestation};
use gcs_intermediary::{CallOutcome, ToolResult, blocking, distinct_structure};
use rmcp::ErrorData;
use rmcp::model::{ContentBlock, ErrorCode};
use serde_json::{Map, Value, json};

use super::content::{block, media_block, resource_contents, text_block, typed};
use super::message::LARGE_BYTES;
use super::revision::Revision;
use super::settings::ServeSettings;
use super::tool_answer::{ATTESTATION, ToolAnswer};
use crate::toolbox::ToolReply;

/// The most text in the message of a protocol error.
const MAX_ERROR_BYTES: usize = 4096;

/// What `reply` makes of `ended`, off the async runtime if its result is large.
pub(super) async fn apart_if_large<T: Send + 'static>(
    ended: Box<ToolReply>,
    reply: impl FnOnce(ToolReply) -> Result<T, ErrorData> + Send + 'static,
) -> Result<T, ErrorData> {
    let is_large = ended.outcome.iter().flat_map(|outcome| &outcome.result).any(|result| {
        let media_bytes: usize = result.media.iter().map(|media| media.data.len()).sum();
        result.plain_text.len() + media_bytes > LARGE_BYTES
    });
    if !is_large {
        return reply(*ended);
    }

    let replied = blocking(move || Ok(reply(*ended))).await;
    replied.map_err(|error| ErrorData::internal_error(error.to_string(), None))?
}

pub(super) fn outcome_in(ended: ToolReply) -> Result<CallOutcome, ErrorData> {
    ended.outcome.ok_or_else(|| ErrorData::internal_error(ended.result.text, None))
}

/// The result of `tools/call`. Every call ends here, so its result is moved and not converted.
pub(super) fn tool(
    ended: ToolReply,
    settings: &ServeSettings,
    revision: Revision,
) -> Result<ToolAnswer, ErrorData> {
    let ToolReply { result: mut shown, mut outcome, mut part, is_whole } = ended;

    // MCP makes an unknown tool a protocol error, and every other failure a result.
    if let Some(outcome) = &outcome
        && let Some(error) =
            outcome.error.as_ref().filter(|error| error.kind() == ErrorKind::UnknownCapability)
    {
        return Err(ErrorData::invalid_params(error.to_string(), Some(evidence(outcome).into())));
    }

    let waiting = outcome.as_ref().filter(|outcome| outcome.status == CallStatus::ApprovalPending);
    if let (Some(id), Some(url)) =
        (waiting.and_then(|outcome| outcome.approval_id.as_ref()), &settings.approval_url)
    {
        shown.text += &format!(" Give them this link to it: {url}{id}");
    }

    let mut meta = outcome.as_ref().or(part.as_ref()).map(unsigned_evidence).unwrap_or_default();
    if let Some(part) = &part {
        let attestation = part.attestation.as_ref().map(ToolAttestation::to_value);
        meta.insert("gcs/part".into(), json!({ "attestation": attestation, "salt": part.salt }));
    }

    let attestation =
        outcome.as_mut().or(part.as_mut()).and_then(|outcome| outcome.attestation.take());

    let whole = outcome.filter(|_| is_whole);
    let mut content = tool_content(whole.as_ref(), &mut shown, revision)?;
    let structure =
        whole.and_then(|outcome| structure_of(outcome.result?, &shown, settings, revision));
    content.extend(shown.caution.map(ContentBlock::text));
    Ok(ToolAnswer { content, structure, is_error: shown.is_error, meta, attestation })
}

/// The provider's own parts if it gave any; or else the media of `shown`, and its text, which is taken.
fn tool_content(
    whole: Option<&CallOutcome>,
    shown: &mut ToolResult,
    revision: Revision,
) -> Result<Vec<ContentBlock>, ErrorData> {
    if let Some(outcome) = whole
        && let Some(result) = outcome.result.as_ref().filter(|result| !result.parts.is_empty())
    {
        let mut content = result
            .parts
            .iter()
            .map(|part| typed(block(part, result, revision)))
            .collect::<Result<Vec<_>, _>>()?;
        let warning = ToolResult::error_line(outcome).filter(|_| outcome.may_have_taken_effect);
        content.extend(warning.map(ContentBlock::text));
        return Ok(content);
    }

    let mut content = Vec::new();
    if !shown.text.is_empty() {
        content.push(ContentBlock::text(std::mem::take(&mut shown.text)));
    }
    for media in &shown.media {
        content.push(typed(media_block(media, revision))?);
    }
    Ok(content)
}

fn structure_of(
    result: SanitizedData,
    shown: &ToolResult,
    settings: &ServeSettings,
    revision: Revision,
) -> Option<Value> {
    let is_wanted = settings.repeats_structure || distinct_structure(&result).is_some();
    let mut structure = result.structured_fields;
    if !is_wanted || structure.is_null() || !fits(&structure, settings.max_result_bytes) {
        return None;
    }

    let needs_object = !revision.takes_any_structure || shown.caution.is_some();
    if needs_object && !structure.is_object() {
        structure = json!({ "result": structure });
    }

    // Some clients give their model only this. We list no output schema that it could break.
    if let Some(caution) = &shown.caution {
        structure["gcs/note"] = caution.as_str().into();
    }
    Some(structure)
}

/// Most results are far from the limit, and are not written out to be measured.
fn fits(value: &Value, max_bytes: usize) -> bool {
    most_bytes(value) <= max_bytes
        || serde_json::to_vec(value).is_ok_and(|json| json.len() <= max_bytes)
}

/// A bound on the length of its JSON, where a byte may become an escape of six.
fn most_bytes(value: &Value) -> usize {
    let quoted = |text: &str| 6 * text.len() + 4;
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => items.iter().map(most_bytes).sum::<usize>() + 3,
        Value::Object(members) => {
            members.iter().map(|(key, member)| quoted(key) + most_bytes(member)).sum::<usize>() + 3
        }
        _ => 32,
    }
}

/// The result of `resources/read` for `uri`.
pub(super) fn resource(outcome: &CallOutcome, uri: &str) -> Result<Value, ErrorData> {
    let result = completed(outcome)?;

    let mut contents: Vec<_> =
        result.parts.iter().map(|part| resource_contents(part, result)).collect();
    if contents.is_empty() {
        contents.push(json!({ "mimeType": result.content_type, "text": result.plain_text }));
    }

    // The client knows the resource by the URI that it asked for, which may name the connector.
    for item in &mut contents {
        if item["uri"].as_str().is_none_or(|own| uri.ends_with(own)) {
            item["uri"] = uri.into();
        }
    }

    if let Some(caution) = ToolResult::new(outcome, 0).caution {
        contents.push(json!({ "uri": "gcs:note", "mimeType": "text/plain", "text": caution }));
    }
    Ok(json!({ "contents": contents, "_meta": evidence(outcome) }))
}

/// The result of `prompts/get`.
pub(super) fn prompt(outcome: &CallOutcome, revision: Revision) -> Result<Value, ErrorData> {
    let result = completed(outcome)?;
    let message = |role: &str, content: Value| json!({ "role": role, "content": content });

    let mut messages = Vec::new();
    for part in &result.parts {
        let role = if part.labels["role"] == "assistant" { "assistant" } else { "user" };
        messages.push(message(role, block(part, result, revision)));
    }
    if messages.is_empty() && !result.plain_text.is_empty() {
        messages.push(message("user", text_block(&result.plain_text)));
    }

    if let Some(caution) = ToolResult::new(outcome, 0).caution {
        messages.push(message("user", text_block(&caution)));
    }
    Ok(json!({ "messages": messages, "_meta": evidence(outcome) }))
}

/// Resources and prompts have no error flag, so whatever else happened is a protocol error.
fn completed(outcome: &CallOutcome) -> Result<&SanitizedData, ErrorData> {
    match &outcome.result {
        Some(result) if outcome.status == CallStatus::Completed => Ok(result),
        _ => {
            let message = ToolResult::new(outcome, MAX_ERROR_BYTES).text;
            Err(ErrorData::new(error_code(outcome), message, Some(evidence(outcome).into())))
        }
    }
}

/// The provider's own code if a client can act on that, or else the nearest to our error.
fn error_code(outcome: &CallOutcome) -> ErrorCode {
    let provider_code =
        outcome.result.as_ref().and_then(|result| result.structured_fields["code"].as_i64());
    for code in [ErrorCode::RESOURCE_NOT_FOUND, ErrorCode::INVALID_PARAMS] {
        if provider_code == Some(code.0.into()) {
            return code;
        }
    }

    match outcome.error.as_ref().map(|error| error.kind()) {
        Some(ErrorKind::UnknownCapability | ErrorKind::InvalidArguments) => {
            ErrorCode::INVALID_PARAMS
        }
        _ => ErrorCode::INTERNAL_ERROR,
    }
}

/// What a host needs to verify the outcome. It travels in `_meta`, which no model reads.
fn evidence(outcome: &CallOutcome) -> Map<String, Value> {
    let mut evidence = unsigned_evidence(outcome);
    evidence.extend(
        outcome.attestation.as_ref().map(|attested| (ATTESTATION.into(), attested.to_value())),
    );
    evidence
}

fn unsigned_evidence(outcome: &CallOutcome) -> Map<String, Value> {
    let findings = outcome.result.as_ref().map(|result| &result.findings);

    let fields = [
        ("gcs/status", json!(outcome.status)),
        ("gcs/approval_id", json!(outcome.approval_id)),
        ("gcs/salt", json!(outcome.salt)),
        ("gcs/error", json!(outcome.error)),
        ("gcs/findings", json!(findings.filter(|findings| !findings.is_empty()))),
    ];
    let present = fields.into_iter().filter(|(_, value)| !value.is_null());
    present.map(|(name, value)| (name.to_owned(), value)).collect()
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
