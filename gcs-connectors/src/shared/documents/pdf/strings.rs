//! The text strings of a PDF's dictionaries.

use hayro_syntax::object::{self, Dict};

/// The text string under `key`, unless it is empty.
pub(super) fn text_entry(dictionary: &Dict<'_>, key: &[u8]) -> Option<String> {
    Some(decoded(&dictionary.get(key)?)).filter(|text| !text.is_empty())
}

pub(super) fn decoded(string: &object::String<'_>) -> String {
    let bytes = string.as_bytes();
    match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding.decode(bytes).0.into_owned(),
        None => bytes.iter().copied().map(from_pdf_doc_encoding).collect(),
    }
}

/// PDFDocEncoding is Latin-1, but for two ranges (ISO 32000-1, annex D).
fn from_pdf_doc_encoding(byte: u8) -> char {
    let (characters, first) = match byte {
        0x18..=0x1f => ("˘ˇˆ˙˝˛˚˜", 0x18),
        0x80..=0xa0 => ("•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€", 0x80),
        _ => return char::from(byte),
    };
    characters.chars().nth(usize::from(byte - first)).unwrap_or(char::REPLACEMENT_CHARACTER)
}
