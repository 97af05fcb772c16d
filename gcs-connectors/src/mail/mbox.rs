//! Splitting an mbox into messages, in bounded memory.

use std::borrow::Cow;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::{ControlFlow, Range};

use memchr::memmem;

use super::decoding::MONTHS;

const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const STEP_BYTES: u64 = 256 << 10;
/// Enough for a separator line and the name of the header after it.
const LOOKAHEAD_BYTES: usize = 1200;

/// Shows `visit` each message whose separator line starts in `range`: that offset, and its first
/// `cap` bytes, starting with that line. The first message of the file is at `first`.
pub(super) fn split(
    file: &mut (impl Read + Seek),
    first: u64,
    is_of_patches: bool,
    range: Range<u64>,
    cap: usize,
    mut visit: impl FnMut(u64, &[u8]) -> ControlFlow<()>,
) -> io::Result<()> {
    let mut open = (range.start <= first).then_some(first);
    let mut base = file.seek(SeekFrom::Start(open.unwrap_or(range.start.saturating_sub(1))))?;
    let (finder, mut window, mut message) =
        (memmem::Finder::new(b"\nFrom "), Vec::new(), Vec::new());
    let keep = |message: &mut Vec<u8>, bytes: &[u8]| {
        message.extend_from_slice(&bytes[..bytes.len().min(cap - message.len())]);
    };
    loop {
        let is_last = file.take(STEP_BYTES).read_to_end(&mut window)? == 0;
        let settled =
            if is_last { window.len() } else { window.len().saturating_sub(LOOKAHEAD_BYTES) };
        let mut taken = 0;
        for at in finder.find_iter(&window).take_while(|at| *at < settled).map(|at| at + 1) {
            if !is_separator(&window[at..window.len().min(at + LOOKAHEAD_BYTES)], is_of_patches) {
                continue;
            }
            if let Some(offset) = open {
                keep(&mut message, &window[taken..at]);
                if visit(offset, &message).is_break() {
                    return Ok(());
                }
            }
            if base + at as u64 >= range.end {
                return Ok(());
            }
            (open, taken) = (Some(base + at as u64), at);
            message.clear();
        }
        match open {
            Some(_) => keep(&mut message, &window[taken..settled]),
            None if base >= range.end => return Ok(()),
            None => {}
        }
        if is_last {
            let _ = open.map(|offset| visit(offset, &message));
            return Ok(());
        }
        window.drain(..settled);
        base += settled as u64;
    }
}

/// Not every program escapes a body's lines that start with "From ", so the rest of the line and
/// the next one decide.
fn is_separator(text: &[u8], is_of_patches: bool) -> bool {
    let Some(end) = memchr::memchr(b'\n', text) else { return false };
    let next = &text[end + 1..];
    if !is_header(next) && !next.starts_with(b">From ") {
        return false;
    }
    // Elsewhere, it is a patch that somebody has pasted into a message.
    if starts_patch(text) {
        return is_of_patches;
    }

    let line = String::from_utf8_lossy(&text[..end]).to_ascii_lowercase();
    let line = line.split(" remote from ").next().unwrap_or_default();
    let mut words = line.split([' ', '\t', '\r', ',']).filter(|word| !word.is_empty()).skip(1);
    let Some(sender) = words.next() else { return true };
    let rest: Vec<_> = words.collect();

    // A sender may have spaces, so the date is found from the line's end.
    let date = rest.rsplit(|word| !is_of_date(word)).next().unwrap_or_default();
    let has = |names: &[&str]| date.iter().any(|word| names.contains(word));
    let has_time = date.iter().any(|word| word.contains(':'));

    let is_address = sender.contains('@') || ["-", "mailer-daemon"].contains(&sender);
    let is_only_dated = date.len() == rest.len() && (has_time || rest.is_empty());
    (is_address && is_only_dated) || (has_time && has(&MONTHS) && has(&WEEKDAYS))
}

fn is_of_date(word: &str) -> bool {
    let word = word.trim_matches(['(', ')']);
    let figures = word.trim_start_matches("gmt").trim_start_matches("utc");
    let is_figures =
        figures.bytes().all(|byte| byte.is_ascii_digit() || b":+-./tz".contains(&byte));
    let is_zone =
        (3..=4).contains(&word.len()) && ["st", "dt", "et"].iter().any(|end| word.ends_with(end));
    is_figures || is_zone || MONTHS.contains(&word) || WEEKDAYS.contains(&word)
}

/// `git format-patch` gives each of its separators this one date.
pub(super) fn starts_patch(text: &[u8]) -> bool {
    let line = text.split(|byte| *byte == b'\n').next().unwrap_or_default();
    line.trim_ascii_end().ends_with(b" Mon Sep 17 00:00:00 2001") && !line.contains(&b'@')
}

pub(super) fn is_header(line: &[u8]) -> bool {
    let name =
        line.iter().take_while(|it| it.is_ascii_alphanumeric() || b"-_.".contains(it)).count();
    name > 0 && line[name..].iter().find(|it| **it != b' ') == Some(&b':')
}

/// A message as [`split`] shows it, without its separator line.
pub(super) fn content(mut framed: &[u8]) -> &[u8] {
    while (framed.starts_with(b"From ") || framed.starts_with(b">From ")) && !is_header(framed) {
        framed = memchr::memchr(b'\n', framed).map_or(&[], |end| &framed[end + 1..]);
    }
    framed
}

/// Takes one `>` from each line that had one put before its "From ".
pub(super) fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if memmem::find(raw, b">From ").is_none() {
        return raw.into();
    }
    let lines = raw.split_inclusive(|byte| *byte == b'\n').map(|line| {
        let marks = line.iter().take_while(|byte| **byte == b'>').count();
        &line[usize::from(marks > 0 && line[marks..].starts_with(b"From "))..]
    });
    lines.collect::<Vec<_>>().concat().into()
}
