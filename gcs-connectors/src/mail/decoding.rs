//! From a part's bytes to its text, however sloppily it was encoded.

use std::borrow::Cow;

use encoding_rs::{Encoding, ISO_2022_JP, UTF_8};
use mail_parser::decoders::{
    base64::base64_decode, charsets::map::charset_decoder, html::html_to_text,
};
use mail_parser::{HeaderName, Message, MessagePart, MimeHeaders};

use crate::shared::text::{Extent, encoding_of};

pub(super) const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// A part's content, out of its transfer encoding.
pub(super) fn bytes_of<'a>(message: &'a Message<'_>, part: &MessagePart<'_>) -> Cow<'a, [u8]> {
    let slice = |start: u32, end: u32| {
        message.raw_message.get(start as usize..end as usize).unwrap_or_default()
    };
    let raw = slice(part.offset_body, part.offset_end);
    let header = part.headers.iter().find(|it| it.name == HeaderName::ContentTransferEncoding);
    match header.map(|it| slice(it.offset_start, it.offset_end).trim_ascii().to_ascii_lowercase()) {
        Some(name) if name.starts_with(b"base64") => from_base64(raw).into(),
        Some(name) if name.starts_with(b"quoted-printable") => from_quoted_printable(raw).into(),
        _ => raw.into(),
    }
}

/// What follows it, such as a mailing list's footer, stays as it is.
pub(super) fn from_base64(raw: &[u8]) -> Vec<u8> {
    let is_encoded = |line: &&[u8]| {
        line.trim_ascii().iter().all(|it| it.is_ascii_alphanumeric() || b"+/=".contains(it))
    };
    let (encoded, rest) = raw.split_at(
        raw.split_inclusive(|it| *it == b'\n').take_while(is_encoded).map(<[u8]>::len).sum(),
    );
    let mut decoded = base64_decode(&[encoded, b"=="].concat()).unwrap_or_else(|| encoded.into());
    decoded.extend((!rest.is_empty()).then_some(b'\n').iter().chain(rest));
    decoded
}

/// An `=` that escapes nothing stays as it is.
pub(super) fn from_quoted_printable(mut raw: &[u8]) -> Vec<u8> {
    let mut decoded = Vec::with_capacity(raw.len());
    while let Some(at) = memchr::memchr(b'=', raw) {
        decoded.extend(&raw[..at]);
        raw = &raw[at + 1..];
        let digit = |at: usize| char::from(*raw.get(at)?).to_digit(16);
        let blank = raw.iter().take_while(|it| b" \t\r".contains(it)).count();
        match digit(0).zip(digit(1)) {
            Some((high, low)) => {
                decoded.push((high * 16 + low) as u8);
                raw = &raw[2..];
            }
            None if raw.get(blank).is_none_or(|it| *it == b'\n') => {
                raw = raw.get(blank + 1..).unwrap_or_default()
            }
            None => decoded.push(b'='),
        }
    }
    decoded.extend(raw);
    decoded
}

/// The text of a part, or `None` if the part is not text.
pub(super) fn text_of<'a>(
    message: &'a Message<'_>,
    part: &MessagePart<'_>,
) -> Option<Cow<'a, str>> {
    let bytes = part.is_text().then(|| bytes_of(message, part))?;
    let parameter = |name: &str| {
        let value = part.content_type().and_then(|content_type| content_type.attribute(name));
        value.unwrap_or_default().to_ascii_lowercase()
    };

    let text = decode_labelled(&parameter("charset"), bytes);

    // In this format, a space at a line's end only says that the line goes on.
    if parameter("delsp") == "yes" {
        return Some(text.replace(" \r\n", "").replace(" \n", "").into());
    }
    Some(text)
}

/// The text of `bytes`, whose charset has this `label`, in lower case.
pub(super) fn decode_labelled<'a>(label: &str, bytes: Cow<'a, [u8]>) -> Cow<'a, str> {
    // Only mail still uses UTF-7, so only the mail library has a decoder for it.
    if label.ends_with("utf-7")
        && let Some(decode) = charset_decoder(b"utf-7")
    {
        return decode(&bytes).into();
    }

    let encoding = encoding_of(&bytes, declared_encoding(label, &bytes), Extent::Whole);
    match bytes {
        Cow::Borrowed(bytes) => encoding.decode(bytes).0,
        Cow::Owned(bytes) => encoding.decode(&bytes).0.into_owned().into(),
    }
}

/// The encoding that a part's `charset` names, unless its bytes show the label to be false. Mail
/// programs put their own default on text that they pass on unread.
fn declared_encoding(label: &str, bytes: &[u8]) -> Option<&'static Encoding> {
    // Windows names some encodings by their code pages, which the web's list of labels lacks.
    let standard = match label {
        "cp932" => "shift_jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        "cp874" => "windows-874",
        _ => label,
    };
    let encoding = Encoding::for_label_no_replacement(standard.as_bytes())?;

    let is_true = if encoding == UTF_8 {
        // Only the first character beyond ASCII counts, so damage further on costs only itself.
        Encoding::utf8_valid_up_to(bytes) > Encoding::ascii_valid_up_to(bytes)
    } else if encoding == ISO_2022_JP {
        bytes.is_ascii()
    } else {
        // The detector reads real ASCII just as well.
        !label.contains("ascii")
    };
    is_true.then_some(encoding)
}

/// The words of a page, quickly, for a search.
pub(super) fn words_in(html: &str) -> String {
    const INLINE: [&str; 9] = ["a", "b", "em", "font", "i", "span", "strong", "u", "wbr"];
    let mut pieces = html.split('<');
    let mut words = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_tag = piece.starts_with(|it: char| it.is_ascii_alphabetic() || "/!?".contains(it));
        let (tag, rest) = piece.split_once('>').filter(|_| is_tag).unwrap_or(("", piece));
        let name = tag.split_ascii_whitespace().next().unwrap_or_default();
        if !INLINE.iter().any(|it| it.eq_ignore_ascii_case(name.trim_matches('/'))) {
            words.push(' ');
        }
        if !["script", "style"].iter().any(|it| it.eq_ignore_ascii_case(name)) {
            words.push_str(rest);
        }
    }
    if words.contains('&') { html_to_text(&words) } else { words }
}
