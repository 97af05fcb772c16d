//! Noticing that a file has changed.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::UNIX_EPOCH;

/// For each path that was read, its size and time then. It differs once the file has changed.
pub(crate) type Stamps = BTreeMap<String, String>;

pub(crate) fn stamp(path: impl AsRef<Path>) -> String {
    let Ok(file) = path.as_ref().metadata() else { return String::new() };
    let changed = file.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
    format!("{} {}", file.len(), changed.unwrap_or_default().as_nanos())
}
