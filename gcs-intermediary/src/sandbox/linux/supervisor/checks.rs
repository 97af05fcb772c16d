//! Answering a program that asks whether it may read, write or run a file.
//!
//! The kernel would go by the file's mode alone, and say yes to what Landlock then refuses. Programs
//! ask in order to choose another folder or tool.

use rustix::fs::FileType;
use rustix::io::{Errno, Result};

use super::call::{Call, Reply};
use super::operation::Subject;
use super::view::View;
use crate::sandbox::linux::access::Right;

/// Landlock has rules for these that the supervisor does not know.
const SPECIAL_FOLDERS: [&str; 2] = ["/dev", "/proc"];

/// The answer grants nothing, so all but a no is left to the kernel.
pub(super) fn answer(call: &Call, view: &View, subject: Subject, wanted: i32) -> Result<Reply> {
    let Ok(file) = view.hold_subject(call, subject) else { return Ok(Reply::LeftToKernel) };
    let path =
        file.path.filter(|path| !SPECIAL_FOLDERS.iter().any(|folder| path.starts_with(folder)));
    let Some(path) = path else { return Ok(Reply::LeftToKernel) };

    let right = view.access.right(&path);
    if wanted & libc::W_OK != 0 && !right.may_change() {
        // To ask about a protected file is not yet to try a change.
        if right == Right::None {
            view.note_unchanged(&path, &right);
        }
        return Err(Errno::ACCESS);
    }

    // Any folder can be passed through.
    let needs_reading =
        wanted & libc::R_OK != 0 || (wanted & libc::X_OK != 0 && file.kind != FileType::Directory);
    if needs_reading && !view.access.may_read(&path) {
        view.note(view.access.refusal_to_read(&path));
        return Err(Errno::ACCESS);
    }
    Ok(Reply::LeftToKernel)
}
