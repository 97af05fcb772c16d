//! Opening a file: to change it, which the supervisor does, or to read it, which it only watches.

use std::io::{Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};
use std::time::Duration;

use gcs_contract::protected_files::would_found_repository;
use rustix::fs::{FileType, MemfdFlags, Mode, OFlags, ResolveFlags};
use rustix::io::{Errno, Result};

use super::call::{Call, Reply, errno_of};
use super::operation::{Opening, Place};
use super::terminals;
use super::view::{Held, OWN_PROCESS, View, is_missing};
use crate::sandbox::linux::access::Right;
use crate::sandbox::linux::syscalls::CHANGING_FLAGS;
use crate::sandbox::proxy;

/// `open` ignores a flag that it does not know, and the stricter call that is made here would not.
const KNOWN_FLAGS: i32 = libc::O_ACCMODE
    | libc::O_APPEND
    | libc::O_CREAT
    | libc::O_DIRECT
    | libc::O_EXCL
    | libc::O_NOATIME
    | libc::O_NOFOLLOW
    | libc::O_NONBLOCK
    | libc::O_SYNC
    | libc::O_TMPFILE
    | libc::O_TRUNC;

pub(super) fn open(call: &Call, view: &View, has_proxy: bool, opening: Opening) -> Result<Reply> {
    let Opening { place, flags, .. } = opening;
    let written =
        call.text_at(place.path).and_then(|path| view.absolute(call, place.folder, &path));
    // Landlock is safe without the supervisor, and the kernel knows best what is wrong.
    let Some(written) = written.ok().filter(|_| flags & libc::O_PATH == 0) else {
        return Ok(Reply::LeftToKernel);
    };

    let mode = OFlags::from_bits_retain(flags as u32);
    if view.lacks_namespaces()
        && let Some(terminal) = terminals::open(call, &written, mode)
    {
        return Ok(opened(terminal, flags));
    }

    let changes = CHANGING_FLAGS.iter().any(|flag| flags & flag != 0);
    if changes || view.redirected(&written).is_some() {
        return open_to_change(call, view, &written, &opening);
    }

    if let Some(text) = name_service_file(&written).filter(|_| has_proxy) {
        return Ok(opened(file_with(&text)?, flags));
    }
    if let Some(file) = own_process_file(call, &written, flags).filter(|_| view.lacks_namespaces())
    {
        return Ok(opened(file, flags));
    }

    note_if_unreadable(view, &written);
    Ok(Reply::LeftToKernel)
}

pub(super) fn watch_read(call: &Call, view: &View, place: Place) -> Result<Reply> {
    if let Ok(written) =
        call.text_at(place.path).and_then(|path| view.absolute(call, place.folder, &path))
    {
        note_if_unreadable(view, &written);
    }
    Ok(Reply::LeftToKernel)
}

fn note_if_unreadable(view: &View, written: &Path) {
    // This is asked for every file that a program reads, so the usual answer must cost nothing.
    let is_plain = !written.components().any(|component| component == Component::ParentDir);
    let is_readable = is_plain && view.access.may_read(written) && !view.access.is_hidden(written);
    if !is_readable && !written.starts_with("/proc") {
        view.note(view.access.refusal_to_read(written));
    }
}

fn open_to_change(call: &Call, view: &View, written: &Path, opening: &Opening) -> Result<Reply> {
    let flags = OFlags::from_bits_retain((opening.flags & KNOWN_FLAGS) as u32);
    let follows =
        !flags.contains(OFlags::NOFOLLOW) && !flags.contains(OFlags::CREATE | OFlags::EXCL);
    let path =
        match view.resolve(call, written, follows).inspect_err(|_| view.note_if_hidden(written)) {
            Ok(path) => path,
            Err(error) if is_missing(error) => return Err(error),
            Err(_) => return Ok(Reply::LeftToKernel),
        };

    let existing = view.hold(&path).ok();
    let right = right_to_open(view, &path, existing.as_ref());
    if !right.may_change() {
        view.note_unchanged(&path, &right);
        return Ok(Reply::LeftToKernel);
    }

    let kind = existing.as_ref().map(|held| held.kind);
    match existing {
        Some(pipe) if pipe.kind == FileType::Fifo => return open_pipe(call, pipe, opening.flags),
        _ if matches!(kind, Some(FileType::BlockDevice | FileType::CharacterDevice)) => {
            return Ok(Reply::LeftToKernel);
        }
        // Only a folder's name can end in a slash.
        _ if written.as_os_str().as_bytes().ends_with(b"/")
            && kind != Some(FileType::Directory) =>
        {
            return Ok(Reply::LeftToKernel);
        }
        _ => {}
    }

    let may_create = flags.contains(OFlags::CREATE) || flags.contains(OFlags::TMPFILE);
    let (mode, afterwards) =
        if may_create { view.creation_mode(call, opening.mode)? } else { (Mode::empty(), None) };
    let file = view.open(&path, flags | OFlags::NOCTTY, mode)?;

    let is_new = kind.is_none() || flags.contains(OFlags::TMPFILE);
    if let Some(mode) = afterwards.filter(|_| is_new) {
        rustix::fs::fchmod(&file, mode)?;
    }
    view.note_saved(&path);
    Ok(opened(file, opening.flags))
}

