//! Reporting a mistake in a TOML file.

use std::ops::Range;

use gcs_contract::Error;

/// The error for a mistake at `span` of `text`.
///
/// It names the line without quoting it, in case somebody pasted a secret there.
pub(crate) fn syntax_error(text: &str, span: Option<Range<usize>>, message: &str) -> Error {
    let message = without_value(message.trim());
    let Some(before) = span.and_then(|span| text.get(..span.start)) else {
        return Error::invalid(message);
    };

    let line = before.matches('\n').count() + 1;
    Error::invalid(format!("line {line}: {message}"))
}

/// The parser quotes a text that does not fit, and people paste a secret where its place belongs.
pub(crate) fn without_value(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else { return message.into() };

    if found.starts_with("unknown variant") && expected.contains("`env`") {
        return "this takes the place of a secret, such as { env = \"NAME\" }, and never the secret itself".into();
    }
    if found.starts_with("invalid type: string") {
        return format!("a string does not fit here, expected {expected}");
    }
    message.into()
}
