//! Showing a person what cannot be seen.

use gcs_contract::StripReport;

use super::characters::strip_characters;

/// How many characters an excerpt has before the first removal, and in all.
const EXCERPT: (usize, usize) = (80, 400);

/// Spells out, as escapes, whatever a terminal would act on or a person would miss. Nothing is
/// dropped, so what somebody approves is what they saw.
pub fn reveal_text(text: &str) -> String {
    let unchanged = |text: &str| strip_characters(text, &mut StripReport::default()).is_none();
    if unchanged(text) {
        return text.to_owned();
    }
    let spell = |character: char| match character {
        '\n' | '\t' => character.to_string(),
        _ if unchanged(character.encode_utf8(&mut [0; 4])) => character.to_string(),
        _ => character.escape_default().to_string(),
    };
    text.chars().map(spell).collect()
}

/// `original`, revealed and on one line, around the place where `cleaned` first differs from it.
///
/// Tag characters, which models read as the letters that they mirror, are given as `⟦letters⟧`.
pub(crate) fn removal_excerpt(original: &str, cleaned: &str) -> String {
    let same = original.chars().zip(cleaned.chars()).take_while(|(a, b)| a == b).count();
    let mut rest = original.chars().skip(same.saturating_sub(EXCERPT.0));
    let (mut shown, mut is_hidden) = (String::from(if same > EXCERPT.0 { "…" } else { "" }), false);
    for character in rest.by_ref().take(EXCERPT.1) {
        let letter =
            u32::from(character).checked_sub(0xe0000).filter(|it| (0x20..0x7f).contains(it));
        if std::mem::replace(&mut is_hidden, letter.is_some()) != is_hidden {
            shown.push(if is_hidden { '⟦' } else { '⟧' });
        }
        shown.push(letter.and_then(char::from_u32).unwrap_or(character));
    }
    shown.extend(is_hidden.then_some('⟧').into_iter().chain(rest.next().map(|_| '…')));
    reveal_text(&shown).replace(['\n', '\r'], " ")
}