fn right_to_open(view: &View, path: &Path, existing: Option<&Held>) -> Right {
    let right =
        if existing.is_some() { view.access.right(path) } else { view.access.right_to_entry(path) };

    let is_folder = existing.is_some_and(|held| held.kind == FileType::Directory);
    let founds_repository = !is_folder && would_found_repository(path);
    if right == Right::Project && founds_repository && !view.access.is_allowed_by_name(path) {
        return Right::Protected(path.to_owned());
    }
    right
}

/// Opening a named pipe to write waits for a reader, which may never come.
fn open_pipe(call: &Call, pipe: Held, raw_flags: i32) -> Result<Reply> {
    let flags = OFlags::from_bits_retain((raw_flags & KNOWN_FLAGS) as u32);
    if flags.contains(OFlags::CREATE | OFlags::EXCL)
        || raw_flags & libc::O_ACCMODE == libc::O_RDONLY
    {
        return Ok(Reply::LeftToKernel);
    }

    let access = flags & OFlags::ACCMODE | OFlags::NONBLOCK | OFlags::CLOEXEC;
    call.answer_later(move |call| {
        loop {
            match rustix::fs::open(pipe.own_path(), access, Mode::empty()) {
                Err(Errno::NXIO) if !flags.contains(OFlags::NONBLOCK) => call.check_waiting()?,
                Err(error) => return Err(error),
                Ok(file) => {
                    rustix::fs::fcntl_setfl(&file, flags & (OFlags::APPEND | OFlags::NONBLOCK))?;
                    return Ok(opened(file, raw_flags));
                }
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    })
}

/// What a program with a proxy reads instead of the machine's settings for names. It asks over TCP,
/// since every such connection passes the supervisor.
fn name_service_file(path: &Path) -> Option<String> {
    match path.to_str()? {
        "/etc/resolv.conf" => Some(format!("nameserver {}\noptions use-vc\n", proxy::ADDRESS)),
        "/etc/hosts" => {
            let system = rustix::system::uname();
            let own_name = system.nodename().to_string_lossy();
            Some(format!("127.0.0.1 localhost {own_name}\n::1 localhost\n"))
        }
        _ => None,
    }
}

fn file_with(text: &str) -> Result<OwnedFd> {
    let mut file = std::fs::File::from(rustix::fs::memfd_create(c"gcs", MemfdFlags::CLOEXEC)?);
    file.write_all(text.as_bytes()).and_then(|()| file.rewind()).map_err(errno_of)?;
    Ok(file.into())
}

/// Without a `/proc` of its own, Landlock can allow only the first process its entry there.
fn own_process_file(call: &Call, path: &Path, flags: i32) -> Option<OwnedFd> {
    let [process, thread] = OWN_PROCESS.map(|own| path.strip_prefix(own).ok());
    let (folder, rest) = match process {
        Some(rest) => (format!("/proc/{}", call.process().ok()?.as_raw_pid()).into(), rest),
        None => (call.process_folder(), thread?),
    };

    let folder = rustix::fs::open(folder, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?;
    call.check_waiting().ok()?;

    let flags = OFlags::from_bits_retain((flags & libc::O_DIRECTORY) as u32) | OFlags::CLOEXEC;
    let strictly = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
    rustix::fs::openat2(folder, Path::new(".").join(rest), flags, Mode::empty(), strictly).ok()
}

fn opened(file: OwnedFd, flags: i32) -> Reply {
    Reply::Opened { file, closes_at_exec: flags & libc::O_CLOEXEC != 0 }
}
