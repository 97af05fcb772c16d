//! The response headers that are part of an answer, and not of its transport.

use std::collections::BTreeMap;

use http::HeaderMap;

/// Where more is, how much there is, and which version this is.
pub(super) const USUAL: [&str; 17] = [
    "content-location",
    "content-range",
    "deprecation",
    "etag",
    "last-modified",
    "link",
    "location",
    "operation-location",
    "sunset",
    "x-ms-continuation",
    "x-next-cursor",
    "x-next-page",
    "x-page",
    "x-per-page",
    "x-total",
    "x-total-count",
    "x-total-pages",
];
/// A header with one of these in its name may let its holder in, whatever a description declares.
const OF_CREDENTIALS: [&str; 8] =
    ["api-key", "apikey", "auth", "cookie", "jwt", "secret", "session", "token"];
/// But with one of these, a token is a cursor.
const OF_CURSORS: [&str; 4] = ["continuation", "cursor", "next", "page"];
/// These only say how the body travelled.
const OF_TRANSPORT: [&str; 4] = ["content-encoding", "content-length", "content-type", "date"];
const MAX_VALUE_BYTES: usize = 8192;

pub(super) fn among(headers: &HeaderMap, declared: &[String]) -> BTreeMap<String, String> {
    let mut kept = BTreeMap::new();

    for name in headers.keys() {
        let is_declared =
            || declared.iter().any(|declared| declared.eq_ignore_ascii_case(name.as_str()));
        let is_shown =
            USUAL.contains(&name.as_str()) || (is_declared() && may_be_shown(name.as_str()));
        if !is_shown {
            continue;
        }

        let values =
            headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        let value = Vec::from_iter(values).join(", ");
        let value = if value.len() > MAX_VALUE_BYTES { "[too long to show]".into() } else { value };
        kept.insert(name.as_str().to_owned(), value);
    }
    kept
}

fn may_be_shown(name: &str) -> bool {
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    !OF_TRANSPORT.contains(&name) && (!has(&OF_CREDENTIALS) || has(&OF_CURSORS))
}
