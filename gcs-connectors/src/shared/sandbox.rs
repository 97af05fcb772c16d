//! What a person allows a program or a module beyond the sandbox's default.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gcs_contract::{
    Authority, CredentialReference, FolderReference, FolderUse, Name, Placement, Program, Result,
    SecretLocation,
};
use serde::{Deserialize, Serialize};

use super::settings::is_default;

/// How far a program's sandbox is widened. The default allows nothing more.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SandboxSettings {
    /// Folders and files that it may read.
    #[serde(skip_serializing_if = "is_default")]
    pub read: Vec<PathBuf>,
    /// Folders and files that it may read and change.
    #[serde(skip_serializing_if = "is_default")]
    pub write: Vec<PathBuf>,
    /// Whether it may use the network.
    #[serde(skip_serializing_if = "is_default")]
    pub network: bool,
    /// The memory of all its processes, in MiB.
    #[serde(skip_serializing_if = "is_default")]
    pub max_memory_mib: Option<u64>,
    /// The number of its processes.
    #[serde(skip_serializing_if = "is_default")]
    pub max_processes: Option<u32>,
}

impl SandboxSettings {
    /// Gives `program` what these settings allow, and adds that to the connector's `authority`.
    ///
    /// Unless the program `may_write`, it can only read the folders in `write`.
    pub(crate) fn apply(
        &self,
        program: &mut Program,
        may_write: bool,
        authority: &mut Authority,
    ) -> Result<()> {
        for (kind, paths, writable) in [("read", &self.read, false), ("write", &self.write, true)] {
            for (index, path) in paths.iter().enumerate() {
                let name: Name = format!("{kind}.{index}").parse()?;
                authority.folders.insert(name.clone(), whole_folder(path.clone(), writable));
                program.folders.insert(FolderUse::new(name, writable && may_write));
            }
        }

        program.network = self.network;
        program.max_processes = self.max_processes;
        program.max_memory_bytes = self.max_memory_mib.map(|mib| mib.saturating_mul(1 << 20));

        // With the network, a program can send what it has read to anybody.
        authority.unconfined |= self.network || !program.sandboxed;
        Ok(())
    }
}

/// The folder at `path`, with its hidden files.
pub(crate) fn whole_folder(path: PathBuf, writable: bool) -> FolderReference {
    let mut folder = FolderReference::new(path);
    folder.writable = writable;
    folder.show_hidden = true;
    folder
}

/// Gives `program` each of `secrets` in the environment variable of its name.
pub(crate) fn give_secrets(
    secrets: &BTreeMap<String, SecretLocation>,
    program: &mut Program,
    authority: &mut Authority,
) -> Result<()> {
    for (variable, location) in secrets {
        let name: Name = format!("env.{}", variable.to_ascii_lowercase()).parse()?;
        let credential = CredentialReference::new(location.clone(), Placement::default());

        authority.credentials.insert(name.clone(), credential);
        program.credentials.insert(variable.clone(), name);
    }
    Ok(())
}
