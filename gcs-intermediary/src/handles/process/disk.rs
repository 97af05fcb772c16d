//! How much a program's own folders hold.

use std::collections::HashSet;
use std::fs::Metadata;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::process::Pid;

/// Counting may take this share of the time.
const REST_PER_COUNT: u32 = 20;
/// Others may free as much as the program takes, so the disk's free space is only a hint.
const LONGEST_REST: Duration = Duration::from_secs(30);
/// An empty file takes an entry and an inode.
const LEAST_FILE_BYTES: u64 = 512;

pub(super) struct DiskWatch {
    folders: Vec<PathBuf>,
    most_bytes: u64,
    last: Option<Count>,
}

struct Count {
    bytes: u64,
    free_bytes: Vec<u64>,
    ended: Instant,
    took: Duration,
}

impl DiskWatch {
    pub(super) fn new(folders: Vec<PathBuf>, most_bytes: u64) -> Self {
        Self { folders, most_bytes, last: None }
    }

    /// Whether the folders are beyond the bound and growing. A program that finds them full may
    /// still run, and clear them.
    pub(super) fn is_exceeded(&mut self, processes: &[Pid]) -> bool {
        let free_bytes: Vec<_> = self.folders.iter().map(|folder| free_bytes(folder)).collect();
        if self.last.as_ref().is_some_and(|last| !self.is_due(last, &free_bytes)) {
            return false;
        }

        let began = Instant::now();
        let bytes = count(&self.folders, processes);
        let count = Count { bytes, free_bytes, ended: Instant::now(), took: began.elapsed() };
        self.last.replace(count).is_some_and(|last| bytes > self.most_bytes.max(last.bytes))
    }

    fn is_due(&self, last: &Count, free_bytes: &[u64]) -> bool {
        let changes = last.free_bytes.iter().zip(free_bytes);
        let taken = changes.map(|(before, now)| before.saturating_sub(*now)).max().unwrap_or(0);
        let may_be_full = last.bytes.saturating_add(taken) > self.most_bytes && taken > 0;

        let rest = last.ended.elapsed();
        rest > last.took * REST_PER_COUNT && (may_be_full || rest > LONGEST_REST)
    }
}

fn free_bytes(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(0, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

fn count(folders: &[PathBuf], processes: &[Pid]) -> u64 {
    let mut seen = HashSet::new();
    let mut total = 0;
    let mut add = |file: &Metadata| {
        if seen.insert((file.dev(), file.ino())) {
            total += LEAST_FILE_BYTES.max(file.blocks() * 512);
        }
    };

    let mut pending = folders.to_vec();
    while let Some(folder) = pending.pop() {
        for entry in entries_of(&folder) {
            let Ok(file) = entry.metadata() else { continue };
            add(&file);
            if file.is_dir() {
                pending.push(entry.path());
            }
        }
    }

    // A file that was removed takes its room for as long as it is open.
    let disks: Vec<_> =
        folders.iter().filter_map(|folder| Some(folder.metadata().ok()?.dev())).collect();
    for process in processes {
        let open = std::fs::read_dir(format!("/proc/{}/fd", process.as_raw_pid()));
        let files =
            open.into_iter().flatten().flatten().filter_map(|link| link.path().metadata().ok());
        files
            .filter(|file| file.nlink() == 0 && disks.contains(&file.dev()))
            .for_each(|file| add(&file));
    }
    total
}

/// A folder that the program has closed to its own user is opened again, or it could hide any amount.
fn entries_of(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    if folder.symlink_metadata().is_ok_and(|found| found.permissions().mode() & 0o500 != 0o500) {
        let _ = reopen(folder);
    }
    folder.read_dir().into_iter().flatten().flatten()
}

fn reopen(folder: &Path) -> rustix::io::Result<()> {
    use std::os::fd::AsRawFd;

    // The program may put a link on the way meanwhile.
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let strictly = rustix::fs::ResolveFlags::NO_SYMLINKS;
    let handle = rustix::fs::openat2(rustix::fs::CWD, folder, flags, Mode::empty(), strictly)?;

    let mode = Mode::from_raw_mode(rustix::fs::fstat(&handle)?.st_mode | 0o500);
    rustix::fs::chmod(format!("/proc/self/fd/{}", handle.as_raw_fd()), mode)
}
