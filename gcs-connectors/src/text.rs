//! Reading bytes as the text that somebody saved.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// A file's text, or `None` if its bytes are not text.
///
/// A byte-order mark decides. Without one it is UTF-16 if it looks so, UTF-8 if it is valid as
/// that, and otherwise Windows-1252, the usual legacy encoding.
pub fn decode_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    decode(bytes, None)
}

/// Like [`decode_text`], but a `charset` that the source named comes right after the mark.
pub(crate) fn decode<'a>(bytes: &'a [u8], charset: Option<&str>) -> Option<Cow<'a, str>> {
    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    let named = || Encoding::for_label_no_replacement(charset?.as_bytes());
    if let Some(encoding) = marked.or_else(named).or_else(|| unmarked_utf16(bytes)) {
        return Some(encoding.decode(bytes).0);
    }
    match std::str::from_utf8(bytes) {
        _ if bytes.contains(&0) => None,
        Ok(text) => Some(text.into()),
        Err(_) if bytes.iter().any(|byte| matches!(byte, 1..=8 | 14..=25 | 28..=31)) => None,
        Err(_) => Some(WINDOWS_1252.decode(bytes).0),
    }
}

/// Latin text in UTF-16 has a zero in every second byte.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let is_latin = |letter: usize| {
        let is_text = |byte: u8| byte >= b' ' || byte.is_ascii_whitespace();
        let mut pairs = bytes.chunks(2).take(32);
        bytes.len() >= 4
            && bytes.len().is_multiple_of(2)
            && pairs.all(|pair| is_text(pair[letter]) && pair[1 - letter] == 0)
    };
    [(0, UTF_16LE), (1, UTF_16BE)]
        .into_iter()
        .find(|(letter, _)| is_latin(*letter))
        .map(|(_, encoding)| encoding)
}

/// Names the line without quoting it, in case somebody pasted a secret there.
#[cfg(any(feature = "config", feature = "process", feature = "wasm"))]
pub(crate) fn syntax_error(
    text: &str,
    span: Option<std::ops::Range<usize>>,
    message: &str,
) -> gcs_contract::Error {
    match span.and_then(|span| text.get(..span.start)) {
        Some(before) => gcs_contract::Error::invalid(format!(
            "line {}: {}",
            before.matches('\n').count() + 1,
            message.trim()
        )),
        None => gcs_contract::Error::invalid(message.trim()),
    }
}
