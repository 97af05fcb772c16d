//! The limits on a document, and the errors and notes that every format's reader gives.

use std::cell::Cell;

use gcs_contract::{Error, ErrorKind, Result};

pub(super) const MAX_FILE_BYTES: usize = 64 << 20;
/// The limit on all that one file holds, apart from its images.
pub(super) const MAX_UNPACKED_BYTES: usize = 128 << 20;
pub(super) const MAX_TEXT_BYTES: usize = 16 << 20;
const MAX_EMBEDDING_DEPTH: usize = 3;

pub(super) const TRACKED_CHANGES: &str =
    "[it has tracked changes, which are read as accepted: what they delete is left out]\n";
pub(super) const HIDDEN_TEXT: &str = "[it has hidden text, which is left out]\n";

/// What a document shares with those that are embedded in it.
#[derive(Clone, Copy)]
pub(super) struct Budget<'a> {
    /// How much more may be unpacked.
    pub(super) bytes_left: &'a Cell<u64>,
    /// How many documents this one is within.
    pub(super) depth: usize,
    /// Gives the text of a document of any format.
    pub(super) read: fn(&[u8], Budget<'_>) -> Result<String>,
}

impl Budget<'_> {
    /// The text of a document within this one.
    pub(super) fn embedded_text(self, bytes: &[u8]) -> Result<String> {
        if self.depth >= MAX_EMBEDDING_DEPTH {
            return Err(too_much("is embedded too deeply"));
        }
        (self.read)(bytes, Self { depth: self.depth + 1, ..self })
    }

    pub(super) fn spend(self, bytes: u64) -> Result<()> {
        let left = self.bytes_left.get().checked_sub(bytes);
        self.bytes_left.set(left.unwrap_or(0));
        left.map(drop).ok_or_else(unpacks_too_far)
    }
}

pub(super) fn check_length(text: &str) -> Result<()> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(too_much("has more than 16 MiB of text"));
    }
    Ok(())
}

/// A part's text under its name; or, since the rest is still worth having, why it was not read.
pub(super) fn labelled(name: &str, text: Result<String>) -> String {
    match text.as_deref().map(str::trim) {
        Ok("") => format!("[{name}, not read]"),
        Ok(text) if text.contains('\n') => format!("[{name}]\n{text}\n[end of {name}]"),
        Ok(text) => format!("[{name}: {text}]"),
        Err(error) => format!("[{name}, not read: {error}]"),
    }
}

pub(super) fn unreadable(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("the document cannot be read: {why}"))
}

/// The error for a limit. `what` goes on from "the document".
pub(super) fn too_much(what: &str) -> Error {
    Error::new(ErrorKind::LimitExceeded, format!("the document {what}"))
}

pub(super) fn unpacks_too_far() -> Error {
    too_much("unpacks to more than 128 MiB")
}
