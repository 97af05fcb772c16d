//! A program that a connector may start.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::destination::Destination;
use crate::base::id::Name;
use crate::connector::folder::FolderUse;

/// This machine's command for a program that contracts name. An approval covers all of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Program {
    /// The executable and its arguments. No shell reads them.
    pub command: Vec<String>,
    /// If the command is `npx` or `uvx`, the version of its package, in place of any that it names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package_version: Option<String>,
    /// The folder in which the program starts.
    pub directory: Option<PathBuf>,
    /// The environment variables that the program gets besides those that every program gets.
    pub environment: BTreeMap<String, String>,
    /// The variables that hold secrets, each with the name of its credential.
    pub credentials: BTreeMap<String, Name>,
    /// Whether `${NAME}` in the command is replaced by that variable's secret, which every user of
    /// this machine can then read in the list of processes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub secrets_in_arguments: bool,
    /// Whether the program runs in the sandbox. If not, it can do whatever the host's user can.
    pub sandboxed: bool,
    /// The connector's folders and files that the sandbox lets the program use.
    pub folders: BTreeSet<FolderUse>,
    /// Whether the sandbox lets the program reach any address.
    pub network: bool,
    /// Otherwise, the only hosts that the program can reach.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub hosts: BTreeSet<Destination>,
    /// The variables whose secrets the program never sees, each with those of its hosts that get
    /// the secret in place of what the variable holds.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub secret_hosts: BTreeMap<String, BTreeSet<Destination>>,
    /// How much memory the program's processes may use in all. If unset, its trust class decides.
    pub max_memory_bytes: Option<u64>,
    /// How many processes the program may have. If unset, its trust class decides.
    pub max_processes: Option<u32>,
    /// How much the program's own folders may hold. If unset, its trust class decides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_disk_bytes: Option<u64>,
}

impl Program {
    /// A program that runs `command` in the sandbox, with no folders, network or credentials.
    pub fn new(command: Vec<String>) -> Self {
        Self {
            command,
            package_version: None,
            directory: None,
            environment: BTreeMap::new(),
            credentials: BTreeMap::new(),
            secrets_in_arguments: false,
            sandboxed: true,
            folders: BTreeSet::new(),
            network: false,
            hosts: BTreeSet::new(),
            secret_hosts: BTreeMap::new(),
            max_memory_bytes: None,
            max_processes: None,
            max_disk_bytes: None,
        }
    }
}

/// What was enforced on the code that carried out a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Confinement {
    /// The sandbox that was used, such as `landlock-6+seccomp+namespaces` or `wasmi`; or `none`.
    pub mechanism: String,
    /// What was held to the contract: any of `files`, `protected_files`, `network`, `signals` and
    /// `other_processes`.
    pub restricts: BTreeSet<String>,
    /// The bound on the code's memory, if there was one.
    pub max_memory_bytes: Option<u64>,
    /// The bound on the number of its processes, if there was one.
    pub max_processes: Option<u32>,
    /// The bound on what its own folders hold, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_disk_bytes: Option<u64>,
    /// The only hosts that it could reach, if `network` was restricted.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub hosts: BTreeSet<Destination>,
}

impl Confinement {
    /// Records that `mechanism` restricted what `restricts` lists, and set no bounds.
    pub fn new<'a>(
        mechanism: impl Into<String>,
        restricts: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self {
            mechanism: mechanism.into(),
            restricts: restricts.into_iter().map(Into::into).collect(),
            max_memory_bytes: None,
            max_processes: None,
            max_disk_bytes: None,
            hosts: BTreeSet::new(),
        }
    }
}
