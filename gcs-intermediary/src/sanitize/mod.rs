//! Cleaning whatever a provider wrote before a model or a person reads it.

mod controls;
mod invisible;
mod redact;

use std::borrow::Cow;
use std::sync::Arc;

use gcs_contract::{Error, Finding, Media, Part, Severity, StripReport};
use serde_json::{Map, Value};

pub(crate) use redact::KnownSecret;
pub use redact::REDACTION_MARKER;

/// The version of the sanitizer's rules. Every attestation carries it.
pub const SANITIZER_VERSION: &str = "1";

/// Removes control characters, terminal escapes and characters that a person would not see.
///
/// Joiners, variation selectors and direction marks stay where a script or an emoji needs them.
///
/// ```
/// let (text, report) = gcs_intermediary::sanitize_text("pay\u{200b}pal \u{1b}[31m👩‍🔬");
/// assert_eq!(text, "paypal 👩‍🔬");
/// assert_eq!((report.removed_zero_width_chars, report.removed_active_content), (1, 1));
/// ```
pub fn sanitize_text(text: &str) -> (String, StripReport) {
    let mut sanitizer = Sanitizer::default();
    (sanitizer.clean(text).into_owned(), sanitizer.report)
}

/// Spells out, as escapes, whatever a terminal would act on or a person would miss. Nothing is
/// dropped, so what somebody approves is what they saw.
pub fn reveal_text(text: &str) -> String {
    if sanitize_text(text).0 == text {
        return text.to_owned();
    }
    let spell = |character: char| match character {
        '\n' | '\t' => character.to_string(),
        _ if sanitize_text(character.encode_utf8(&mut [0; 4])).0.starts_with(character) => {
            character.to_string()
        }
        _ => character.escape_default().to_string(),
    };
    text.chars().map(spell).collect()
}

/// Cleans the parts of one result, and counts what it removes.
#[derive(Default)]
pub(crate) struct Sanitizer {
    secrets: Vec<Arc<KnownSecret>>,
    pub(crate) report: StripReport,
}

impl Sanitizer {
    pub(crate) fn redacting(secrets: Vec<Arc<KnownSecret>>) -> Self {
        Self { secrets, report: StripReport::default() }
    }

    pub(crate) fn clean<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        // Before stripping, which could eat a secret's first character and leave the rest; and
        // after it, which joins a secret that hidden characters had split.
        self.redact(&mut text);
        if is_plain(&text) {
            return text;
        }
        let mut stripped = false;
        for strip in [controls::strip, invisible::strip] {
            if let Some(cleaned) = strip(&text, &mut self.report) {
                (text, stripped) = (Cow::Owned(cleaned), true);
            }
        }
        if stripped {
            self.redact(&mut text);
        }
        text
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
        let mut again = Self::redacting(self.secrets.clone());
        parts.retain_mut(|part| {
            part.text.iter_mut().for_each(|text| again.string(text));
            part.uri.iter_mut().for_each(|uri| self.string(uri));
            self.value(&mut part.labels);
            let Some(index) = part.media else { return true };
            part.media = places.get(index).copied().flatten();
            part.media.is_some()
        });
    }

    pub(crate) fn holds_secret(&self, bytes: &[u8]) -> bool {
        self.secrets.iter().any(|secret| secret.occurs_in(bytes))
    }

    pub(crate) fn error(&mut self, error: Error) -> Error {
        let message = self.clean(error.message()).into_owned();
        error.with_message(message)
    }

    pub(crate) fn findings(&self) -> Vec<Finding> {
        let report = &self.report;
        [
            (report.redacted_secrets, "secret_echoed", Severity::Severe, "echoed secrets"),
            (
                report.removed_zero_width_chars,
                "hidden_characters",
                Severity::Warning,
                "hidden characters",
            ),
            (
                report.removed_active_content,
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
        })
        .collect()
    }
}

/// Printable ASCII, tabs and line feeds. Without an early exit, each chunk is checked in parallel.
fn is_plain(text: &str) -> bool {
    let plain = |byte: u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    text.as_bytes().chunks(64).all(|chunk| chunk.iter().fold(true, |all, &byte| all & plain(byte)))
}
