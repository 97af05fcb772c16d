//! Cleaning the parts of one result.

use gcs_contract::{Error, ErrorKind, Finding, Media, Part, Result, Severity, StripReport, json};
use serde_json::{Map, Value};
use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::characters::strip_characters;
use super::detector::{self, DetectRequest, Detection, Detectors};
use super::html;
use super::redact::{self, KnownSecret, REDACTION_MARKER};

/// Removing markup can bring new markup together, but honest text is done after one pass.
const MAX_PASSES: usize = 3;
/// So many tag characters spell something, and are no stray flag.
const MIN_HIDDEN_MESSAGE: usize = 8;

/// Cleans the parts of one result, and counts what it removes.
#[derive(Default)]
pub(crate) struct Sanitizer {
    secrets: Vec<Arc<KnownSecret>>,
    /// The detectors, and whether what they flag is removed.
    detecting: Option<(Detectors, bool)>,
    detected: Vec<Finding>,
    has_failed: bool,
    pub(crate) report: StripReport,
}

impl Sanitizer {
    pub(crate) fn redacting(secrets: Vec<Arc<KnownSecret>>) -> Self {
        Self { secrets, ..Self::default() }
    }

    pub(crate) fn detecting(mut self, detectors: &Detectors, removes: bool) -> Self {
        self.detecting = Some((Arc::clone(detectors), removes));
        self
    }

