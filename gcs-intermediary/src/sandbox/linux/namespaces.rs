//! A program's own `/tmp`, `/dev/shm`, terminals, processes and loopback.
//!
//! The rest of the tree of files stays as it is, since Landlock guards that.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change};
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use rustix::process::{WaitOptions, getegid, geteuid, waitpid};

use super::sys;

pub(super) const TMP: &str = "/tmp";
pub(super) const SHARED_MEMORY: &str = "/dev/shm";

const MAX_LINKS: usize = 40;
const NAMESPACES: i32 =
    libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC;
const HARMLESS: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);

/// The program stays the user who started it, so what it makes is that user's.
pub(super) struct Identity {
    user_map: String,
    group_map: String,
}

impl Identity {
    pub(super) fn of_this_process() -> Self {
        let map = |id: u32| format!("{id} {id} 1");
        Self { user_map: map(geteuid().as_raw()), group_map: map(getegid().as_raw()) }
    }

    fn keep(&self) -> Result<()> {
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", &self.user_map)?;
        write(c"/proc/self/gid_map", &self.group_map)
    }
}

/// All that the child needs in order to set its namespaces up.
pub(super) struct Namespaces {
    identity: Identity,
    has_own_network: bool,
    /// Each folder or file, and where it is mounted.
    mounts: Vec<(CString, CString)>,
    shared_memory_options: Option<CString>,
    directory: Option<CString>,
}

impl Namespaces {
    /// `directory` is where the program starts.
    pub(super) fn new(has_own_network: bool, directory: Option<&Path>) -> Self {
        Self {
            identity: Identity::of_this_process(),
            has_own_network,
            mounts: Vec::new(),
            shared_memory_options: None,
            directory: directory.map(c_path),
        }
    }

    pub(super) fn with_shared_memory(&mut self, max_bytes: u64) {
        self.shared_memory_options = CString::new(format!("size={max_bytes},mode=1777")).ok();
    }

    /// Has `folder` take the place of `/tmp`. What is `shown` of the real one is mounted in it, and
    /// the folders and links on the way to what is `named` are made there again.
    ///
    /// Returns the entries of `/tmp` that were made for this, and so are not the program's own.
    pub(super) fn with_tmp<'a>(
        &mut self,
        folder: &Path,
        shown: impl Iterator<Item = &'a Path>,
        named: impl Iterator<Item = &'a Path>,
    ) -> std::io::Result<Vec<PathBuf>> {
        // In this order a folder comes before what is in it, and has brought that along.
        let shown: BTreeSet<_> = shown.filter(|path| path.starts_with(TMP)).collect();
        let mut mounted: Vec<&Path> = Vec::new();
        for path in shown {
            if !mounted.last().is_some_and(|outer| path.starts_with(outer)) && path.exists() {
                mounted.push(path);
            }
        }

        for path in mounted.iter().copied().chain(named) {
            copy_way_to(path, folder)?;
        }
        for path in mounted {
            let place = inside(folder, path);
            if !path.is_dir() {
                std::fs::File::create(&place)?;
            }
            self.mounts.push((c_path(path), c_path(&place)));
        }
        self.mounts.push((c_path(folder), c_path(Path::new(TMP))));

        folder.read_dir()?.map(|entry| Ok(Path::new(TMP).join(entry?.file_name()))).collect()
    }

    /// The first half, before the keeper splits off.
    pub(super) fn enter(&self) -> Result<()> {
        enter(&self.identity, self.has_own_network)?;

        for (source, place) in &self.mounts {
            mount_bind_recursive(&**source, &**place)?;
        }
        if let Some(options) = &self.shared_memory_options {
            optional(mount(c"tmpfs", c"/dev/shm", c"tmpfs", HARMLESS, &**options))?;
        }
        mount_terminals()?;

        // It is still in the folder that a mount may have covered.
        rustix::process::chdir(self.directory.as_deref().unwrap_or(c"/"))
    }
}

/// The second half, in the program's own process: only that is among the new processes.
pub(super) fn mount_processes() -> Result<()> {
    // The first process is a fork of the host, whose command line the program must not read.
    let options = c"hidepid=ptraceable";
    mount(c"proc", c"/proc", c"proc", HARMLESS | MountFlags::NOEXEC, options)
}

/// Tries every step that a system may forbid.
pub(super) fn probe(identity: &Identity) -> Result<()> {
    enter(identity, true)?;
    mount_terminals()?;

    let Some(child) = sys::fork()? else { sys::exit(i32::from(mount_processes().is_err())) };
    match waitpid(Some(child), WaitOptions::empty())? {
        Some((_, status)) if status.exit_status() == Some(0) => Ok(()),
        _ => Err(Errno::PERM),
    }
}

fn enter(identity: &Identity, has_own_network: bool) -> Result<()> {
    sys::unshare(if has_own_network { NAMESPACES | libc::CLONE_NEWNET } else { NAMESPACES })?;
    identity.keep()?;

    // A disk that is mounted later still arrives, and nothing goes the other way.
    mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;

    if has_own_network {
        let socket = rustix::net::socket_with(
            AddressFamily::INET,
            SocketType::DGRAM,
            SocketFlags::CLOEXEC,
            None,
        )?;
        sys::raise_loopback(socket.as_fd())?;
    }
    Ok(())
}

fn mount_terminals() -> Result<()> {
    let options = c"newinstance,ptmxmode=0666,mode=0620";
    optional(mount(
        c"devpts",
        c"/dev/pts",
        c"devpts",
        MountFlags::NOSUID | MountFlags::NOEXEC,
        options,
    ))
}

/// A system that lacks the place has nothing to cover.
fn optional(mounting: Result<()>) -> Result<()> {
    if mounting == Err(Errno::NOENT) { Ok(()) } else { mounting }
}

/// Makes, in `folder`, the folders and links of `/tmp` through which `path` leads.
fn copy_way_to(path: &Path, folder: &Path) -> std::io::Result<()> {
    let mut rest = path.to_owned();
    let mut reached = PathBuf::new();
    let mut links = 0;

    loop {
        let mut components = rest.components();
        let Some(component) = components.next() else { return Ok(()) };
        match component {
            Component::ParentDir => drop(reached.pop()),
            other => reached.push(other),
        }
        rest = components.as_path().to_owned();

        let Ok(found) = reached.symlink_metadata() else { return Ok(()) };
        let place = inside(folder, &reached);
        let is_missing = reached.starts_with(TMP) && place.symlink_metadata().is_err();

        if found.is_symlink() && links < MAX_LINKS {
            let target = reached.read_link()?;
            if is_missing {
                std::os::unix::fs::symlink(&target, &place)?;
            }
            rest = target.join(rest);
            reached.pop();
            links += 1;
        } else if !found.is_dir() {
            return Ok(());
        } else if is_missing {
            std::fs::create_dir(&place)?;
        }
    }
}

/// Where `path`, which is in `/tmp`, lies in the `folder` that takes its place.
fn inside(folder: &Path, path: &Path) -> PathBuf {
    path.strip_prefix(TMP).map_or_else(|_| folder.to_owned(), |rest| folder.join(rest))
}

/// A path that the system gave has no null in it.
fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).unwrap_or_default()
}

fn write(file: &CStr, text: &str) -> Result<()> {
    let file = rustix::fs::open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, text.as_bytes()).map(drop)
}
