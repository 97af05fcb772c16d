//! The files through which one connector can read what another has written.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::{CapabilityContract, FilesystemAccess, FolderReference, Name};
use serde_json::Value;

use crate::places::is_under;
use crate::stakes::local_paths;

/// The folders and files on this machine that one call can use.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct FileReach {
    /// All of them.
    pub readable: BTreeSet<String>,
    /// Those that it can change.
    pub writable: BTreeSet<String>,
}

impl FileReach {
    /// What its contract is lent of `folders`. A program that nothing confines is taken at its arguments' word.
    pub fn of(
        contract: &CapabilityContract,
        folders: &BTreeMap<Name, FolderReference>,
        arguments: &Value,
    ) -> Self {
        let mut reach = Self::default();
        let mut add = |path: String, is_writable: bool| {
            reach.writable.extend(is_writable.then(|| path.clone()));
            reach.readable.insert(path);
        };

        for used in &contract.execution.folders {
            if let Some(folder) = folders.get(&used.name) {
                add(folder.path.to_string_lossy().into_owned(), used.writable);
            }
        }
        if contract.execution.filesystem == FilesystemAccess::Unrestricted {
            for path in local_paths(contract, arguments).into_iter().filter_map(Value::as_str) {
                add(path.to_owned(), true);
            }
        }
        reach
    }

    /// Whether it can read something at or below `written`.
    pub fn can_read_in(&self, written: &str) -> bool {
        self.readable.iter().any(|place| is_under(written, place) || is_under(place, written))
    }
}
