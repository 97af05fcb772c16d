//! Making, renaming and removing the entries of a folder.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gcs_contract::protected_files::{changes_protection, is_in_git_folder, would_found_repository};
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, RenameFlags};
use rustix::io::{Errno, Result};

use super::call::{Call, Reply};
use super::operation::{EntryChange, Place, Subject};
use super::view::{View, is_missing};
use crate::sandbox::linux::access::Right;

/// A name in a folder, which the program may make or remove.
struct Entry {
    folder: OwnedFd,
    /// With the slash that the program put after it, by which it says that it means a folder.
    name: OsString,
    path: PathBuf,
    right: Right,
}

/// Why a change was not made.
enum Unmade {
    /// It is left to the kernel. Landlock refuses it there, after the errors that come first, such
    /// as that a folder exists already.
    NotAllowed,
    Failed(Errno),
}

impl From<Errno> for Unmade {
    fn from(error: Errno) -> Self {
        Self::Failed(error)
    }
}

impl Unmade {
    /// For a path that could not be followed.
    fn on_the_way(error: Errno) -> Self {
        if is_missing(error) { Self::Failed(error) } else { Self::NotAllowed }
    }
}

type Made<T = ()> = std::result::Result<T, Unmade>;

pub(super) fn change(call: &Call, view: &View, change: EntryChange) -> Result<Reply> {
    let changes = Changes { call, view };
    let outcome = match change {
        EntryChange::MakeFolder { place, mode } => changes.make(place, FileType::Directory, mode),
        EntryChange::MakeNode { place, mode } => match FileType::from_raw_mode(mode) {
            FileType::Fifo => changes.make(place, FileType::Fifo, mode),
            FileType::RegularFile | FileType::Unknown => {
                changes.make(place, FileType::RegularFile, mode)
            }
            _ => Err(Unmade::NotAllowed),
        },
        EntryChange::MakeSymlink { place, target } => changes.make_symlink(place, target),
        EntryChange::Link { from, to } => changes.link(from, to),
        EntryChange::Rename { from, to, flags } => changes.rename(from, to, flags),
        EntryChange::Remove { place, flags } => changes.remove(place, flags),
    };

    match outcome {
        Ok(()) => Ok(Reply::Done),
        Err(Unmade::NotAllowed) => Ok(Reply::LeftToKernel),
        Err(Unmade::Failed(error)) => Err(error),
    }
}

struct Changes<'a> {
    call: &'a Call,
    view: &'a View,
}

