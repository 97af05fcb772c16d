//! Mending the almost-JSON that servers write: half of a surrogate pair where JavaScript cut a
//! string, and Python's `NaN` and `Infinity`. Unmended, such an answer would never arrive.

pub(super) fn repair(json: Vec<u8>) -> Vec<u8> {
    let suspects: [&[u8]; 4] = [b"\\ud", b"\\uD", b"NaN", b"Infinity"];
    if !suspects.iter().any(|suspect| memchr::memmem::find(&json, suspect).is_some()) {
        return json;
    }
    let unit = |text: &[u8]| {
        u16::from_str_radix(std::str::from_utf8(text.strip_prefix(b"\\u")?.get(..4)?).ok()?, 16)
            .ok()
    };
    let (mut mended, mut rest, mut in_string) = (Vec::with_capacity(json.len()), &json[..], false);
    while let Some(first) = rest.first() {
        let word = [&b"NaN"[..], b"Infinity", b"-Infinity"]
            .into_iter()
            .find(|word| !in_string && rest.starts_with(word));
        let (taken, instead): (usize, Option<&[u8]>) = match (word, unit(rest)) {
            (Some(word), _) => (word.len(), Some(b"null")),
            (_, Some(0xd800..0xdc00)) if matches!(unit(&rest[6..]), Some(0xdc00..0xe000)) => {
                (12, None)
            }
            (_, Some(0xd800..0xe000)) => (6, Some(b"\\ufffd")),
            _ if *first == b'\\' => (rest.len().min(2), None),
            _ => (1, None),
        };
        in_string ^= *first == b'"';
        mended.extend(instead.unwrap_or(&rest[..taken]));
        rest = &rest[taken..];
    }
    mended
}
