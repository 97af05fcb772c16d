//! Hearing from the system which names in a folder have changed.
//!
//! Linux queues the report before the change returns to whoever made it. So a listing with an empty
//! queue is as good as a new one. Other systems report late, and have no watcher.

pub(super) struct Change {
    pub(super) folder: String,
    pub(super) name: String,
}

#[cfg(target_os = "linux")]
pub(super) use linux::Watcher;

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::HashMap;
    use std::mem::MaybeUninit;
    use std::os::fd::{AsRawFd, OwnedFd};

    use cap_std::fs::{Dir, MetadataExt};
    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use super::Change;

    /// A user's programs share a few thousand to a million watches, and the others need some.
    const MAX_WATCHES: usize = 20_000;
    /// ext2 to ext4, XFS, Btrfs, F2FS, ZFS, bcachefs, tmpfs and overlayfs. One on a network, or in
    /// another program, changes without this kernel's knowledge.
    const LOCAL_FILE_SYSTEMS: [u32; 8] = [
        0xef53,
        0x5846_5342,
        0x9123_683e,
        0xf2f5_2010,
        0x2fc1_2fc1,
        0xca45_1a4e,
        0x0102_1994,
        0x794c_7630,
    ];

    pub(in crate::handles) struct Watcher {
        queue: OwnedFd,
        root: (u64, u64),
        paths: HashMap<i32, String>,
    }

    impl Watcher {
        pub(in crate::handles) fn new(root: &Dir) -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, root: identity(root)?, paths: HashMap::new() })
        }

        /// Says whether all changes in `folder`, which is at `path`, will be reported.
        pub(in crate::handles) fn add(&mut self, path: &str, folder: &Dir) -> bool {
            let is_local = rustix::fs::fstatfs(folder)
                .is_ok_and(|system| LOCAL_FILE_SYSTEMS.contains(&(system.f_type as u32)));
            if !is_local || self.paths.len() >= MAX_WATCHES {
                return false;
            }

            let of_names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
            let of_content = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
            let of_itself = WatchFlags::DELETE_SELF | WatchFlags::MOVE_SELF;
            let handle = format!("/proc/self/fd/{}", folder.as_raw_fd());
            let Ok(watch) =
                inotify::add_watch(&self.queue, handle, of_names | of_content | of_itself)
            else {
                return false;
            };

            // A folder that is mounted in two places has one watch.
            *self.paths.entry(watch).or_insert_with(|| path.to_owned()) == path
        }

        /// What has changed since the last time, or `None` if anything may have.
        pub(in crate::handles) fn changes(&mut self, root: &Dir) -> Option<Vec<Change>> {
            if identity(root)? != self.root {
                return None;
            }

            let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
            let mut reports = inotify::Reader::new(&self.queue, &mut buffer);
            let mut changes = Vec::new();
            loop {
                let report = match reports.next() {
                    Ok(report) => report,
                    Err(Errno::AGAIN) => return Some(changes),
                    Err(_) => return None,
                };

                // Without a name, it says that the queue ran over, or that a folder has moved, gone or
                // changed its mode. A folder that is moved in may take the place of a watched one.
                let name = report.file_name()?;
                if report.events().contains(ReadFlags::ISDIR)
                    && !report.events().contains(ReadFlags::CREATE)
                {
                    return None;
                }
                changes.push(Change {
                    folder: self.paths.get(&report.wd())?.clone(),
                    name: name.to_str().ok()?.to_owned(),
                });
            }
        }
    }

    fn identity(folder: &Dir) -> Option<(u64, u64)> {
        folder.dir_metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) enum Watcher {}

#[cfg(not(target_os = "linux"))]
impl Watcher {
    pub(super) fn new(_: &cap_std::fs::Dir) -> Option<Self> {
        None
    }

    pub(super) fn add(&mut self, _: &str, _: &cap_std::fs::Dir) -> bool {
        match *self {}
    }

    pub(super) fn changes(&mut self, _: &cap_std::fs::Dir) -> Option<Vec<Change>> {
        match *self {}
    }
}