impl Changes<'_> {
    fn make(&self, place: Place, kind: FileType, mode: u32) -> Made {
        let entry = self.entry(place, false)?;
        let (mode, afterwards) = self.view.creation_mode(self.call, mode)?;

        if kind == FileType::Directory {
            rustix::fs::mkdirat(&entry.folder, &entry.name, mode)?;
        } else {
            self.check_arrival(&entry, kind)?;
            rustix::fs::mknodat(&entry.folder, &entry.name, kind, mode, 0)?;
        }

        if let Some(mode) = afterwards {
            rustix::fs::chmod(self.view.hold(&entry.path)?.own_path(), mode)?;
        }
        Ok(())
    }

    fn make_symlink(&self, place: Place, target: u64) -> Made {
        let target = self.call.text_at(target)?;
        let entry = self.entry(place, false)?;
        self.check_arrival(&entry, FileType::Symlink)?;
        Ok(rustix::fs::symlinkat(&target, &entry.folder, &entry.name)?)
    }

    fn remove(&self, place: Place, flags: u32) -> Made {
        let entry = self.entry(place, true)?;
        Ok(rustix::fs::unlinkat(&entry.folder, &entry.name, AtFlags::from_bits_retain(flags))?)
    }

    fn link(&self, from: Subject, to: Place) -> Made {
        let source = self.view.hold_subject(self.call, from).map_err(Unmade::on_the_way)?;
        let entry = self.entry(to, false)?;
        self.check_arrival(&entry, source.kind)?;

        // A second name must not make a file writable. After this error, programs copy it.
        if let Some(path) = &source.path {
            let right = self.view.access.right(path);
            if !right.may_change() || (right == Right::Project && would_found_repository(path)) {
                return Err(Errno::XDEV.into());
            }
        }
        Ok(rustix::fs::linkat(
            CWD,
            source.own_path(),
            &entry.folder,
            &entry.name,
            AtFlags::SYMLINK_FOLLOW,
        )?)
    }

    fn rename(&self, from: Place, to: Place, flags: u32) -> Made {
        let from = self.entry(from, true)?;
        let to = self.entry(to, false)?;
        let flags = RenameFlags::from_bits_retain(flags);

        let mut moves = vec![(&from, &to)];
        if flags.contains(RenameFlags::EXCHANGE) {
            moves.push((&to, &from));
        }
        for (source, target) in moves {
            let kind = self.view.hold(&source.path)?.kind;
            self.check_arrival(source, kind)?;
            self.check_arrival(target, kind)?;

            // What is in the folder was not judged for its new place. After this error, programs
            // move its files one by one.
            let was_unjudged =
                source.right == Right::Own || changes_protection(&source.path, &target.path);
            if kind == FileType::Directory && target.right == Right::Project && was_unjudged {
                return Err(Errno::XDEV.into());
            }
        }
        rustix::fs::renameat_with(&from.folder, &from.name, &to.folder, &to.name, flags)?;
        self.view.note_saved(&to.path);
        Ok(())
    }

    /// Refuses a file, link or whole folder whose name would lead other programs to new settings.
    fn check_arrival(&self, entry: &Entry, kind: FileType) -> Made {
        let Entry { path, right, .. } = entry;
        let access = &self.view.access;
        if *right == Right::Own || access.is_allowed_by_name(path) {
            return Ok(());
        }

        let misleads = match kind {
            FileType::Directory => access.leads_to_protected(path),
            FileType::Symlink => {
                access.leads_to_protected(path)
                    || is_in_git_folder(path)
                    || would_found_repository(path)
            }
            _ => would_found_repository(path),
        };
        if misleads {
            self.view.note_unchanged(path, &Right::Protected(path.clone()));
            return Err(Unmade::NotAllowed);
        }
        Ok(())
    }

    /// `must_exist` says which of a missing and an existing entry would have failed anyway.
    fn entry(&self, place: Place, must_exist: bool) -> Made<Entry> {
        let text = self.call.text_at(place.path)?;
        let last_name = text.as_bytes().rsplit(|byte| *byte == b'/').find(|name| !name.is_empty());
        if matches!(last_name, None | Some(b"." | b"..")) {
            return Err(Unmade::NotAllowed);
        }

        let written =
            self.view.absolute(self.call, place.folder, &text).map_err(|_| Unmade::NotAllowed)?;
        let resolving = self.view.resolve(self.call, &written, false);
        let path = resolving
            .inspect_err(|_| self.view.note_if_hidden(&written))
            .map_err(Unmade::on_the_way)?;

        let right = self.view.access.right_to_entry(&path);
        if !right.may_change() {
            self.note_refused(&path, &right, must_exist);
            return Err(Unmade::NotAllowed);
        }

        let (folder, name) = path.parent().zip(path.file_name()).ok_or(Unmade::NotAllowed)?;
        let folder = self.view.open(folder, OFlags::PATH | OFlags::DIRECTORY, Mode::empty())?;
        let mut name = name.to_owned();
        if text.as_bytes().ends_with(b"/") {
            name.push("/");
        }
        Ok(Entry { folder, name, path, right })
    }

    fn note_refused(&self, path: &Path, right: &Right, must_exist: bool) {
        // Programs make a folder that exists, and remove a file that does not, just to be sure.
        let is_in_vain = match self.view.hold(path) {
            Ok(found) => !must_exist && found.kind == FileType::Directory,
            Err(_) => must_exist,
        };
        if !is_in_vain {
            self.view.note_unchanged(path, right);
        }
    }
}
