//! Reporting a mistake in a TOML file.

use std::ops::Range;

use gcs_contract::Error;

/// The error for a mistake at `span` of `text`.
///
/// It names the line without quoting it, in case somebody pasted a secret there.
pub(crate) fn syntax_error(text: &str, span: Option<Range<usize>>, message: &str) -> Error {
    let message = message.trim();
    let Some(before) = span.and_then(|span| text.get(..span.start)) else {
        return Error::invalid(message);
    };

    let line = before.matches('\n').count() + 1;
    Error::invalid(format!("line {line}: {message}"))
}
