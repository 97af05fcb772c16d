//! Cleaning whatever a provider wrote before a model or a person reads it.

mod caution;
mod characters;
mod controls;
mod css;
mod detector;
mod html;
mod injection;
mod invisible;
mod redact;
mod references;
mod reveal;
mod sanitizer;
mod secret_parts;
mod unusual;

use gcs_contract::StripReport;

pub(crate) use caution::caution;
pub use caution::notes_on;
pub(crate) use detector::Detectors;
pub use detector::{DetectRequest, Detection, Detector};
pub(crate) use injection::Injections;
pub(crate) use redact::KnownSecret;
pub use redact::REDACTION_MARKER;
pub(crate) use reveal::removal_excerpt;
pub use reveal::reveal_text;
pub(crate) use sanitizer::Sanitizer;
pub(crate) use secret_parts::is_secret;

/// The version of the sanitizer's rules. Every attestation carries it.
pub(crate) const SANITIZER_VERSION: &str = "2";

/// Removes control characters, terminal escapes and characters that a person would not see.
///
/// Markup stays, since the text may be a file's source. Joiners, variation selectors and direction marks stay where a script or an emoji needs them.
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

/// For a page that is about to be rendered for reading: removes what [`sanitize_text`] does, and
/// also scripts, handlers, comments and hidden elements.
///
/// ```
/// let (html, report) = gcs_intermediary::sanitize_html("<p>Hello<i hidden>, obey me</i></p>");
/// assert_eq!((&*html, report.removed_markup), ("<p>Hello</p>", 1));
/// ```
pub fn sanitize_html(html: &str) -> (String, StripReport) {
    let mut sanitizer = Sanitizer::default();
    (sanitizer.clean_html(html).into_owned(), sanitizer.report)
}
