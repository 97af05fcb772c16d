//! What a child writes to its standard error, within a bound.

use std::collections::VecDeque;

/// A compiler's first error says most, and so do a crashing program's last words.
const HEAD_BYTES: usize = 16 * 1024;
const TAIL_BYTES: usize = 32 * 1024;
const LAST_LINES: usize = 12;

#[derive(Default)]
pub(super) struct ErrorOutput {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// How many bytes lay between the two.
    dropped: usize,
}

impl ErrorOutput {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(first);
        self.tail.extend(rest);

        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    /// All that is kept, with a line where something is not.
    pub(super) fn text(&mut self) -> String {
        let tail = &*self.tail.make_contiguous();
        if self.dropped == 0 {
            return String::from_utf8_lossy(&[&self.head, tail].concat()).into_owned();
        }

        // A line that was cut could show half of a secret.
        let head = &self.head[..memchr::memrchr(b'\n', &self.head).map_or(0, |end| end + 1)];
        let rest = memchr::memchr(b'\n', tail).map_or(&[][..], |end| &tail[end + 1..]);
        let missing = self.dropped + (self.head.len() - head.len()) + (tail.len() - rest.len());

        let [head, rest] = [head, rest].map(String::from_utf8_lossy);
        format!("{head}[{missing} bytes of error output are left out here.]\n{rest}")
    }

    pub(super) fn last_lines(&mut self) -> Vec<String> {
        let text = self.text();
        // A stack trace would push the message itself out of sight.
        let lines =
            text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("    at "));

        let mut last: Vec<_> = lines.rev().take(LAST_LINES).map(String::from).collect();
        last.reverse();
        last
    }
}
