//! Folders: where one is on this machine, and how a contract or a program uses it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::id::Name;

/// A folder on this machine, or one file, which is then lent as a folder that holds only it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FolderReference {
    /// Where the folder or file is.
    pub path: PathBuf,
    /// Whether a contract may ask to change its files.
    pub writable: bool,
    /// Whether names that start with a dot can be seen.
    pub show_hidden: bool,
}

impl FolderReference {
    /// A read-only folder whose dotfiles are hidden.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), writable: false, show_hidden: false }
    }
}

/// A folder that a contract names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FolderUse {
    /// The folder's name in the connector's configuration.
    pub name: Name,
    /// Whether its files may be changed.
    pub writable: bool,
}

impl FolderUse {
    /// The use of the connector's folder `name`.
    pub fn new(name: Name, writable: bool) -> Self {
        Self { name, writable }
    }
}
