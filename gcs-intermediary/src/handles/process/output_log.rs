//! Passing a server's error output on to its connector's log.

use std::sync::Arc;

use crate::handles::connector_log::ConnectorLog;
use crate::handles::loan::Loan;
use crate::sanitize::{KnownSecret, Sanitizer};

/// How much is passed on at once. Of a program that prints more meanwhile, the oldest lines are only counted.
const MAX_PENDING_BYTES: usize = 64 * 1024;

pub(super) struct OutputLog {
    log: ConnectorLog,
    /// Those that the program was started with, which other users' may since have displaced.
    secrets: Vec<Arc<KnownSecret>>,
    pending: Vec<u8>,
    dropped: usize,
    /// Whether the start of the present line was dropped.
    is_in_cut_line: bool,
}

impl OutputLog {
    pub(super) fn new(loan: &Loan) -> Self {
        let lender = &loan.lender;
        Self {
            log: lender.log.clone(),
            secrets: lender.recent_secrets(),
            pending: Vec::new(),
            dropped: 0,
            is_in_cut_line: false,
        }
    }

    /// Only whole lines are kept, since a part of one could show half of a secret.
    pub(super) fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.pending.len() + piece.len() > MAX_PENDING_BYTES {
                self.drop_older_half();
            }
            if !self.is_in_cut_line && self.pending.len() + piece.len() <= MAX_PENDING_BYTES {
                self.pending.extend(piece);
                continue;
            }

            let whole = self.whole_lines();
            self.dropped += self.pending.len() - whole + piece.len();
            self.pending.truncate(whole);
            self.is_in_cut_line = !piece.ends_with(b"\n");
        }
    }

    pub(super) fn has_lines(&self) -> bool {
        self.dropped > 0 || self.pending.contains(&b'\n')
    }

    pub(super) fn flush(&mut self) {
        let whole = self.whole_lines();
        let lines: Vec<u8> = self.pending.drain(..whole).collect();

        if self.dropped > 0 {
            self.log.note(&format!(
                "{} bytes of error output are left out",
                std::mem::take(&mut self.dropped)
            ));
        }

        let text = String::from_utf8_lossy(&lines);
        self.log.note_output(&Sanitizer::redacting(self.secrets.clone()).clean(&text));
    }

    /// Passes on the last line too, which need not have an end.
    pub(super) fn finish(mut self) {
        self.pending.push(b'\n');
        self.flush();
    }

    /// A program's last words say most.
    fn drop_older_half(&mut self) {
        let older = &self.pending[..self.pending.len() / 2];
        let end = memchr::memrchr(b'\n', older).map_or(0, |end| end + 1);
        self.pending.drain(..end);
        self.dropped += end;
    }

    fn whole_lines(&self) -> usize {
        memchr::memrchr(b'\n', &self.pending).map_or(0, |end| end + 1)
    }
}
