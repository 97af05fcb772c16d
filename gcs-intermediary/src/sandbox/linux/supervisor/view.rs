//! The files as a program sees them: where its paths lead, and handles to what is there.
//!
//! A path is first made free of links, then judged, and then opened in a way that follows no link.
//! So what is changed is what was judged, whatever the program does meanwhile.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use gcs_contract::SandboxRefusal;
use rustix::fs::{FileType, Mode, OFlags, ResolveFlags};
use rustix::io::{Errno, Result};

use super::call::{Call, errno_of, status_field};
use super::operation::{Place, Subject};
use crate::sandbox::linux::access::{Access, Right};
use crate::sandbox::linux::namespaces::SHARED_MEMORY;
use crate::sandbox::refusals::Refusals;

const MAX_LINKS: usize = 40;
/// The names by which a process means itself.
pub(super) const OWN_PROCESS: [&str; 2] = ["/proc/self", "/proc/thread-self"];

pub(super) struct View {
    root: OwnedFd,
    pub(super) access: Arc<Access>,
    shared_memory: Option<PathBuf>,
    refusals: Arc<Refusals>,
    /// The host's own, which the kernel applies to whatever the supervisor makes.
    umask: u32,
}

/// A file that exists, held by a descriptor that can neither read nor write it.
pub(super) struct Held {
    pub(super) handle: OwnedFd,
    /// Where it is, or `None` if it is in no folder.
    pub(super) path: Option<PathBuf>,
    pub(super) kind: FileType,
}

impl View {
    pub(super) fn new(
        root: OwnedFd,
        access: Arc<Access>,
        shared_memory: Option<PathBuf>,
        refusals: Arc<Refusals>,
    ) -> Self {
        let umask = status_field(Path::new("/proc/self"), "Umask", 8).unwrap_or(0o022);
        Self { root, access, shared_memory, refusals, umask }
    }

    /// Whether the program shares the machine's `/proc` and `/dev/shm`.
    pub(super) fn lacks_namespaces(&self) -> bool {
        self.shared_memory.is_some()
    }

    /// The caller's `path`, as it is written, from the root.
    pub(super) fn absolute(&self, call: &Call, folder: i32, path: &OsStr) -> Result<PathBuf> {
        if path.is_empty() {
            return Err(Errno::NOENT);
        }
        if Path::new(path).is_absolute() {
            return Ok(path.into());
        }

        let start = target_of(&call.link_to(folder))?;
        if start.is_absolute() { Ok(start.join(path)) } else { Err(Errno::NOTDIR) }
    }

    /// Where `path` leads. All but its last name exist.
    pub(super) fn resolve(&self, call: &Call, path: &Path, follows_last: bool) -> Result<PathBuf> {
        let mut reached = PathBuf::new();
        let mut rest = path.to_owned();
        let mut links = 0;

        loop {
            let mut components = rest.components();
            match components.next() {
                None => break,
                Some(Component::ParentDir) => drop(reached.pop()),
                Some(Component::CurDir) => {}
                Some(other) => reached.push(other),
            }
            rest = components.as_path().to_owned();

            let is_last = rest.as_os_str().is_empty();
            if is_last && !follows_last {
                break;
            }
            match self.link_at(call, &reached) {
                Ok(None) => {}
                Ok(Some(_)) if links == MAX_LINKS => return Err(Errno::LOOP),
                Ok(Some(target)) => {
                    reached.pop();
                    rest = target.join(rest);
                    links += 1;
                }
                Err(Errno::NOENT) if is_last => {}
                // The supervisor sees other things there than the program does.
                Err(_) if reached.starts_with("/proc") => return Err(Errno::STALE),
                Err(error) => return Err(error),
            }
        }

        call.check_waiting()?;
        Ok(self.redirected(&reached).unwrap_or(reached))
    }

    /// Where a path in `/dev/shm` really is, for a program that has no such folder of its own.
    pub(super) fn redirected(&self, path: &Path) -> Option<PathBuf> {
        let rest =
            path.strip_prefix(SHARED_MEMORY).ok().filter(|_| !self.access.is_allowed(path))?;
        Some(self.shared_memory.as_ref()?.components().chain(rest.components()).collect())
    }

    /// What the link at `path` says, or `None` if it is no link.
    fn link_at(&self, call: &Call, path: &Path) -> Result<Option<PathBuf>> {
        let reading = match OWN_PROCESS.iter().find_map(|own| path.strip_prefix(own).ok()) {
            Some(rest) => {
                target_of(&call.process_folder().join(rest).components().collect::<PathBuf>())
            }
            None => {
                let from_root = Path::new(".").join(path.strip_prefix("/").unwrap_or(path));
                let target = rustix::fs::readlinkat(&self.root, &from_root, Vec::new());
                target.map(|target| OsString::from_vec(target.into_bytes()).into())
            }
        };

        match reading {
            Err(Errno::INVAL) => Ok(None),
            other => other.map(Some),
        }
    }

