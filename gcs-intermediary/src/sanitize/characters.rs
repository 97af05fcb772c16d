//! Removing the characters that a person would not see.

use gcs_contract::StripReport;

use super::unusual::unusual;
use super::{controls, invisible};

pub(super) fn strip_characters(text: &str, report: &mut StripReport) -> Option<String> {
    unusual(text).next()?;
    let visible = controls::strip(text, report);
    invisible::strip(visible.as_deref().unwrap_or(text), report).or(visible)
}
