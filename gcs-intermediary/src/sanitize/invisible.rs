//! Characters that take no space. Each stays only where a script or an emoji needs it.

use gcs_contract::StripReport;

const BLACK_FLAG: char = '\u{1f3f4}';
const CANCEL_TAG: char = '\u{e007f}';
const NON_JOINER: char = '\u{200c}';
const JOINER: char = '\u{200d}';
const EMOJI_STYLE: char = '\u{fe0f}';

/// The text without them, or `None` if nothing had to go.
pub(super) fn strip(text: &str, report: &mut StripReport) -> Option<String> {
    let has_any =
        |text| super::unusual::unusual(text).any(|(_, character)| is_invisible(character));
    if !has_any(text) {
        return None;
    }
    let mut cleaned = String::with_capacity(text.len());
    let mut removed = 0;
    for line in text.split_inclusive('\n') {
        match has_any(line) {
            true => removed += strip_line(line, &mut cleaned),
            false => cleaned.push_str(line),
        }
    }
    report.removed_zero_width_chars += removed;
    (removed > 0).then_some(cleaned)
}

fn strip_line(line: &str, cleaned: &mut String) -> u64 {
    let right_to_left = line.chars().any(is_right_to_left);
    // For each open embedding or override, whether it was kept; its end then goes the same way.
    let mut embeddings = Vec::new();
    let mut flag_end = 0;
    let mut removed = 0;
    for (at, character) in line.char_indices() {
        let rest = &line[at + character.len_utf8()..];
        if character == BLACK_FLAG {
            flag_end = line.len() - rest.len() + flag_length(rest);
        }
        if !is_invisible(character) {
            cleaned.push(character);
            continue;
        }
        let before = cleaned.chars().next_back().unwrap_or(' ');
        let after = rest.chars().next().unwrap_or(' ');
        let needed = match character {
            '\u{202a}' | '\u{202b}' | '\u{202d}' | '\u{202e}' => {
                let kept = right_to_left && character < '\u{202d}';
                embeddings.push(kept);
                kept
            }
            '\u{202c}' => embeddings.pop().unwrap_or(false),
            '\u{200e}' | '\u{200f}' | '\u{61c}' => right_to_left && !is_direction_mark(before),
            '\u{2066}'..='\u{2069}' => right_to_left,
            '\u{e0020}'..=CANCEL_TAG => at < flag_end,
            _ => belongs_between(before, character, after),
        };
        if needed {
            cleaned.push(character);
        } else {
            removed += 1;
        }
    }
    removed
}

fn belongs_between(before: char, character: char, after: char) -> bool {
    if character == JOINER && (is_emoji(before) || before == EMOJI_STYLE) && is_emoji(after) {
        return true;
    }
    // A run of them can spell out a hidden message, and no script needs one.
    if is_invisible(before) {
        return false;
    }
    match character {
        NON_JOINER | JOINER => is_joining_script(before) || is_joining_script(after),
        '\u{200b}' => is_unspaced_script(before) && is_unspaced_script(after),
        '\u{fe00}'..=EMOJI_STYLE => {
            !before.is_ascii()
                || (matches!(before, '0'..='9' | '#' | '*') && character >= '\u{fe0e}')
        }
        '\u{e0100}'..='\u{e01ef}' => is_ideograph(before),
        '\u{180b}'..='\u{180f}' => matches!(before, '\u{1820}'..='\u{18af}'),
        _ => false,
    }
}

/// The length in bytes of the region tags that follow a black flag, such as Scotland's `gbsct`.
fn flag_length(rest: &str) -> usize {
    let is_tag = |tag: &char| matches!(tag, '\u{e0030}'..='\u{e0039}' | '\u{e0061}'..='\u{e007a}');
    let tags = rest.chars().take(7).take_while(is_tag).count();
    let closed = (3..=6).contains(&tags) && rest.chars().nth(tags) == Some(CANCEL_TAG);
    if closed { (tags + 1) * CANCEL_TAG.len_utf8() } else { 0 }
}

/// Unicode's default-ignorable code points, and the interlinear annotation marks.
fn is_invisible(character: char) -> bool {
    character >= '\u{ad}'
        && matches!(
            character,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
                | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
                | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}'
                | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}'
        )
}

fn is_direction_mark(character: char) -> bool {
    matches!(character, '\u{200e}' | '\u{200f}' | '\u{61c}')
}

fn is_right_to_left(character: char) -> bool {
    matches!(
        character,
        '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}'
            | '\u{10800}'..='\u{10fff}' | '\u{1e800}'..='\u{1efff}'
    ) && !is_invisible(character)
}

/// Arabic and its neighbours, the scripts of South and South-East Asia, and Mongolian.
fn is_joining_script(character: char) -> bool {
    matches!(
        character,
        '\u{590}'..='\u{109f}' | '\u{1780}'..='\u{18af}' | '\u{fb50}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}'
    ) && !is_invisible(character)
}

/// Thai, Lao, Myanmar and Khmer, which mark the ends of words with a zero-width space.
fn is_unspaced_script(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
        && !is_invisible(character)
}

fn is_emoji(character: char) -> bool {
    matches!(character, '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}')
}

fn is_ideograph(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}
