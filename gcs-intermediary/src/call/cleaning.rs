//! Bounding and sanitizing what a connector hands back.

use std::sync::Arc;

use gcs_contract::{
    Digest, Error, Finding, PrivacyScope, Restrictions, Result, SanitizedData, Severity, Training,
    canonical, json,
};

use super::journey::Journey;
use crate::lending::{CallTerms, Loan};
use crate::output::Output;
use crate::task::blocking;

/// A result with more text than this is sanitized off the async runtime.
const MAX_INLINE_BYTES: usize = 256 * 1024;

/// What policy decided about a result.
#[derive(Clone, Copy)]
pub(super) struct Handling {
    pub(super) scope: PrivacyScope,
    pub(super) may_train: bool,
}

impl Journey {
    /// The sanitized result and its hash.
    pub(super) async fn sanitize(
        &self,
        output: Output,
        loan: Arc<Loan>,
        terms: Arc<CallTerms>,
        handling: Handling,
    ) -> Result<(SanitizedData, Digest)> {
        let limits = &self.tenant.services.limits;
        let mut values =
            output.structured.iter().chain(output.parts.iter().map(|part| &part.labels));
        if values.any(|value| json::is_deeper_than(value, limits.max_nesting)) {
            return Err(Error::limit(
                "the result is nested too deeply",
                "max_nesting",
                limits.max_nesting,
            ));
        }
        let json = output.structured.as_ref().map(canonical::to_string).transpose()?;
        let texts = [&output.text, &json].map(|text| text.as_ref().map_or(0, String::len));
        let size =
            texts[0].max(texts[1]) + output.media.iter().map(|part| part.data.len()).sum::<usize>();
        if size > limits.max_response_bytes {
            return Err(limits.response_too_large());
        }
        if size + output.source_html.as_ref().map_or(0, String::len) <= MAX_INLINE_BYTES {
            return clean(output, json, &loan, &terms, handling);
        }
        blocking(move || clean(output, json, &loan, &terms, handling)).await
    }
}

/// `json` is the canonical text of the output's structured part.
fn clean(
    output: Output,
    json: Option<String>,
    loan: &Loan,
    terms: &CallTerms,
    handling: Handling,
) -> Result<(SanitizedData, Digest)> {
    let Output {
        mut content_type,
        text,
        structured,
        mut media,
        mut parts,
        source_html,
        left_out,
        is_error,
        ..
    } = output;
    let texts = [&text, &json].into_iter().flatten().map(String::as_bytes);
    let source_hash =
        Digest::blake3_of_parts(texts.chain(media.iter().map(|part| part.data.as_slice())));
    let mut restrictions = Restrictions::of_scope(handling.scope, &terms.subject.caller.user);
    restrictions.training = match handling.scope {
        _ if !handling.may_train => Training::Prohibited,
        PrivacyScope::LocalOnly | PrivacyScope::UserPrivate | PrivacyScope::TrustedDevices => {
            Training::LocalOnly
        }
        PrivacyScope::Public => Training::Allowed,
        _ => Training::TenantOnly,
    };
    let mut data =
        SanitizedData::new(terms.subject.tool_call_id.clone(), source_hash, restrictions);
    let mismatch = (structured.as_ref().filter(|_| !is_error)).is_some_and(|value| {
        terms.contract.output_validator().is_some_and(|schema| !schema.accepts(value))
    });

    let mut sanitizer = loan.detecting_sanitizer(terms.removes_flagged);
    data.structured_fields = structured.unwrap_or_default();
    sanitizer.value(&mut data.structured_fields);
    data.plain_text = match (text, json) {
        (Some(mut text), json) => {
            // A text that spells out the JSON may hide behind escapes what was just removed from that.
            let repeats = !data.structured_fields.is_null()
                && sanitizer.report != Default::default()
                && json.is_some_and(|json| is_same_json(&text, &json));
            sanitizer.string(&mut text);
            if repeats { canonical::to_string(&data.structured_fields)? } else { text }
        }
        (None, Some(json)) if sanitizer.report == Default::default() => json,
        (None, Some(_)) => canonical::to_string(&data.structured_fields)?,
        (None, None) => String::new(),
    };
    if let Some(html) = source_html {
        sanitizer.clean_html(&html);
    }
    sanitizer.string(&mut content_type);
    sanitizer.media(&mut media, &mut parts);
    data.parts = parts;
    data.findings = sanitizer.findings()?;
    for mut note in left_out {
        loan.sanitizer().string(&mut note);
        data.findings.push(Finding::new(Finding::LEFT_OUT, Severity::Info, note));
    }
    let review = terms.contract.review();
    if review.state == gcs_contract::ReviewState::Deprecated {
        let advice = review
            .successor
            .as_ref()
            .map(|successor| format!("; use {successor}"))
            .unwrap_or_default();
        data.findings.push(Finding::new(
            "deprecated",
            Severity::Info,
            format!("this capability is deprecated{advice}"),
        ));
    }
    if is_error && terms.contract.execution.requires_sandbox {
        let advice = crate::sandbox::Advice::on(&data.plain_text).map(|advice| advice.text);
        data.findings.extend(advice.map(|advice| Finding::new("sandbox", Severity::Info, advice)));
    }
    if mismatch {
        let message = "the result does not fit the contract's output schema";
        data.findings.push(Finding::new("schema_mismatch", Severity::Info, message));
    }
    (data.content_type, data.media, data.is_error, data.strip_report) =
        (content_type, media, is_error, sanitizer.report);
    let hash = Digest::blake3_of(&data)?;
    Ok((data, hash))
}

fn is_same_json(text: &str, canonical_text: &str) -> bool {
    let parsed = json::parse(text.as_bytes(), json::NESTING_CEILING);
    parsed.and_then(|value| canonical::to_string(&value)).is_ok_and(|again| again == canonical_text)
}
