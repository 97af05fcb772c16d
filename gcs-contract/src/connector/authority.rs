//! The most that a connector's configuration allows, and the part of it that one contract uses.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::destination::Destination;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::id::Name;
use crate::base::pattern::Pattern;
use crate::connector::credential::CredentialReference;
use crate::connector::folder::FolderReference;
use crate::connector::program::Program;

/// What a connector's configuration allows. The default allows nothing outside the process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Authority {
    /// If not empty, only the capabilities that match one of these patterns.
    pub include: Vec<Pattern>,
    /// Where requests may go.
    pub destinations: Vec<Destination>,
    /// Whether contracts may also name other destinations, such as the servers that an API
    /// description lists. Nothing is sent to one before its contract is approved.
    pub discovered_destinations: bool,
    /// Whether unencrypted HTTP may leave this machine.
    pub plain_http: bool,
    /// The descriptions that the connector may read in order to discover.
    pub documents: BTreeMap<Name, DocumentSource>,
    /// This machine's values for the folders that contracts name.
    pub folders: BTreeMap<Name, FolderReference>,
    /// This machine's values for the credentials that contracts name.
    pub credentials: BTreeMap<Name, CredentialReference>,
    /// This machine's commands for the programs that contracts name.
    pub programs: BTreeMap<Name, Program>,
    /// Whether the connector may use any HTTP method outside a call, as a protocol with sessions
    /// must.
    pub sessions: bool,
    /// Whether only reads are allowed.
    pub read_only: bool,
    /// Whether contracts may declare network, file or credential access that nothing confines.
    pub unconfined: bool,
}

/// Where an API description is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DocumentSource {
    /// A file.
    File(PathBuf),
    /// A URL, fetched without credentials.
    Url {
        /// The whole URL.
        url: String,
        /// Its origin, which redirects may not leave.
        origin: Destination,
    },
    /// The files in a folder, at any depth, to which a description may refer.
    Folder {
        /// The folder.
        path: PathBuf,
        /// The endings of the files' names, in lower case and without the dot.
        extensions: Vec<String>,
    },
    /// The URLs to which a description may refer. They are fetched without credentials.
    Site(Destination),
}

/// This machine's values for the names in one contract. An approval covers their hash.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Resources {
    /// The folders that the contract names.
    pub folders: BTreeMap<Name, FolderReference>,
    /// The credentials that the contract names.
    pub credentials: BTreeMap<Name, CredentialReference>,
    /// The programs that the contract names.
    pub programs: BTreeMap<Name, Program>,
}

impl Resources {
    /// The SHA-256 hash of the canonical JSON. Fails if a path is not Unicode.
    pub fn hash(&self) -> Result<Digest> {
        Digest::sha256_of(self)
    }
}