    /// Opens `path`, which must be free of links.
    pub(super) fn open(&self, path: &Path, flags: OFlags, mode: Mode) -> Result<OwnedFd> {
        let strictly = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
        rustix::fs::openat2(&self.root, path, flags | OFlags::CLOEXEC, mode, strictly)
    }

    pub(super) fn hold(&self, path: &Path) -> Result<Held> {
        let handle = self.open(path, OFlags::PATH | OFlags::NOFOLLOW, Mode::empty())?;
        let kind = FileType::from_raw_mode(rustix::fs::fstat(&handle)?.st_mode);
        Ok(Held { handle, path: Some(path.to_owned()), kind })
    }

    pub(super) fn hold_subject(&self, call: &Call, subject: Subject) -> Result<Held> {
        let (Place { folder, path }, flags) = match subject {
            Subject::Descriptor(descriptor) if descriptor < 0 => return Err(Errno::BADF),
            Subject::Descriptor(descriptor) => return hold_descriptor(call, descriptor),
            Subject::Path(place, flags) => (place, flags),
        };

        let path = call.text_at(path)?;
        if path.is_empty() && flags & libc::AT_EMPTY_PATH != 0 {
            return hold_descriptor(call, folder);
        }
        let follows = flags & libc::AT_SYMLINK_NOFOLLOW == 0 || path.as_bytes().ends_with(b"/");

        // Libraries name a descriptor in this way, also one whose file is in no folder.
        let number =
            path.to_str().and_then(|path| path.strip_prefix("/proc/self/fd/")?.parse().ok());
        if let Some(descriptor @ 0..) = number.filter(|_| follows) {
            return hold_descriptor(call, descriptor);
        }

        let written = self.absolute(call, folder, &path)?;
        let holding = self.resolve(call, &written, follows).and_then(|path| self.hold(&path));
        holding.inspect_err(|_| self.note_if_hidden(&written))
    }

    /// The mode to make a file with, and the one to set afterwards if the host's umask is in the way.
    pub(super) fn creation_mode(&self, call: &Call, mode: u32) -> Result<(Mode, Option<Mode>)> {
        let umask = call.umask()?;
        let mode = mode & 0o1777;
        // Then the kernel does it all, and also minds a folder's default permissions.
        if umask == self.umask {
            return Ok((Mode::from_raw_mode(mode), None));
        }

        let wanted = Mode::from_raw_mode(mode & !umask);
        Ok((wanted, (mode & !umask & self.umask != 0).then_some(wanted)))
    }

    pub(super) fn note(&self, refusal: Option<SandboxRefusal>) {
        if let Some(refusal) = refusal {
            self.refusals.note(refusal);
        }
    }

    /// For a file that was saved at `path`.
    pub(super) fn note_saved(&self, path: &Path) {
        if let Some(name) = self.access.misleading_name(path) {
            self.refusals.private_files.note(name);
        }
    }

    pub(super) fn note_unchanged(&self, path: &Path, right: &Right) {
        self.note(self.access.refusal_to_change(path, right));
    }

    /// For a change that failed because its folder is not in the program's own `/tmp`.
    pub(super) fn note_if_hidden(&self, path: &Path) {
        if path.parent().is_some_and(|folder| self.access.is_hidden(folder)) {
            self.note_unchanged(path, &Right::None);
        }
    }
}

impl Held {
    /// A path by which the supervisor reaches this very file, even if it is a link.
    pub(super) fn own_path(&self) -> String {
        format!("/proc/self/fd/{}", self.handle.as_raw_fd())
    }
}

/// Whether a path failed because something on its way is not there.
///
/// Such a call is not left to the kernel. Another thread may have made the folder by then, and
/// Landlock would refuse what is allowed.
pub(super) fn is_missing(error: Errno) -> bool {
    matches!(error, Errno::NOENT | Errno::NOTDIR)
}

fn hold_descriptor(call: &Call, descriptor: i32) -> Result<Held> {
    let opening =
        rustix::fs::open(call.link_to(descriptor), OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
    let handle =
        opening.map_err(|error| if error == Errno::NOENT { Errno::BADF } else { error })?;
    call.check_waiting()?;

    let found = rustix::fs::fstat(&handle)?;
    let mut held = Held { handle, path: None, kind: FileType::from_raw_mode(found.st_mode) };
    let place = std::fs::read_link(held.own_path()).map_err(errno_of)?;

    let is_anonymous =
        !place.is_absolute() && matches!(held.kind, FileType::Fifo | FileType::Socket);
    if found.st_nlink > 0 && !is_anonymous {
        held.path = Some(place);
    }
    Ok(held)
}

/// Where one of the links in `/proc` leads.
fn target_of(link: &Path) -> Result<PathBuf> {
    let target = std::fs::read_link(link).map_err(errno_of)?;
    // This is no file's name, and must not become one.
    if target.as_os_str().as_bytes().ends_with(b" (deleted)") {
        Err(Errno::STALE)
    } else {
        Ok(target)
    }
}
