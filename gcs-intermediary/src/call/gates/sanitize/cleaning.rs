//! From what a connector hands back to a result: bounded, sanitized and hashed.

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{
    Caller, Digest, Error, Finding, PrivacyScope, Restrictions, Result, ReviewState,
    SandboxRefusal, SanitizedData, Severity, StripReport, Training, canonical, json,
};
use serde_json::Value;

use crate::base::{LARGE_BYTES, Limits, Output};
use crate::call::evidence::hash_of_source;
use crate::handles::{CallTerms, Loan};
use crate::sandbox::Advice;
use crate::sanitize::Sanitizer;

/// How long a result is checked against its schema, on the async runtime and off it.
const INLINE_CHECK_TIME: Duration = Duration::from_millis(2);
const CHECK_TIME: Duration = Duration::from_secs(1);

/// All that is needed to clean one call's output. It owns that, so it can go to another thread.
pub(super) struct Cleaning {
    /// The loan that the call ran under, which knows its secrets.
    pub(super) loan: Arc<Loan>,
    pub(super) terms: Arc<CallTerms>,
    pub(super) scope: PrivacyScope,
    pub(super) may_train: bool,
    /// What the sandbox refused the program that gave the output.
    pub(super) refusals: Vec<SandboxRefusal>,
}

/// The sanitized result and its hash. Fails if the output passes a limit, or a detector fails.
pub(super) async fn clean(output: Output, cleaning: Cleaning) -> Result<(SanitizedData, Digest)> {
    if !is_large(&output) {
        return cleaning.run(output, INLINE_CHECK_TIME);
    }

    let turn = Arc::clone(&cleaning.terms.turn);
    turn.compute(move || cleaning.run(output, CHECK_TIME)).await
}

fn is_large(output: &Output) -> bool {
    let values = || output.structured.iter().chain(output.parts.iter().map(|part| &part.labels));
    length_of(&output.text) + length_of(&output.source_html) + media_bytes(output) > LARGE_BYTES
        || output.parts.len() > 1000
        || values().any(|value| json::is_larger_than(value, LARGE_BYTES))
}

/// The canonical text of the output's structured part. Fails if the output passes a limit.
fn checked_json(output: &Output, limits: &Limits) -> Result<Option<String>> {
    // All else recurses, so the depth is checked first.
    let mut values = output.structured.iter().chain(output.parts.iter().map(|part| &part.labels));
    if values.any(|value| json::is_deeper_than(value, limits.max_nesting)) {
        return Err(Error::limit(
            "the result is nested too deeply",
            "max_nesting",
            limits.max_nesting,
        ));
    }

    // The text usually repeats the JSON, so only the longer of the two counts.
    let json = output.structured.as_ref().map(canonical::to_string).transpose()?;
    if length_of(&output.text).max(length_of(&json)) + media_bytes(output)
        > limits.max_response_bytes
    {
        return Err(limits.response_too_large());
    }
    Ok(json)
}

fn media_bytes(output: &Output) -> usize {
    output.media.iter().map(|media| media.data.len()).sum()
}

impl Cleaning {
    fn run(&self, output: Output, check_time: Duration) -> Result<(SanitizedData, Digest)> {
        let json = checked_json(&output, self.loan.limits())?;
        let tool_call_id = self.terms.subject.tool_call_id.clone();
        let mut data = SanitizedData::new(
            tool_call_id,
            source_hash(&self.terms.subject.caller, &output, json.as_deref()),
            self.restrictions(),
        );
        let fits_schema = self.fits_schema(&output, check_time);
        data.is_error = output.is_error;
        data.structured_fields = output.structured.unwrap_or_default();
        data.content_type = output.content_type;
        data.media = output.media;
        data.parts = output.parts;

        let mut sanitizer = self.loan.detecting_sanitizer(self.terms.removes_flagged);
        sanitizer.value(&mut data.structured_fields);
        let is_text_its_json = json.is_some() && output.text.is_none() && !output.is_json_text;
        if output.is_json_text {
            data.plain_text = output.text.unwrap_or_default();
            sanitizer.json_text(&mut data.plain_text);
        } else {
            data.plain_text =
                plain_text(&mut sanitizer, output.text, json, &data.structured_fields)?;
        }
        if let Some(html) = output.source_html {
            // Only for the report of what the page hid. The HTML itself is not returned.
            sanitizer.clean_html(&html);
        }
        sanitizer.string(&mut data.content_type);
        for (mut name, mut value) in output.headers {
            sanitizer.string(&mut name);
            sanitizer.string(&mut value);
            data.headers.insert(name, value);
        }
        sanitizer.media(&mut data.media, &mut data.parts);
        data.findings = sanitizer.findings()?;
        data.strip_report = sanitizer.report;

        self.add_notes(&mut data, output.left_out, fits_schema);
        let hash = if is_text_its_json {
            data.hash_given(data.plain_text.as_bytes())?
        } else {
            data.hash()?
        };
        Ok((data, hash))
    }

