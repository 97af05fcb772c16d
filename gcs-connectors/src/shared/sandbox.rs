//! What a person allows a program or a module beyond the sandbox's default.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use gcs_contract::{
    Authority, CredentialReference, Destination, Error, FolderReference, FolderUse, Name,
    Placement, Program, Result, SecretLocation,
};
use serde::{Deserialize, Serialize};

use super::settings::{is_default, with_private_network};

/// How far a program's sandbox is widened. The default allows nothing more.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SandboxSettings {
    /// Folders and files that it may read.
    #[serde(skip_serializing_if = "is_default")]
    pub read: Vec<PathBuf>,
    /// Folders and files that it may read and change, apart from the
    /// [protected files](gcs_contract::protected_files) in them.
    #[serde(skip_serializing_if = "is_default")]
    pub write: Vec<PathBuf>,
    /// The hosts that it may reach, as [`Destination::host`] reads them.
    #[serde(skip_serializing_if = "is_default")]
    pub hosts: Vec<String>,
    /// The variables of `secret_env` that hold only a placeholder, each with the hosts that get the
    /// secret in its place. It may reach those too.
    #[serde(skip_serializing_if = "is_default")]
    pub secret_hosts: BTreeMap<String, Vec<String>>,
    /// Whether it may reach any address.
    #[serde(skip_serializing_if = "is_default")]
    pub network: bool,
    /// The memory of all its processes, in MiB.
    #[serde(skip_serializing_if = "is_default")]
    pub max_memory_mib: Option<u64>,
    /// The number of its processes.
    #[serde(skip_serializing_if = "is_default")]
    pub max_processes: Option<u32>,
    /// What its home and its temporary files may hold, in MiB.
    #[serde(skip_serializing_if = "is_default")]
    pub max_disk_mib: Option<u64>,
}

impl SandboxSettings {
    /// Adds all that `more` allows. Its bounds replace these.
    pub fn widen(&mut self, more: &Self) {
        add_new(&mut self.read, &more.read);
        add_new(&mut self.write, &more.write);
        add_new(&mut self.hosts, &more.hosts);
        for (variable, hosts) in &more.secret_hosts {
            add_new(self.secret_hosts.entry(variable.clone()).or_default(), hosts);
        }

        self.network |= more.network;
        self.max_memory_mib = more.max_memory_mib.or(self.max_memory_mib);
        self.max_processes = more.max_processes.or(self.max_processes);
        self.max_disk_mib = more.max_disk_mib.or(self.max_disk_mib);
    }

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

        let bytes = |mib: u64| mib.saturating_mul(1 << 20);
        program.network = self.network;
        program.max_processes = self.max_processes;
        program.max_memory_bytes = self.max_memory_mib.map(bytes);
        program.max_disk_bytes = self.max_disk_mib.map(bytes);

        // With the network, a program can send what it has read to anybody.
        authority.unconfined |= self.network || !program.sandboxed;
        Ok(())
    }

    /// Gives `program`, which has its secrets already, its hosts. Their names may lead to a private
    /// network if that `is_private_allowed`.
    pub(crate) fn apply_hosts(
        &self,
        program: &mut Program,
        is_private_allowed: bool,
    ) -> Result<()> {
        let parse = |hosts: &[String]| -> Result<BTreeSet<_>> {
            let parsed = hosts.iter().map(|host| Destination::host(host));
            parsed.map(|host| Ok(with_private_network(host?, is_private_allowed))).collect()
        };

        let is_held = program.sandboxed && !self.network;
        let hosts = parse(&self.hosts).map_err(|error| error.context("sandbox.hosts"))?;
        // A contract must not name hosts as if they were all.
        if is_held {
            program.hosts = hosts;
        }

        for (variable, hosts) in &self.secret_hosts {
            let refuse =
                |why: &str| Err(Error::invalid(format!("sandbox.secret_hosts: {variable} {why}")));
            if !program.credentials.contains_key(variable) {
                return refuse("is not among the program's secrets (secret_env)");
            }
            if !is_held {
                return refuse(
                    "can be kept from a program only if that has neither sandbox.network nor no_sandbox",
                );
            }
            if hosts.is_empty() {
                return refuse("has no host");
            }

            let hosts = parse(hosts).map_err(|error| error.context("sandbox.secret_hosts"))?;
            program.hosts.extend(hosts.iter().cloned());
            program.secret_hosts.insert(variable.clone(), hosts);
        }
        Ok(())
    }
}

fn add_new<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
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
