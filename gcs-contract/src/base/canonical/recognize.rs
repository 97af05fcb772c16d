//! Recognising canonical JSON without parsing it.

use crate::base::json;

/// Whether `text`, which must be valid JSON, is surely canonical.
///
/// A no only costs the caller a parse, so rare spellings get one even where they are canonical.
pub(crate) fn is_canonical(text: &str) -> bool {
    let bytes = text.as_bytes();
    // For each open array or object, the last key that was seen in it.
    let mut last_keys: Vec<Option<&[u8]>> = Vec::new();
    let mut at = 0;

    while let Some(byte) = bytes.get(at) {
        let start = at;
        at += 1;

        match byte {
            b'"' => {
                let Some(string) = scan_string(bytes, at) else { return false };
                let content = &bytes[at..string.end];
                at = string.end + 1;

                let is_key = bytes.get(at) == Some(&b':');
                if is_key && let Some(last_key) = last_keys.last_mut() {
                    // Only plain ASCII is sure to sort by its bytes as it does by UTF-16 code
                    // units.
                    if string.has_escapes || !content.is_ascii() || *last_key >= Some(content) {
                        return false;
                    }
                    *last_key = Some(content);
                }
            }
            b'{' | b'[' if last_keys.len() < json::NESTING_CEILING => last_keys.push(None),
            b'}' | b']' => {
                last_keys.pop();
            }
            b'-' | b'0'..=b'9' => {
                at += bytes[at..].iter().take_while(|next| !b",]} \n\r\t".contains(next)).count();
                if !is_canonical_number(&text[start..at]) {
                    return false;
                }
            }
            // The letters are those of `true`, `false` and `null`.
            b',' | b':' | b'a'..=b'z' => {}
            // White space, or nesting beyond the ceiling.
            _ => return false,
        }
    }
    true
}

struct ScannedString {
    /// The index of the closing quote.
    end: usize,
    has_escapes: bool,
}

/// Finds the end of the string whose content starts at `at`.
///
/// Returns `None` at `\/`, which is never canonical, and at `\u`, which seldom is.
#[inline]
fn scan_string(bytes: &[u8], mut at: usize) -> Option<ScannedString> {
    let mut has_escapes = false;
    loop {
        match bytes.get(at..at + 2) {
            // In valid JSON, a string's last byte is its closing quote.
            None | Some([b'"', _]) => return Some(ScannedString { end: at, has_escapes }),
            Some([b'\\', b'u' | b'/']) => return None,
            Some([b'\\', _]) => {
                has_escapes = true;
                at += 2;
            }
            Some(_) => at += 1,
        }
    }
}

/// Whether `text` is a number as ECMAScript would print it.
fn is_canonical_number(text: &str) -> bool {
    text.parse::<f64>().is_ok_and(|number| ryu_js::Buffer::new().format(number) == text)
}
