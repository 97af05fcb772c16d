//! Control characters and terminal escape sequences (ECMA-48).

use gcs_contract::StripReport;

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;

/// The text without them, or `None` if it has none.
pub(super) fn strip(text: &str, report: &mut StripReport) -> Option<String> {
    let mut cleaned = String::new();
    let mut copied = 0;
    for (at, character) in super::unusual::unusual(text) {
        if at < copied || !character.is_control() || matches!(character, '\t' | '\n' | '\x0c') {
            continue;
        }
        let rest = &text.as_bytes()[at + character.len_utf8()..];
        if character == '\r' && rest.first() == Some(&b'\n') {
            continue;
        }
        cleaned.push_str(&text[copied..at]);
        copied = at + character.len_utf8();
        if character == char::from(ESCAPE) {
            copied += sequence_length(rest);
            report.removed_active_content += 1;
            continue;
        }
        // A bare carriage return overwrites a terminal's line, but in old files it ends one.
        if matches!(character, '\r' | '\x0b' | '\u{85}') {
            cleaned.push('\n');
        }
        report.removed_control_chars += 1;
    }
    (copied > 0).then(|| cleaned + &text[copied..])
}

/// How many bytes after an escape belong to it. A sequence that never ends takes no text with it.
fn sequence_length(rest: &[u8]) -> usize {
    let up_to_final = |start: usize, last_inner: u8| {
        let inner = rest[start..].iter().take_while(|byte| (0x20..=last_inner).contains(*byte));
        let end = start + inner.count();
        if rest.get(end).is_some_and(u8::is_ascii_graphic) { end + 1 } else { start }
    };
    match rest.first() {
        Some(b'[') => up_to_final(1, 0x3f),
        Some(b']' | b'P' | b'X' | b'^' | b'_') => {
            match rest.iter().position(|byte| matches!(*byte, BELL | ESCAPE | b'\n')) {
                Some(end) if rest[end] == BELL => end + 1,
                Some(end) if rest[end..].starts_with(b"\x1b\\") => end + 2,
                _ => 1,
            }
        }
        Some(b' ') | None => 0,
        Some(_) => up_to_final(0, 0x2f),
    }
}
