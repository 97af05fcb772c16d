//! Listings of folders that are kept between calls, and mended as the system reports changes.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cap_std::fs::Dir;
use parking_lot::Mutex;

use super::folder_entry::{FolderEntry, child_path};
use super::watcher::{Change, Watcher};

/// Each takes about 200 bytes. Further folders are listed anew each time.
const MAX_ENTRIES: usize = 1_000_000;
/// So many are looked at in a few milliseconds, and then nothing at all can go unseen.
const FEW_ENTRIES: usize = 2000;
/// The system does not report a write through mapped memory, or through a name that was made
/// elsewhere since. So everything is looked at again after this time.
const MAX_AGE: Duration = Duration::from_secs(60);

/// Those of one connector, by where each of its lent folders is.
#[derive(Default)]
pub(super) struct KeptListings(Mutex<HashMap<PathBuf, Arc<Mutex<Listings>>>>);

impl KeptListings {
    pub(super) fn of(&self, location: &Path) -> Arc<Mutex<Listings>> {
        Arc::clone(self.0.lock().entry(location.to_owned()).or_default())
    }
}

/// Those within one lent folder.
#[derive(Default)]
pub(super) struct Listings {
    /// With when it began. Without one, nothing is kept.
    watcher: Option<(Watcher, Instant)>,
    by_path: HashMap<String, Listing>,
    entry_count: usize,
}

struct Listing {
    entries: Arc<Vec<FolderEntry>>,
    /// The names that have changed, or may change unreported.
    doubtful: BTreeSet<String>,
}

impl Listings {
    /// Takes in what has changed since the last time.
    pub(super) fn catch_up(&mut self, root: &Dir) {
        let watcher = self.watcher.as_mut().filter(|(_, began)| began.elapsed() < MAX_AGE);
        let Some(changes) = watcher.and_then(|(watcher, _)| watcher.changes(root)) else {
            *self = Self {
                watcher: Watcher::new(root).map(|watcher| (watcher, Instant::now())),
                ..Self::default()
            };
            return;
        };

        if self.entry_count <= FEW_ENTRIES {
            self.by_path.clear();
            self.entry_count = 0;
        }
        for Change { folder, name } in changes {
            if let Some(listing) = self.by_path.get_mut(&folder) {
                listing.doubtful.insert(name);
            }
        }
    }

    pub(super) fn unchanged(&self, path: &str) -> Option<Arc<Vec<FolderEntry>>> {
        let listing = self.by_path.get(path).filter(|listing| listing.doubtful.is_empty())?;
        Some(Arc::clone(&listing.entries))
    }

    /// The listing of `folder`, which is at `path`, with its doubtful names described anew. `None` if
    /// none is kept.
    pub(super) fn mend(
        &mut self,
        path: &str,
        folder: &Dir,
        describe: impl Fn(&str) -> Option<FolderEntry>,
    ) -> Option<Arc<Vec<FolderEntry>>> {
        let listing = self.by_path.get_mut(path)?;
        let entries = Arc::make_mut(&mut listing.entries);
        self.entry_count -= entries.len();

        let mut added = Vec::new();
        let mut gone = BTreeSet::new();
        listing.doubtful.retain(|name| {
            let path = child_path(path, name);
            let now = describe(name);
            let stays_doubtful = match &now {
                Some(entry) => !entry.is_watchable(),
                // A link that leads nowhere may lead somewhere tomorrow.
                None => folder.symlink_metadata(name).is_ok_and(|own| own.is_symlink()),
            };

            match (entries.binary_search_by(|entry| entry.path.cmp(&path)), now) {
                (Ok(at), Some(entry)) => entries[at] = entry,
                (Ok(_), None) => drop(gone.insert(path)),
                (Err(_), entry) => added.extend(entry),
            }
            stays_doubtful
        });

        if !gone.is_empty() {
            entries.retain(|entry| !gone.contains(&entry.path));
        }
        if !added.is_empty() {
            entries.append(&mut added);
            entries.sort_by(|one, other| one.path.cmp(&other.path));
        }
        self.entry_count += entries.len();
        Some(Arc::clone(&listing.entries))
    }

    /// Asks to hear of changes in `folder`, which is at `path`, and says whether all will be reported.
    pub(super) fn watch(&mut self, path: &str, folder: &Dir) -> bool {
        self.entry_count < MAX_ENTRIES
            && self.watcher.as_mut().is_some_and(|(watcher, _)| watcher.add(path, folder))
    }

    /// Keeps the listing of a folder that is watched. `links` are the names of its symbolic links.
    pub(super) fn keep(&mut self, path: &str, entries: &Arc<Vec<FolderEntry>>, links: Vec<String>) {
        let unwatchable = entries.iter().filter(|entry| !entry.is_watchable());
        let names = unwatchable.filter_map(|entry| entry.path.rsplit('/').next()).map(String::from);

        self.entry_count += entries.len();
        self.by_path.insert(
            path.to_owned(),
            Listing { entries: Arc::clone(entries), doubtful: names.chain(links).collect() },
        );
    }
}
