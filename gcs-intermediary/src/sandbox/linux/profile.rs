//! What one program may use.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gcs_contract::{Error, ErrorKind, Result, TrustClass};

use crate::sandbox::Launch;

const SYSTEM: &str = "/bin /etc /etc/resolv.conf /lib /lib32 /lib64 /nix/store /sbin /snap /usr /var/lib/ca-certificates \
    /proc/cpuinfo /proc/filesystems /proc/loadavg /proc/meminfo /proc/stat /proc/sys/kernel /proc/sys/vm /proc/uptime /proc/version \
    /sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm /dev/random /dev/urandom /dev/zero";

pub(super) struct Profile {
    /// What it needs in order to run at all. It reads these, apart from whatever is `barred`.
    pub(super) needed: Vec<PathBuf>,
    /// Folders whose names it may list.
    pub(super) listed: Vec<PathBuf>,
    pub(super) barred: Vec<PathBuf>,
    /// What a person allowed, or the sandbox fetched; and whether it may be changed.
    pub(super) allowed: Vec<(PathBuf, bool)>,
    /// The sandbox's own folders for it to write in.
    pub(super) own: Vec<PathBuf>,
    pub(super) network: bool,
    /// Whether it may set the modes and times of the files that it has open.
    pub(super) sets_metadata: bool,
    pub(super) max_memory_bytes: u64,
    pub(super) max_processes: u32,
}

impl Profile {
    pub(super) fn of(launch: &Launch<'_>) -> Result<Self> {
        let (mut profile, program) = (Self::least(launch), launch.program);
        for used in &program.folders {
            // Its path was resolved when it was approved, and a link may have taken its place since.
            let folder = launch
                .connector
                .authority
                .folders
                .get(&used.name)
                .filter(|it| it.path.canonicalize().is_ok_and(|real| real == it.path));
            let moved = || {
                Error::new(
                    ErrorKind::OutOfBounds,
                    format!(
                        "the folder {} is gone, or now leads somewhere that was not approved",
                        used.name
                    ),
                )
            };
            profile.allowed.push((folder.ok_or_else(moved)?.path.clone(), used.writable));
            profile.sets_metadata |= used.writable;
        }
        profile.network = program.network;
        profile.max_memory_bytes = program.max_memory_bytes.unwrap_or(profile.max_memory_bytes);
        profile.max_processes = program.max_processes.unwrap_or(profile.max_processes);
        Ok(profile)
    }

    /// The system, and the bounds of the connector's trust class.
    pub(super) fn least(launch: &Launch<'_>) -> Self {
        let is_known =
            !matches!(launch.connector.trust_class, TrustClass::Community | TrustClass::Unverified);
        let mut barred = launch.protected.to_vec();
        // Root owns the system's secrets, so their modes alone would not keep it out.
        if rustix::process::geteuid().is_root() {
            let entries = walkdir::WalkDir::new("/etc").into_iter().flatten();
            barred.extend(
                entries
                    .filter(|it| it.metadata().is_ok_and(|it| it.permissions().mode() & 0o004 == 0))
                    .map(|it| it.into_path()),
            );
        }
        Self {
            needed: SYSTEM.split_whitespace().map(Into::into).collect(),
            listed: Vec::new(),
            barred,
            allowed: Vec::new(),
            own: Vec::new(),
            network: false,
            sets_metadata: false,
            max_memory_bytes: if is_known { 8 << 30 } else { 2 << 30 },
            max_processes: if is_known { 512 } else { 64 },
        }
    }

    /// The `needed` paths that exist. Landlock has no exceptions, so a folder with something barred
    /// in it gives way to its other entries.
    pub(super) fn readable(&self) -> Vec<PathBuf> {
        let (mut pending, mut found): (Vec<_>, _) =
            (self.needed.iter().filter_map(|it| it.canonicalize().ok()).collect(), Vec::new());
        while let Some(path) = pending.pop() {
            if self.barred.iter().any(|barred| path.starts_with(barred)) {
                continue;
            } else if !self.holds_barred(&path) {
                found.push(path);
                continue;
            }
            let entries = path.read_dir().into_iter().flatten().flatten();
            pending.extend(
                entries
                    .filter(|it| it.file_type().is_ok_and(|it| !it.is_symlink()))
                    .map(|it| it.path()),
            );
        }
        found
    }

    pub(super) fn holds_barred(&self, folder: &Path) -> bool {
        self.barred.iter().any(|barred| barred.starts_with(folder))
    }
}
