//! Recognising canonical JSON without parsing it.

use crate::base::json;

/// Whether `text`, which is valid JSON, is surely canonical. Rare spellings get a no.
pub(crate) fn is_canonical(text: &str) -> bool {
    // For each open array or object, its last key.
    let (bytes, mut open, mut at) = (text.as_bytes(), Vec::<Option<&[u8]>>::new(), 0);
    while let Some(byte) = bytes.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'"' => {
                let mut is_plain = true;
                loop {
                    match bytes.get(at..at + 2).unwrap_or(b"\" ") {
                        [b'"', _] => break,
                        [b'\\', b'u' | b'/'] => return false,
                        [b'\\', _] => (at, is_plain) = (at + 2, false),
                        _ => at += 1,
                    }
                }
                let key = &bytes[start + 1..at];
                at += 1;
                if let (Some(b':'), Some(last)) = (bytes.get(at), open.last_mut())
                    && !(is_plain && key.is_ascii() && last.replace(key) < Some(key))
                {
                    return false;
                }
            }
            b'{' | b'[' if open.len() < json::NESTING_CEILING => open.push(None),
            b'}' | b']' => drop(open.pop()),
            b'-' | b'0'..=b'9' => {
                at += bytes[at..].iter().take_while(|it| !b",]} \n\r\t".contains(it)).count();
                let number = &text[start..at];
                if !number.parse::<f64>().is_ok_and(|it| ryu_js::Buffer::new().format(it) == number)
                {
                    return false;
                }
            }
            b',' | b':' | b'a'..=b'z' => {}
            _ => return false,
        }
    }
    true
}
