//! Finding a secret that a provider echoed, in the spellings that servers commonly give it.

use std::ops::Range;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use memchr::memmem;
use secrecy::zeroize::Zeroizing;

/// What stands in a result where a secret was. A mutation whose arguments contain it is refused.
pub const REDACTION_MARKER: &str = "[GCS:REDACTED-SECRET]";

/// An encoded form that is shorter than this would match innocent text.
const MIN_ENCODED_BYTES: usize = 8;

/// The spellings of one secret, the secret itself first. They are wiped when dropped.
pub(crate) struct KnownSecret(Zeroizing<Vec<String>>);

impl KnownSecret {
    pub(crate) fn new(secret: &str) -> Self {
        let mut spellings = Zeroizing::new(vec![secret.to_owned()]);
        for text in std::iter::once(secret).chain(super::secret_parts::parts_of(secret)) {
            if !spellings.iter().any(|known| known == text) {
                spellings.push(text.to_owned());
            }
            for spelling in Zeroizing::new(spellings_of(text)).iter() {
                if text.len() >= MIN_ENCODED_BYTES.min(secret.len())
                    && spelling.len() >= MIN_ENCODED_BYTES
                    && !spellings.contains(spelling)
                {
                    spellings.push(spelling.clone());
                }
            }
        }
        Self(spellings)
    }

    pub(crate) fn is(&self, secret: &str) -> bool {
        self.0.first().is_some_and(|known| known == secret)
    }

    pub(super) fn occurs_in(&self, bytes: &[u8]) -> bool {
        let in_utf16 = |spelling: &String| {
            let wide: Zeroizing<Vec<_>> =
                Zeroizing::new(spelling.encode_utf16().flat_map(u16::to_le_bytes).collect());
            // Without its last zero, Latin text reads the same in both byte orders.
            memmem::find(bytes, wide.strip_suffix(&[0]).unwrap_or(&wide)).is_some()
        };
        self.0.iter().any(|spelling| {
            memmem::find(bytes, spelling.as_bytes()).is_some()
                || find(bytes, spelling).next().is_some()
                || in_utf16(spelling)
        })
    }
}

fn spellings_of(text: &str) -> Vec<String> {
    let mut spellings = vec![
        text.to_owned(),
        text.to_lowercase(),
        text.to_uppercase(),
        hex::encode(text),
        hex::encode_upper(text),
    ];
    // Inside longer Base64 text the secret falls on one of three alignments, and the characters
    // at its two ends depend on its neighbours.
    for offset in 0..3_usize {
        let shifted = Zeroizing::new([&[0; 2][..offset], text.as_bytes()].concat());
        let certain = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
        for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            let encoded = Zeroizing::new(engine.encode(&*shifted));
            spellings.extend(encoded.get(certain.clone()).map(str::to_owned));
        }
    }
    spellings
}

/// Where `spelling` stands in `text`. Encoders leave letters and digits alone, and each other
/// character may have been escaped in any way, so the search starts from the first letters.
fn find<'a>(text: &'a [u8], spelling: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_sign = |it: char| !it.is_ascii_alphanumeric();
    let lead =
        spelling.find(|it| !is_sign(it)).filter(|lead| spelling.len() - lead >= MIN_ENCODED_BYTES);
    let (signs, rest) = spelling.split_at(lead.unwrap_or(0));
    let (anchor, rest) = rest.split_at(lead.and(rest.find(is_sign)).unwrap_or(rest.len()));
    let searched = if text.len() >= anchor.len() && !anchor.is_empty() { text } else { &[] };
    let starts = (!searched.is_empty()).then(|| memmem::find_iter(searched, anchor));
    starts.into_iter().flatten().filter_map(move |at| {
        let end = rest.chars().try_fold(at + anchor.len(), |end, character| {
            Some(end + spelled_length(&text[end..], character)?)
        })?;
        let start = if text[..at].ends_with(signs.as_bytes()) { at - signs.len() } else { at };
        Some(start..end)
    })
}

/// How many bytes at the start of `text` spell `character`, plainly or as an escape.
fn spelled_length(text: &[u8], character: char) -> Option<usize> {
    let mut buffer = [0; 4];
    let plain = character.encode_utf8(&mut buffer).as_bytes();
    let as_is = text.starts_with(plain).then_some(plain.len());
    if character.is_ascii_alphanumeric()
        || !matches!(text.first(), Some(b'%' | b'\\' | b'&' | b'+'))
    {
        return as_is;
    }
    let code = u32::from(character);
    let each = |form: fn(&u8) -> String| plain.iter().map(form).collect::<String>();
    let named = match character {
        '&' => "&amp;",
        '<' => "&lt;",
        '>' => "&gt;",
        '"' => "&quot;",
        '\'' => "&apos;",
        '/' => "&sol;",
        '+' => "&plus;",
        '=' => "&equals;",
        ' ' => "+",
        '\n' => "\\n",
        '\r' => "\\r",
        '\t' => "\\t",
        _ => "",
    };
    let escapes = [
        each(|byte| format!("%25{byte:02x}")),
        each(|byte| format!("%{byte:02x}")),
        each(|byte| format!("\\x{byte:02x}")),
        character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        format!("\\{character}"),
        format!("&#{code};"),
        format!("&#0{code};"),
        format!("&#x{code:x};"),
        named.to_owned(),
    ];
    let fits = |escape: &&String| {
        !escape.is_empty()
            && text.get(..escape.len()).is_some_and(|it| it.eq_ignore_ascii_case(escape.as_bytes()))
    };
    escapes.iter().find(fits).map(String::len).or(as_is)
}

/// The text with a marker for each secret, and how many there were; `None` if there were none.
pub(super) fn redact(text: &str, secrets: &[Arc<KnownSecret>]) -> Option<(String, u64)> {
    let mut found = Vec::new();
    for spelling in secrets.iter().flat_map(|secret| secret.0.iter()) {
        if spelling.len() <= text.len() {
            // A secret may itself hold what looks like an escape.
            found.extend(text.match_indices(&**spelling).map(|(at, hit)| at..at + hit.len()));
            if !spelling.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                found.extend(find(text.as_bytes(), spelling));
            }
        }
    }
    if found.is_empty() {
        return None;
    }
    found.sort_unstable_by_key(|hit| hit.start);
    let (mut redacted, mut copied, mut count) = (String::new(), 0, 0);
    for Range { start, end } in found {
        if start >= copied {
            redacted.push_str(&text[copied..start]);
            redacted.push_str(REDACTION_MARKER);
            count += 1;
        }
        copied = copied.max(end);
    }
    Some((redacted + &text[copied..], count))
}
