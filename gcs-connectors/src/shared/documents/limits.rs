//! The limits on a document, and the errors that every format's reader gives.

use gcs_contract::{Error, ErrorKind};

pub(super) const MAX_FILE_BYTES: usize = 64 << 20;
/// The limit on all that one file holds, apart from its images.
pub(super) const MAX_UNPACKED_BYTES: usize = 128 << 20;
pub(super) const MAX_TEXT_BYTES: usize = 16 << 20;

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
