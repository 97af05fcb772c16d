//! Where the messages are, and going through them.

use std::ops::{ControlFlow, Range};
use std::panic::{AssertUnwindSafe, catch_unwind};

use gcs_contract::{Error, Result};
use gcs_intermediary::FolderEntry;

use super::file::{MailFile, no_mail};
use super::layout::{folder_of, is_message_by_name};
use super::message;
use crate::shared::local::{LocalCall, has_extension, unreadable};

/// How much of one message a search looks at.
const MAX_SCANNED_BYTES: usize = 8 << 20;
/// How much of an mbox is read and indexed as one.
const SHARE_BYTES: u64 = 8 << 20;
/// After so many bytes, a scan asks whether it is still wanted.
const CHECK_BYTES: usize = 1 << 20;

/// What a file is.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) enum Form {
    Message,
    Mbox,
    Other,
}

impl Form {
    /// `None` if its name does not tell.
    pub(super) fn by_name(file: &FolderEntry) -> Option<Self> {
        if file.size == 0 {
            return Some(Self::Other);
        }
        (is_message_by_name(&file.path) && file.size < 4 * SHARE_BYTES).then_some(Self::Message)
    }

    /// Fails if it should be mail, and is not. `is_alone` says that the connector has no other file.
    pub(super) fn by_content(call: &LocalCall<'_>, path: &str, is_alone: bool) -> Result<Self> {
        match MailFile::new(call, path)? {
            Some(opened) if opened.is_mbox => Ok(Self::Mbox),
            Some(_) => Ok(Self::Message),
            None if is_alone || has_extension(path, &["mbox", "mbx"]) => Err(no_mail()),
            None => Ok(Self::Other),
        }
    }
}

/// A file with one message, or the messages that start in one stretch of an mbox.
#[derive(Clone, Copy)]
pub(super) struct Share<'a> {
    pub(super) file: &'a FolderEntry,
    pub(super) is_mbox: bool,
    pub(super) number: u64,
}

impl<'a> Share<'a> {
    pub(super) fn all_of(file: &'a FolderEntry, form: Form) -> impl Iterator<Item = Self> {
        let count = match form {
            Form::Message => 1,
            Form::Mbox => file.size.div_ceil(SHARE_BYTES),
            Form::Other => 0,
        };
        (0..count).map(move |number| Self { file, is_mbox: form == Form::Mbox, number })
    }

    pub(super) fn path(&self) -> &'a str {
        &self.file.path
    }

    /// All files that have this in common are in one mail folder.
    pub(super) fn location(&self) -> &'a str {
        if self.is_mbox {
            self.path()
        } else {
            self.path().rsplit_once('/').map_or("", |(parent, _)| parent)
        }
    }

    pub(super) fn folder(&self) -> String {
        folder_of(self.path(), self.is_mbox)
    }

    /// Shows `visit` each of its messages, with the message's offset.
    pub(super) fn scan(&self, call: &LocalCall<'_>, visit: impl FnMut(u64, &[u8])) -> Result<()> {
        let end = (self.number + 1) * SHARE_BYTES;
        let is_last = !self.is_mbox || end >= self.file.size;
        scan(
            call,
            self.path(),
            self.number * SHARE_BYTES..if is_last { u64::MAX } else { end },
            visit,
        )
    }
}

/// Shows `visit` each message that starts in `range` of the file at `path`.
pub(super) fn scan(
    call: &LocalCall<'_>,
    path: &str,
    range: Range<u64>,
    mut visit: impl FnMut(u64, &[u8]),
) -> Result<()> {
    let mut opened = MailFile::new(call, path)?.ok_or_else(no_mail)?;
    let mut outcome = Ok(());
    let mut unchecked_bytes = 0;

    let scanned = opened.each(range, MAX_SCANNED_BYTES, |offset, raw| {
        let visiting = || (!message::is_deleted(raw)).then(|| visit(offset, raw));
        if catch_unwind(AssertUnwindSafe(visiting)).is_err() {
            outcome = Err(Error::invalid(format!("the message at byte {offset} cannot be parsed")));
        }

        unchecked_bytes += raw.len();
        if unchecked_bytes > CHECK_BYTES {
            unchecked_bytes = 0;
            if call.permit.check_active().is_err() {
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    });

    call.permit.check_active()?;
    scanned.map_err(unreadable(path))?;
    outcome
}

/// Whether a scan may have shown only the start of a message of so many `bytes`. Its separator line
/// counts too.
pub(super) fn may_be_cut(bytes: u64) -> bool {
    bytes >= MAX_SCANNED_BYTES as u64 - 1024
}
