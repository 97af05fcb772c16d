//! HTML's character references, behind which a page could hide what the sanitizer looks for.

use std::borrow::Cow;

/// The named references to characters that have a meaning in CSS.
const CSS_PUNCTUATION: [(&str, char); 27] = [
    ("NewLine", '\n'),
    ("QUOT", '"'),
    ("Tab", '\t'),
    ("apos", '\''),
    ("ast", '*'),
    ("bsol", '\\'),
    ("colon", ':'),
    ("comma", ','),
    ("excl", '!'),
    ("lbrace", '{'),
    ("lbrack", '['),
    ("lcub", '{'),
    ("lpar", '('),
    ("lsqb", '['),
    ("midast", '*'),
    ("num", '#'),
    ("percnt", '%'),
    ("period", '.'),
    ("plus", '+'),
    ("quot", '"'),
    ("rbrace", '}'),
    ("rbrack", ']'),
    ("rcub", '}'),
    ("rpar", ')'),
    ("rsqb", ']'),
    ("semi", ';'),
    ("sol", '/'),
];

pub(super) fn may_be_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{200b}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}'
            | '\u{feff}'
            | '\u{e0000}'..='\u{e01ef}'
    )
}

/// Replaces each reference to a character that is `wanted` by that character. Of the named
/// references, it knows those in [`CSS_PUNCTUATION`].
pub(super) fn resolve_references(text: &str, wanted: fn(char) -> bool) -> Cow<'_, str> {
    let mut resolved = String::new();
    let mut copied = 0;

    for (start, _) in text.match_indices('&') {
        let reference = &text[start + 1..];
        let found = numeric_reference(reference).or_else(|| named_reference(reference));
        let Some((character, rest)) = found.filter(|(character, _)| wanted(*character)) else {
            continue;
        };

        resolved.push_str(&text[copied..start]);
        resolved.push(character);
        copied = text.len() - rest.len();
    }

    if copied == 0 { text.into() } else { (resolved + &text[copied..]).into() }
}

/// Reads `#60;` or `#x3c;` from the start of `text`, and returns what follows too.
fn numeric_reference(text: &str) -> Option<(char, &str)> {
    let number = text.strip_prefix('#')?;
    let (digits, radix) = match number.strip_prefix(['x', 'X']) {
        Some(digits) => (digits, 16),
        None => (number, 10),
    };

    let rest = digits.trim_start_matches(|character: char| character.is_digit(radix));
    let code = u32::from_str_radix(&digits[..digits.len() - rest.len()], radix).ok()?;
    Some((char::from_u32(code)?, rest.strip_prefix(';').unwrap_or(rest)))
}

/// Reads a name such as `quot;` from the start of `text`, and returns what follows too.
fn named_reference(text: &str) -> Option<(char, &str)> {
    let rest = text.trim_start_matches(|character: char| character.is_ascii_alphanumeric());
    let name = &text[..text.len() - rest.len()];
    let (_, character) = CSS_PUNCTUATION.iter().find(|(known, _)| *known == name)?;

    match rest.strip_prefix(';') {
        Some(rest) => Some((*character, rest)),
        // Of these, only the quotation mark is old enough to do without its semicolon.
        None => (*character == '"' && !rest.starts_with('=')).then_some(('"', rest)),
    }
}
