//! Reading bytes as text, where their source does not promise an encoding.
//!
//! This is for data: mail, a person's documents, web pages and what a provider answers. Settings
//! and descriptions are read by [`gcs_intermediary::files::decode_text`], which never guesses.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// How much the detector is shown after the first byte that is not ASCII.
const SAMPLE_BYTES: usize = 64 * 1024;

/// With fewer bytes beyond ASCII than this, a text is expected to be in Windows-1252.
const ENOUGH_TO_TELL: usize = 12;

/// How much of a text some bytes are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// All of it.
    Whole,
    /// Its start, which may end within a character.
    Start,
}

/// The encoding of a text: what its byte-order mark says, else what its source `declared`, else the
/// detector's guess.
pub(crate) fn encoding_of(
    bytes: &[u8],
    declared: Option<&'static Encoding>,
    extent: Extent,
) -> &'static Encoding {
    if let Some((marked, _)) = Encoding::for_bom(bytes) {
        return marked;
    }

    // Programs often label UTF-8 with their old default.
    let is_utf8 = is_mostly_utf8(bytes);
    match declared {
        Some(declared) if !(is_utf8 && declared.is_single_byte()) => return declared,
        _ if is_utf8 => return UTF_8,
        // Only the escapes of ISO-2022-JP could make it anything else.
        _ if bytes.is_ascii() && !bytes.contains(&0x1b) => return UTF_8,
        _ => {}
    }

    let sample = &bytes[..bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(sample, extent == Extent::Whole && sample.len() == bytes.len());

    // The detector takes a country's domain as a hint. A few accents fit many encodings, and
    // without one "Liège" reads as Czech.
    let is_scant = sample.iter().filter(|byte| !byte.is_ascii()).count() < ENOUGH_TO_TELL;
    detector.guess(is_scant.then_some(b"fr"), Utf8Detection::Allow)
}

/// Whether `bytes` go beyond ASCII and are UTF-8, but perhaps for some damage. The detector rules
/// UTF-8 out at the first bad byte, which would garble all of a log that was cut in mid-character.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    if str::from_utf8(bytes).is_ok() {
        return !bytes.is_ascii();
    }

    let mut good_characters = 0;
    let mut bad_bytes = 0;
    for chunk in bytes.utf8_chunks() {
        good_characters += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
        bad_bytes += chunk.invalid().len();
    }
    good_characters >= 2 * bad_bytes
}

/// The text of `bytes` in the encoding that [`encoding_of`] finds, or `None` if no encoding was
/// declared and they are [binary](is_binary).
pub(crate) fn decode<'a>(
    bytes: &'a [u8],
    declared: Option<&'static Encoding>,
) -> Option<Cow<'a, str>> {
    if declared.is_none() && is_binary(bytes) {
        return None;
    }
    Some(encoding_of(bytes, declared, Extent::Whole).decode(bytes).0)
}

/// The bytes of `text`, without a byte-order mark. `None` if `encoding` lacks one of its characters.
pub(crate) fn encode(text: &str, encoding: &'static Encoding) -> Option<Vec<u8>> {
    // The library writes only what browsers write.
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let bytes_of = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Some(text.encode_utf16().flat_map(bytes_of).collect());
    }

    let (bytes, _, is_lossy) = encoding.encode(text);
    (!is_lossy).then(|| bytes.into())
}

/// Whether a file, or its start, is no text in any encoding.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    if Encoding::for_bom(bytes).is_some() {
        return false;
    }

    // Any bytes are valid in a legacy encoding, so there only control characters give a binary
    // away.
    let is_legacy = str::from_utf8(bytes).is_err_and(|error| error.error_len().is_some());
    let is_control = |byte: &u8| matches!(byte, 1..=8 | 14..=25 | 28..=31);
    bytes.contains(&0) || (is_legacy && bytes.iter().any(is_control))
}

/// The encoding that the first `charset=` in a page's, a message's or a card's own bytes names.
pub(crate) fn charset_within(bytes: &[u8]) -> Option<&'static Encoding> {
    const KEY: &[u8] = b"charset=";

    let start = bytes.windows(KEY.len()).position(|window| window.eq_ignore_ascii_case(KEY))?;
    let mut words = bytes[start + KEY.len()..].split(|byte| b"\"' >;:/\r\n".contains(byte));
    let label = words.find(|word| !word.is_empty())?;

    // A label that could be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label_no_replacement(label).filter(|encoding| encoding.is_ascii_compatible())
}

/// The encoding that an XML declaration, or a comment in a program's first two lines, names.
pub(crate) fn coding_within(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(400)]);
    let mut lines =
        head.lines().take(2).filter(|line| line.starts_with('#') || line.starts_with("<?xml"));
    let (_, rest) =
        lines.find_map(|line| line.split_once("coding=").or(line.split_once("coding:")))?;

    let label = rest.split(['"', '\'', ' ', ';', '?']).find(|word| !word.is_empty())?;
    let label = label.replace("latin-", "latin");
    Encoding::for_label_no_replacement(label.as_bytes())
        .filter(|encoding| encoding.is_ascii_compatible())
}

/// The encoding that the `charset` parameter of a media type names.
pub(crate) fn charset_of(media_type: &str) -> Option<&'static Encoding> {
    let mut parameters = media_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Encoding::for_label_no_replacement(label.trim().trim_matches('"').as_bytes())
}

/// A media type without its parameters, in lower case.
pub(crate) fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// The text with `\n` for every kind of line end.
pub(crate) fn with_line_feeds(text: Cow<'_, str>) -> Cow<'_, str> {
    if !text.contains('\r') {
        return text;
    }
    text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n").into()
}
