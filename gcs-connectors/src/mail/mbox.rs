//! Splitting an mbox into messages, in bounded memory.

use std::borrow::Cow;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::{ControlFlow, Range};

use memchr::memmem;

use super::decoding::MONTHS;

const STEP_BYTES: u64 = 256 << 10;
/// Enough for a separator line and the name of the header after it.
const LOOKAHEAD_BYTES: usize = 1200;

/// Shows `visit` each message whose separator line starts in `range`: that offset, and its first
/// `cap` bytes, starting with that line. The first message of the file is at `first`.
pub(super) fn split(
    file: &mut (impl Read + Seek),
    first: u64,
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
            if !is_separator(&window[at..window.len().min(at + LOOKAHEAD_BYTES)]) {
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
fn is_separator(text: &[u8]) -> bool {
    let Some(end) = memchr::memchr(b'\n', text) else { return false };
    let words = || text[..end].split(u8::is_ascii_whitespace).filter(|it| !it.is_empty()).skip(1);
    let is_time = |word: &[u8]| word.contains(&b':') && word[0].is_ascii_digit();
    let is_month = |word: &[u8]| MONTHS.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()));
    let is_sender = |word: &[u8]| word.contains(&b'@') || word == b"-" || word == b"MAILER-DAEMON";
    let is_dated =
        words().any(is_time) && (words().any(is_month) || words().take(1).all(is_sender));
    let next = &text[end + 1..];
    (is_dated || (words().count() <= 1 && words().all(is_sender)))
        && (is_header(next) || next.starts_with(b">From "))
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
