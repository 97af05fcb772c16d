//! Reading bytes as the text that somebody saved.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// A file's text, or `None` if its bytes are not text.
///
/// A byte-order mark decides. Without one it is UTF-16 if it looks so, UTF-8 if it is valid as
/// that, and otherwise the likeliest legacy encoding.
pub fn decode_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    decode(bytes, None)
}

/// Like [`decode_text`], but a `charset` that the source named comes right after the mark.
pub(crate) fn decode<'a>(bytes: &'a [u8], charset: Option<&str>) -> Option<Cow<'a, str>> {
    Some(encoding_of(bytes, charset, true)?.decode(bytes).0)
}

/// Unless they are the `whole` text, `bytes` may end within a character.
pub(crate) fn encoding_of(
    bytes: &[u8],
    charset: Option<&str>,
    whole: bool,
) -> Option<&'static Encoding> {
    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    let named = || Encoding::for_label_no_replacement(charset?.as_bytes());
    if let Some(encoding) = marked.or_else(named).or_else(|| unmarked_utf16(bytes)) {
        return Some(encoding);
    }
    match std::str::from_utf8(bytes) {
        _ if bytes.contains(&0) => None,
        Ok(_) => Some(UTF_8),
        Err(error) if !whole && error.error_len().is_none() => Some(UTF_8),
        Err(_) if bytes.iter().any(|byte| matches!(byte, 1..=8 | 14..=25 | 28..=31)) => None,
        Err(_) if is_mostly_utf8(bytes) => Some(UTF_8),
        Err(_) => Some(legacy_encoding(bytes)),
    }
}

/// A damaged character or two do not make it another encoding.
pub(crate) fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let count = |(good, bad), chunk: std::str::Utf8Chunk<'_>| {
        (
            good + chunk.valid().chars().filter(|it| !it.is_ascii()).count(),
            bad + chunk.invalid().len(),
        )
    };
    let (good, bad) = bytes.utf8_chunks().fold((0, 0), count);
    good >= 2 * bad
}

/// A few accents tell too little, and are taken for Windows-1252, the usual one.
pub(crate) fn legacy_encoding(bytes: &[u8]) -> &'static Encoding {
    let start = bytes.iter().position(|byte| !byte.is_ascii()).unwrap_or(0).saturating_sub(64);
    let sample = &bytes[start..bytes.len().min(start + 65_536)];
    let has_run = sample.windows(4).any(|run| run.iter().all(|byte| !byte.is_ascii()));
    if !has_run && sample.iter().filter(|byte| !byte.is_ascii()).count() < 12 {
        return WINDOWS_1252;
    }
    let mut detector = chardetng::EncodingDetector::new();
    detector.feed(sample, false);
    detector.guess(None, false)
}

/// A media type without its parameters, in lower case.
#[cfg(any(feature = "api", feature = "html"))]
pub(crate) fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// The `charset` of a media type.
#[cfg(any(feature = "api", feature = "html"))]
pub(crate) fn charset_in(media_type: &str) -> Option<&str> {
    media_type.split(';').find_map(|part| {
        let (name, value) = part.split_once('=')?;
        name.trim().eq_ignore_ascii_case("charset").then(|| value.trim().trim_matches('"'))
    })
}

/// The text with `\n` for every kind of line end.
#[cfg(any(feature = "html", feature = "local"))]
pub(crate) fn with_line_feeds(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text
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
#[cfg(any(feature = "bridge", feature = "process", feature = "wasm"))]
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
