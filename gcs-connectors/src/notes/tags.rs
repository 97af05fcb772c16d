//! The tags in a note's text, by Obsidian's rules.

use std::ops::Range;

/// The tags in one stretch of plain text. It is read as it was written, since `\#a` and `&#35;a`
/// are no tags.
pub(super) fn within(source: &str, range: Range<usize>) -> impl Iterator<Item = String> {
    let text = source.get(range.clone()).unwrap_or_default();

    text.match_indices('#').filter_map(move |(at, _)| {
        // Marks of emphasis may stand between a tag and the space before it.
        let before = source[..range.start + at].trim_end_matches(['*', '_', '~', '=', '%']);
        let starts_word = before
            .chars()
            .next_back()
            .is_none_or(|last| last.is_whitespace() || ">|".contains(last));

        let name = text[at + 1..].split(|character| !is_of_name(character)).next()?;
        let is_number = name.chars().all(|character| character.is_ascii_digit());
        (starts_word && !is_number).then(|| name.into())
    })
}

/// Letters of any script and emoji are, but no punctuation other than these three marks.
fn is_of_name(character: char) -> bool {
    match character {
        '_' | '-' | '/' => true,
        // This joins emoji into one.
        '\u{200d}' => true,
        '\u{2000}'..='\u{206f}' | '\u{2e00}'..='\u{2e7f}' => false,
        _ if character.is_ascii() => character.is_ascii_alphanumeric(),
        _ => !character.is_whitespace() && !"«»，。！？、：；（）「」".contains(character),
    }
}
