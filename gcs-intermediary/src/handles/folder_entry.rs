//! What a listing says of one file or folder.

use std::time::{Duration, SystemTime};

use cap_std::fs::Metadata;
use gcs_contract::Digest;

/// A file's times move in steps, so a second change within one step would go unseen.
const FINE_STEP: Duration = Duration::from_millis(100);
/// That of a file system which keeps only whole seconds, or even ones.
const COARSE_STEP: Duration = Duration::from_secs(2);

/// A file or folder. Anything else, such as a device, is never shown.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FolderEntry {
    /// Its path in the lent folder.
    pub path: String,
    /// Whether it is a folder.
    pub is_folder: bool,
    /// Whether a symbolic link leads to it. A walk that follows links to folders may not end.
    pub is_link: bool,
    /// A file's size in bytes.
    pub size: u64,
    /// When it last changed.
    pub modified: Option<SystemTime>,
    /// A number that stands for this file, at this path, as it is now. It differs after any change,
    /// also one that puts the file's time back. A file that has only just changed has none.
    pub version: Option<u64>,
    /// Whether it has another name, through which it can change.
    pub(super) is_shared: bool,
}

impl FolderEntry {
    pub(super) fn new(path: String, metadata: &Metadata, is_link: bool) -> Self {
        let modified = metadata.modified().ok().map(cap_std::time::SystemTime::into_std);
        let identity = Identity::of(metadata);

        let changed =
            identity.changed.or(modified).filter(|at| metadata.is_file() && is_settled(*at));
        let version = changed.map(|changed| {
            let numbers = [
                identity.number.into(),
                metadata.len().into(),
                nanos(changed),
                modified.map_or(0, nanos),
            ];
            Digest::blake3_of_parts([
                numbers.map(u128::to_le_bytes).as_flattened(),
                path.as_bytes(),
            ])
            .to_u64()
        });

        Self {
            path,
            is_folder: metadata.is_dir(),
            is_link,
            size: if metadata.is_dir() { 0 } else { metadata.len() },
            modified,
            version,
            is_shared: metadata.is_file() && identity.names > 1,
        }
    }

    /// Whether a watch on its folder hears of all that could make this entry wrong.
    pub(super) fn is_watchable(&self) -> bool {
        !self.is_link && !self.is_shared && (self.is_folder || self.version.is_some())
    }
}

pub(super) fn child_path(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { [parent, name].join("/") }
}

/// What only some systems say of a file.
#[derive(Default)]
struct Identity {
    number: u64,
    names: u64,
    /// Unlike the time of modification, no program can set it.
    changed: Option<SystemTime>,
}

impl Identity {
    #[cfg(unix)]
    fn of(metadata: &Metadata) -> Self {
        use cap_std::fs::MetadataExt;

        let since = u64::try_from(metadata.ctime())
            .ok()
            .map(|seconds| Duration::new(seconds, metadata.ctime_nsec() as u32));
        Self {
            number: metadata.ino(),
            names: metadata.nlink(),
            changed: since.and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since)),
        }
    }

    #[cfg(not(unix))]
    fn of(_: &Metadata) -> Self {
        Self::default()
    }
}

fn is_settled(changed: SystemTime) -> bool {
    let step = if nanos(changed).is_multiple_of(1_000_000_000) { COARSE_STEP } else { FINE_STEP };
    changed.elapsed().unwrap_or_else(|ahead| ahead.duration()) > step
}

fn nanos(time: SystemTime) -> u128 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos()
}