    fn restrictions(&self) -> Restrictions {
        let mut restrictions = Restrictions::of_scope(self.scope, &self.terms.subject.caller.user);
        restrictions.training = match self.scope {
            _ if !self.may_train => Training::Prohibited,
            PrivacyScope::LocalOnly | PrivacyScope::UserPrivate | PrivacyScope::TrustedDevices => {
                Training::LocalOnly
            }
            PrivacyScope::Public => Training::Allowed,
            _ => Training::TenantOnly,
        };
        restrictions
    }

    /// An error has a shape of its own, and is not held to the schema. Nor is what takes too long.
    fn fits_schema(&self, output: &Output, time: Duration) -> bool {
        let Some(value) = output.structured.as_ref().filter(|_| !output.is_error) else {
            return true;
        };
        self.terms
            .contract
            .output_validator()
            .is_none_or(|schema| schema.accepts_within(value, time) != Some(false))
    }

    /// Adds what a model should know about the result besides what the sanitizer found.
    fn add_notes(&self, data: &mut SanitizedData, left_out: Vec<String>, fits_schema: bool) {
        let contract = &self.terms.contract;
        let mut note = |kind: &str, message: String| {
            data.findings.push(Finding::new(kind, Severity::Info, message))
        };

        for mut what in left_out {
            self.loan.sanitizer().string(&mut what);
            note(Finding::LEFT_OUT, what);
        }

        if contract.review().state == ReviewState::Deprecated {
            let message = match &contract.review().successor {
                Some(successor) => format!("this capability is deprecated; use {successor}"),
                None => "this capability is deprecated".into(),
            };
            note("deprecated", message);
        }
        for refusal in &self.refusals {
            note(Finding::SANDBOX_REFUSAL, refusal.to_string());
        }
        if data.is_error
            && self.refusals.is_empty()
            && contract.execution.requires_sandbox
            && let Some(advice) = Advice::on(&data.plain_text)
        {
            note("sandbox", advice.text.into());
        }
        if !fits_schema {
            note("schema_mismatch", "the result does not fit the contract's output schema".into());
        }
    }
}

/// The hash of the output as the provider gave it.
fn source_hash(caller: &Caller, output: &Output, json: Option<&str>) -> Digest {
    let texts = [output.text.as_deref(), json].into_iter().flatten().map(str::as_bytes);
    hash_of_source(caller, texts.chain(output.media.iter().map(|media| media.data.as_slice())))
}

/// The result's text: the output's own, or else its JSON. `sanitizer` has just made `cleaned` of
/// that JSON.
fn plain_text(
    sanitizer: &mut Sanitizer,
    text: Option<String>,
    json: Option<String>,
    cleaned: &Value,
) -> Result<String> {
    let is_json_changed = sanitizer.report != StripReport::default();

    match (text, json) {
        (Some(mut text), json) => {
            // A text that spells out the JSON may hide behind escapes what was just removed from
            // that.
            let repeats_json = is_json_changed
                && !cleaned.is_null()
                && json.is_some_and(|json| is_same_json(&text, &json));
            sanitizer.string(&mut text);
            if repeats_json { canonical::to_string(cleaned) } else { Ok(text) }
        }
        (None, Some(_)) if is_json_changed => canonical::to_string(cleaned),
        (None, Some(json)) => Ok(json),
        (None, None) => Ok(String::new()),
    }
}

fn is_same_json(text: &str, canonical_text: &str) -> bool {
    if json::parsed_overhead(text.as_bytes()) > 2 * json::parsed_overhead(canonical_text.as_bytes())
    {
        return false;
    }
    let Ok(parsed) = json::parse(text.as_bytes(), json::NESTING_CEILING) else { return false };
    canonical::to_string(&parsed).is_ok_and(|again| again == canonical_text)
}

fn length_of(text: &Option<String>) -> usize {
    text.as_ref().map_or(0, String::len)
}