    pub(crate) fn clean<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        self.clean_as(text, false)
    }

    /// Only the caller says that a text is HTML. If the text could, its sender would decide.
    pub(crate) fn clean_html<'a>(&mut self, html: &'a str) -> Cow<'a, str> {
        self.clean_as(html, true)
    }

    fn clean_as<'a>(&mut self, text: &'a str, is_html: bool) -> Cow<'a, str> {
        let original = text;
        let mut text = Cow::Borrowed(text);
        // Before stripping, which could eat a secret's first character and leave the rest; and
        // after it, which joins a secret that hidden characters had split.
        self.redact(&mut text);
        for pass in 0..=MAX_PASSES {
            if let Some(visible) = strip_characters(&text, &mut self.report) {
                text = Cow::Owned(visible);
            }
            let Some(shown) = is_html.then(|| html::strip(&text, &mut self.report)).flatten()
            else {
                break;
            };
            // What was hidden is gone, but that somebody hid instructions is worth knowing.
            self.detect(&text);
            text = Cow::Owned(if pass < MAX_PASSES { shown } else { html::disarm(&text) });
        }
        if matches!(text, Cow::Owned(_)) {
            self.redact(&mut text);
            let tags =
                |text: &str| text.matches(|it| ('\u{e0020}'..'\u{e007f}').contains(&it)).count();
            if tags(original) >= tags(&text) + MIN_HIDDEN_MESSAGE {
                self.note(Finding::new(
                    "hidden_message",
                    Severity::Severe,
                    "invisible characters spelt out a message",
                ));
            }
        }
        let flagged = self.detect(&text);
        if !flagged.is_empty() && matches!(self.detecting, Some((_, true))) {
            self.report.instruction_scrub_applied = true;
            text = Cow::Owned(detector::without_paragraphs(&text, flagged, REDACTION_MARKER));
        }
        text
    }

    /// Notes the findings, and returns where those are that matter.
    fn detect(&mut self, text: &str) -> Vec<std::ops::Range<usize>> {
        let Some((detectors, _)) = &self.detecting else { return Vec::new() };
        let all = || {
            detectors.iter().try_fold(Vec::new(), |found, it| {
                it.detect(DetectRequest::new(text))
                    .map(|more| if found.is_empty() { more } else { [found, more].concat() })
            })
        };
        let Ok(Ok(found)) = catch_unwind(AssertUnwindSafe(all)) else {
            self.has_failed = true;
            return Vec::new();
        };
        let mut ranges = Vec::new();
        for Detection { finding, range } in found {
            ranges.extend((finding.severity > Severity::Info).then_some(range));
            self.note(finding);
        }
        ranges
    }

    fn note(&mut self, finding: Finding) {
        if !self
            .detected
            .iter()
            .any(|it| it.code == finding.code && it.severity >= finding.severity)
        {
            self.detected.push(finding);
        }
    }

    fn redact(&mut self, text: &mut Cow<'_, str>) {
        if let Some((redacted, count)) = redact::redact(text, &self.secrets) {
            self.report.redacted_secrets += count;
            *text = Cow::Owned(redacted);
        }
    }

    pub(crate) fn string(&mut self, text: &mut String) {
        if let Cow::Owned(cleaned) = self.clean(text) {
            *text = cleaned;
        }
    }

    /// Cleans every string and key. The caller has bounded the nesting.
    pub(crate) fn value(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => self.string(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(members) => {
                members.values_mut().for_each(|member| self.value(member));
                self.keys(members);
            }
            Value::Number(number) if !self.secrets.is_empty() => {
                if let Cow::Owned(redacted) = self.clean(&number.to_string()) {
                    *value = Value::String(redacted);
                }
            }
            _ => {}
        }
    }

    /// Cleans the strings of well-formed JSON, whose escapes could hide anything, without parsing it.
    pub(crate) fn json_text(&mut self, text: &mut String) {
        let mut cleaned = String::new();
        let mut done = 0;

        for place in json::strings_in(text) {
            let literal = &text[place.clone()];
            // Only half of a surrogate pair fails here, and leaves the string unreadable.
            let content = if literal.contains('\\') {
                serde_json::from_str(literal).ok().map(Cow::Owned)
            } else {
                Some(Cow::Borrowed(literal.trim_matches('"')))
            };
            let replacement = match content.as_deref().map(|content| self.clean(content)) {
                Some(Cow::Borrowed(_)) => continue,
                Some(Cow::Owned(replacement)) => replacement,
                None => self.clean(&literal.replace('\\', " ").replace('"', "")).into_owned(),
            };
            cleaned += &text[done..place.start];
            cleaned += &Value::String(replacement).to_string();
            done = place.end;
        }
        if done > 0 {
            *text = cleaned + &text[done..];
        }

        // A secret may be a number.
        let mut whole = Cow::Borrowed(text.as_str());
        self.redact(&mut whole);
        if let Cow::Owned(redacted) = whole {
            *text = redacted;
        }
    }

    /// A key that only hidden characters set apart must not displace the honest one.
    fn keys(&mut self, members: &mut Map<String, Value>) {
        let renamed: Vec<_> = members
            .keys()
            .filter_map(|key| match self.clean(key) {
                Cow::Owned(cleaned) => Some((key.clone(), cleaned)),
                Cow::Borrowed(_) => None,
            })
            .collect();
        let mut copy = 1;
        for (old, cleaned) in renamed {
            let member = members.remove(&old).unwrap_or_default();
            let mut key = cleaned.clone();
            while members.contains_key(&key) {
                copy += 1;
                key = format!("{cleaned} ({copy})");
            }
            members.insert(key, member);
        }
    }

    /// Bytes cannot be redacted without corrupting them, so a part that holds a secret is dropped.
    pub(crate) fn media(&mut self, media: &mut Vec<Media>, parts: &mut Vec<Part>) {
        let mut places = Vec::new();
        for mut item in std::mem::take(media) {
            let clean = !self.holds_secret(&item.data);
            places.push(clean.then_some(media.len()));
            if clean {
                self.string(&mut item.content_type);
                media.push(item);
            } else {
                self.report.redacted_secrets += 1;
            }
        }
        // The parts repeat the result's text, whose removals were counted already.
        let mut again =
            Self { detecting: self.detecting.clone(), ..Self::redacting(self.secrets.clone()) };
        parts.retain_mut(|part| {
            part.text.iter_mut().for_each(|text| again.string(text));
            part.uri.iter_mut().for_each(|uri| self.string(uri));
            self.value(&mut part.labels);
            let Some(index) = part.media else { return true };
            part.media = places.get(index).copied().flatten();
            part.media.is_some()
        });
        self.has_failed |= again.has_failed;
        self.report.instruction_scrub_applied |= again.report.instruction_scrub_applied;
        again.detected.into_iter().for_each(|finding| self.note(finding));
    }

    pub(crate) fn holds_secret(&self, bytes: &[u8]) -> bool {
        self.secrets.iter().any(|secret| secret.occurs_in(bytes))
    }

    pub(crate) fn error(&mut self, error: Error) -> Error {
        let message = self.clean(error.message()).into_owned();
        error.with_message(message)
    }

    /// Fails if a detector did, since the text may then hold anything.
    pub(crate) fn findings(&self) -> Result<Vec<Finding>> {
        if self.has_failed {
            return Err(Error::new(
                ErrorKind::Internal,
                "a detector failed, so the text is withheld",
            ));
        }
        let report = &self.report;
        let removals = [
            (
                report.removed_markup,
                "active_html",
                Severity::Info,
                "scripts, comments and hidden parts of HTML",
            ),
            // It is no attempt to steer the model, so it does not flag the session.
            (report.redacted_secrets, "secret_echoed", Severity::Warning, "echoed secrets"),
            (
                report.removed_zero_width_chars,
                "hidden_characters",
                Severity::Warning,
                "hidden characters",
            ),
            (
                report.removed_active_content - report.removed_markup,
                "terminal_escapes",
                Severity::Warning,
                "terminal escapes",
            ),
            (
                report.removed_control_chars,
                "control_characters",
                Severity::Info,
                "control characters",
            ),
        ]
        .into_iter()
        .filter(|(count, ..)| *count > 0)
        .map(|(count, code, severity, what)| {
            Finding::new(code, severity, format!("{what} removed: {count}"))
        });
        let scrubbed = report.instruction_scrub_applied.then(|| {
            let message = format!("flagged paragraphs were replaced by {REDACTION_MARKER}");
            Finding::new(Finding::LEFT_OUT, Severity::Info, message)
        });
        Ok(removals.chain(scrubbed).chain(self.detected.iter().cloned()).collect())
    }
}
