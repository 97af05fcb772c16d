//! What one program may use.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcs_contract::{Error, ErrorKind, FolderUse, Result, TrustClass};

use crate::sandbox::Launch;
use crate::sandbox::proxy::Proxy;
use crate::sandbox::refusals::Refusals;

const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    // Often a link that leads out of `/etc`.
    "/etc/resolv.conf",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/sbin",
    "/snap",
    "/usr",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    // Browsers.
    "/opt/brave.com",
    "/opt/google/chrome",
    "/opt/microsoft/msedge",
    "/proc/cpuinfo",
    "/proc/filesystems",
    "/proc/loadavg",
    "/proc/meminfo",
    "/proc/stat",
    "/proc/sys/fs",
    "/proc/sys/kernel",
    "/proc/sys/vm",
    "/proc/uptime",
    "/proc/version",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
    "/sys/kernel/mm",
    "/dev/random",
    "/dev/urandom",
];

/// A folder or file that a person allowed, or the sandbox fetched.
#[derive(Clone)]
pub(super) struct Allowed {
    pub(super) path: PathBuf,
    pub(super) is_writable: bool,
}

pub(super) struct Profile {
    /// What it needs in order to run at all. It reads these, apart from whatever is `barred`.
    pub(super) needed: Vec<PathBuf>,
    /// Folders whose names it may list.
    pub(super) listed: Vec<PathBuf>,
    pub(super) barred: Vec<PathBuf>,
    pub(super) allowed: Vec<Allowed>,
    /// The sandbox's own folders for it to write in.
    pub(super) own: Vec<PathBuf>,
    pub(super) home: Option<PathBuf>,
    /// What stays read-only in its writable folders, besides what always does.
    pub(super) protected: Vec<PathBuf>,
    /// Whether it has the machine's network as it is.
    pub(super) has_network: bool,
    /// Otherwise its only way out, if it has one.
    pub(super) proxy: Option<Arc<Proxy>>,
    /// Whether it is of no use without that proxy.
    pub(super) needs_proxy: bool,
    /// Further authorities that it trusts, as files.
    pub(super) certificates: Vec<PathBuf>,
    /// Those that the host's own settings add, as PEM.
    pub(super) extra_roots: Vec<u8>,
    pub(super) refusals: Arc<Refusals>,
    pub(super) max_memory_bytes: u64,
    pub(super) max_processes: u32,
    pub(super) max_disk_bytes: u64,
}

impl Profile {
    pub(super) fn of(launch: &Launch<'_>) -> Result<Self> {
        let program = launch.program;
        let mut profile = Self::least(launch);
        for used in &program.folders {
            profile
                .allowed
                .push(Allowed { path: path_of(used, launch)?, is_writable: used.writable });
        }

        profile.has_network = program.network;
        profile.proxy.clone_from(&launch.services.proxy);
        profile.needs_proxy = !program.hosts.is_empty();
        profile.max_memory_bytes = program.max_memory_bytes.unwrap_or(profile.max_memory_bytes);
        profile.max_processes = program.max_processes.unwrap_or(profile.max_processes);
        profile.max_disk_bytes = program.max_disk_bytes.unwrap_or(profile.max_disk_bytes);
        Ok(profile)
    }

    /// The system, and the bounds of the connector's trust class.
    pub(super) fn least(launch: &Launch<'_>) -> Self {
        let is_known =
            !matches!(launch.connector.trust_class, TrustClass::Community | TrustClass::Unverified);

        let mut barred = launch.protected.to_vec();
        // Root owns the system's secrets, so their modes alone would not keep it out.
        if rustix::process::geteuid().is_root() {
            barred.extend(private_system_files());
        }

        let mut needed: Vec<PathBuf> = SYSTEM.iter().map(Into::into).collect();
        let certificates =
            launch.fetch_environment.iter().filter(|(name, _)| name.contains("CERT"));
        let certificates: Vec<PathBuf> = certificates.map(|(_, path)| path.into()).collect();
        needed.extend(certificates.iter().cloned());

        Self {
            needed,
            listed: Vec::new(),
            barred,
            allowed: Vec::new(),
            own: Vec::new(),
            home: None,
            protected: Vec::new(),
            has_network: false,
            proxy: None,
            needs_proxy: false,
            certificates,
            extra_roots: launch.services.network.extra_roots_pem.clone(),
            refusals: Arc::clone(&launch.services.refusals),
            max_memory_bytes: if is_known { 8 << 30 } else { 2 << 30 },
            max_processes: if is_known { 512 } else { 64 },
            max_disk_bytes: if is_known { 16 << 30 } else { 2 << 30 },
        }
    }

    /// The `needed` paths that exist. Landlock has no exceptions, so a folder with something barred
    /// in it gives way to its other entries.
    pub(super) fn readable(&self) -> Vec<PathBuf> {
        let mut pending: Vec<_> =
            self.needed.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let mut found = Vec::new();

        while let Some(path) = pending.pop() {
            if self.barred.iter().any(|barred| path.starts_with(barred)) {
                continue;
            }
            if !self.holds_barred(&path) {
                found.push(path);
                continue;
            }

            let entries = path.read_dir().into_iter().flatten().flatten();
            let entries =
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
            pending.extend(entries.map(|entry| entry.path()));
        }
        found
    }

    /// Whether it works in a person's folder, as a developer's tools do.
    pub(super) fn changes_a_project(&self) -> bool {
        self.allowed.iter().any(|allowed| allowed.is_writable)
    }

    pub(super) fn holds_barred(&self, folder: &Path) -> bool {
        self.barred.iter().any(|barred| barred.starts_with(folder))
    }
}

fn path_of(used: &FolderUse, launch: &Launch<'_>) -> Result<PathBuf> {
    // Its path was resolved when it was approved, and a link may have taken its place since.
    let folders = &launch.connector.authority.folders;
    let is_in_place = |path: &Path| match path.canonicalize() {
        Ok(real) => real == path,
        // A protected file can be allowed before it exists.
        Err(_) => {
            let mut others = folders.values().filter(|other| other.writable && other.path != path);
            others.any(|other| path.starts_with(&other.path))
        }
    };

    let folder = folders.get(&used.name).filter(|folder| is_in_place(&folder.path));
    folder.map(|folder| folder.path.clone()).ok_or_else(|| {
        let name = &used.name;
        let message =
            format!("the folder {name} is gone, or now leads somewhere that was not approved");
        Error::new(ErrorKind::OutOfBounds, message)
    })
}

fn private_system_files() -> impl Iterator<Item = PathBuf> {
    let is_private = |entry: &walkdir::DirEntry| {
        entry.metadata().is_ok_and(|found| found.permissions().mode() & 0o004 == 0)
    };
    let entries = walkdir::WalkDir::new("/etc").into_iter().flatten();
    entries.filter(is_private).map(walkdir::DirEntry::into_path)
}
