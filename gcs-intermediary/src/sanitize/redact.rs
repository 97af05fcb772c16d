//! Finding a secret that a provider echoed, in the spellings that servers commonly give it.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use memchr::memmem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::zeroize::Zeroizing;
use std::sync::Arc;

/// What stands in a result where a secret was. A mutation whose arguments contain it is refused.
pub const REDACTION_MARKER: &str = "[GCS:REDACTED-SECRET]";

/// An encoded form that is shorter than this would match innocent text.
const MIN_ENCODED_BYTES: usize = 8;

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The spellings of one secret, the secret itself first. They are wiped when dropped.
pub(crate) struct KnownSecret(Zeroizing<Vec<String>>);

impl KnownSecret {
    pub(crate) fn new(secret: &str) -> Self {
        let mut spellings = Zeroizing::new(vec![secret.to_owned()]);
        // Of `Bearer token` or `user:password`, a server may echo only the part that matters.
        let parts = secret.split([' ', ':']).filter(|part| part.len() < secret.len());
        for text in std::iter::once(secret).chain(parts) {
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
        self.0.iter().any(|spelling| memmem::find(bytes, spelling.as_bytes()).is_some())
    }
}

fn spellings_of(text: &str) -> Vec<String> {
    let in_json = text.replace('\\', "\\\\").replace('"', "\\\"");
    let in_url = utf8_percent_encode(text, UNRESERVED).to_string();
    let mut spellings = vec![
        text.to_owned(),
        text.to_lowercase(),
        text.to_uppercase(),
        in_json.replace('/', "\\/"),
        in_json,
        in_url.replace("%2F", "/"),
        in_url.replace("%2F", "%2f").replace("%2B", "%2b").replace("%3D", "%3d"),
        in_url,
        url::form_urlencoded::byte_serialize(text.as_bytes()).collect(),
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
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

/// The text with a marker for each secret, and how many there were; `None` if there were none.
pub(super) fn redact(text: &str, secrets: &[Arc<KnownSecret>]) -> Option<(String, u64)> {
    let mut found = Vec::new();
    for spelling in secrets.iter().flat_map(|secret| secret.0.iter()) {
        if spelling.len() <= text.len() && text.contains(spelling.as_str()) {
            found.extend(
                text.match_indices(spelling.as_str()).map(|(at, hit)| (at, at + hit.len())),
            );
        }
    }
    if found.is_empty() {
        return None;
    }
    found.sort_unstable();
    let (mut redacted, mut copied, mut count) = (String::new(), 0, 0);
    for (start, end) in found {
        if start >= copied {
            redacted.push_str(&text[copied..start]);
            redacted.push_str(REDACTION_MARKER);
            count += 1;
        }
        copied = copied.max(end);
    }
    Some((redacted + &text[copied..], count))
}
