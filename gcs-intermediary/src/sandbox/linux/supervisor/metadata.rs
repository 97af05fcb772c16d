//! Changing a file's mode, owner, times, length or attributes.
//!
//! Landlock knows nothing of most of these, so none is ever left to the kernel.

use std::ffi::CString;

use rustix::fs::{AtFlags, FileType, Gid, Mode, OFlags, Uid, XattrFlags};
use rustix::io::{Errno, Result};

use super::call::{Call, Reply};
use super::operation::{MetadataChange, Subject, TimeForm};
use super::view::{Held, View};
use crate::sandbox::linux::sys;

/// The kernel's own bound.
const MAX_ATTRIBUTE_BYTES: usize = 64 * 1024;
const UNCHANGED: u32 = u32::MAX;

pub(super) fn change(
    call: &Call,
    view: &View,
    subject: Subject,
    change: MetadataChange,
) -> Result<Reply> {
    let file = view.hold_subject(call, subject)?;

    // A file that is in no folder is nobody else's concern.
    if let Some(path) = &file.path {
        let right = view.access.right(path);
        if !right.may_change() {
            view.note_unchanged(path, &right);
            return Err(Errno::ACCESS);
        }
    }

    match change {
        MetadataChange::Mode(mode) => set_mode(&file, mode)?,
        MetadataChange::Owner { user, group } => {
            let user = (user != UNCHANGED).then(|| Uid::from_raw(user));
            let group = (group != UNCHANGED).then(|| Gid::from_raw(group));
            rustix::fs::chownat(&file.handle, c"", user, group, AtFlags::EMPTY_PATH)?;
        }
        MetadataChange::Times(address, form) => {
            let path = CString::new(file.own_path()).map_err(|_| Errno::INVAL)?;
            sys::set_times(&path, times_at(call, address, form)?)?;
        }
        MetadataChange::Length(length) => set_length(&file, length)?,
        MetadataChange::SetAttribute { length, .. } if length > MAX_ATTRIBUTE_BYTES => {
            return Err(Errno::TOOBIG);
        }
        MetadataChange::SetAttribute { name, value, length, flags } => {
            let value = call.bytes_at(value, length)?;
            let flags = XattrFlags::from_bits_retain(flags);
            rustix::fs::setxattr(file.own_path(), call.text_at(name)?, &value, flags)?;
        }
        MetadataChange::RemoveAttribute { name } => {
            rustix::fs::removexattr(file.own_path(), call.text_at(name)?)?;
        }
    }
    Ok(Reply::Done)
}

fn set_mode(file: &Held, mode: u32) -> Result<()> {
    let mode = Mode::from_raw_mode(mode);
    match file.kind {
        FileType::Symlink => Err(Errno::OPNOTSUPP),
        // Whoever ran such a file later would act as the sandbox's user, outside it.
        FileType::RegularFile if mode.intersects(Mode::SUID | Mode::SGID) => Err(Errno::PERM),
        _ => rustix::fs::chmod(file.own_path(), mode),
    }
}

fn set_length(file: &Held, length: i64) -> Result<()> {
    let length = u64::try_from(length).map_err(|_| Errno::INVAL)?;
    match file.kind {
        FileType::RegularFile => {
            let opened =
                rustix::fs::open(file.own_path(), OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
            rustix::fs::ftruncate(opened, length)
        }
        FileType::Directory => Err(Errno::ISDIR),
        _ => Err(Errno::INVAL),
    }
}

/// The times of access and of change, as seconds and nanoseconds. `None` is now.
fn times_at(call: &Call, address: u64, form: TimeForm) -> Result<Option<[[i64; 2]; 2]>> {
    if address == 0 {
        return Ok(None);
    }

    let count = if matches!(form, TimeForm::Seconds) { 2 } else { 4 };
    let bytes = call.bytes_at(address, count * size_of::<i64>())?;
    let numbers: Vec<_> =
        bytes.as_chunks().0.iter().map(|bytes| i64::from_ne_bytes(*bytes)).collect();

    let scale = if matches!(form, TimeForm::Microseconds) { 1000 } else { 1 };
    match numbers[..] {
        [accessed, changed] => Ok(Some([[accessed, 0], [changed, 0]])),
        [accessed, accessed_part, changed, changed_part] => Ok(Some([
            [accessed, accessed_part.saturating_mul(scale)],
            [changed, changed_part.saturating_mul(scale)],
        ])),
        _ => Err(Errno::FAULT),
    }
}
