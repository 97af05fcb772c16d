//! Going through well-formed JSON as text, which takes no memory and keeps every digit.

use std::borrow::Cow;

use super::json::strings_in;

/// `text` without the white space between its tokens, if it is a JSON list or object.
pub fn compact_container(text: &str) -> Option<Cow<'_, str>> {
    let text = text.trim_ascii();
    if !text.starts_with(['[', '{']) {
        return None;
    }
    serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;

    let mut compact = String::new();
    let mut copied = 0;
    let mut gap_start = 0;
    for string in strings_in(text).chain(std::iter::once(text.len()..text.len())) {
        let gap = text[gap_start..string.start].bytes().enumerate();
        for (offset, _) in gap.filter(|(_, byte)| byte.is_ascii_whitespace()) {
            compact += &text[copied..gap_start + offset];
            copied = gap_start + offset + 1;
        }
        gap_start = string.end;
    }
    Some(if copied == 0 { text.into() } else { (compact + &text[copied..]).into() })
}

/// The items of a compact list, or the `"name":value` of each member of a compact object.
pub fn children(container: &str) -> impl Iterator<Item = &str> {
    let mut rest = container.get(1..container.len().saturating_sub(1)).unwrap_or_default();
    std::iter::from_fn(move || {
        let (child, after) = rest.split_at(end_of_child(rest));
        rest = after.get(1..).unwrap_or_default();
        (!child.is_empty()).then_some(child)
    })
}

/// The name, with its quotes, and the value of one of an object's [`children`].
pub fn split_member(member: &str) -> (&str, &str) {
    let name_end = strings_in(member).next().map_or(0, |name| name.end);
    (&member[..name_end], member.get(name_end + 1..).unwrap_or_default())
}

/// Where the first comma is that lies in no string, list or object.
fn end_of_child(text: &str) -> usize {
    let mut depth = 0_usize;
    let mut bytes = text.as_bytes().iter();

    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => super::json::skip_string(&mut bytes),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' if depth == 0 => return text.len() - bytes.len() - 1,
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn white_space_and_commas_in_strings_stay() {
        let text = " {\n \"a, \\\" b\": [1, {\"c\": 2}],\t\"d\" : 18446744073709551616 } ";
        let compact = compact_container(text).unwrap();
        let members: Vec<_> = children(&compact).map(split_member).collect();

        assert_eq!(
            members,
            [(r#""a, \" b""#, r#"[1,{"c":2}]"#), (r#""d""#, "18446744073709551616")]
        );
        assert_eq!(children("[]").count(), 0);
        assert_eq!(compact_container("[1,"), None);
    }
}
