//! The Linux sandbox, which needs neither root nor a daemon.
//!
//! Four things hold a program. Landlock lets it only read. A seccomp filter refuses it the ways into
//! other processes, and hands every change to a file and every connection to the `supervisor`, which
//! makes those that are allowed on its behalf. Namespaces, where there are any, give it its own
//! `/tmp`, processes and loopback. And its `keeper` ends all that it started.

mod access;
mod git;
mod home;
mod keeper;
mod landlock_rules;
mod namespaces;
mod packages;
mod profile;
mod run_folder;
mod scripts;
mod start;
mod supervisor;
mod support;
mod sys;
mod syscalls;
mod toolchain;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gcs_contract::{ConnectorId, Digest, Result, TenantId};
use tempfile::TempDir;

use super::{Confined, Launch, PackageVersions, Sandbox};
use packages::Package;
use profile::Profile;
use run_folder::made;
use support::{Support, unavailable};

/// The default [`Sandbox`] on Linux 6.2 and later, on x86-64, AArch64 and RISC-V.
///
/// A program reads the system and its own toolchain, writes a private home and temporary folder,
/// and has what its [`Program`](gcs_contract::Program) adds to that.
#[derive(Debug)]
pub struct LinuxSandbox {
    folder: Option<PathBuf>,
    temporary: OnceLock<std::io::Result<TempDir>>,
}

impl LinuxSandbox {
    /// Keeps private homes and fetched packages in `folder`.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), temporary: OnceLock::new() }
    }

    /// Keeps them only as long as it lasts itself.
    pub fn temporary() -> Self {
        Self { folder: None, temporary: OnceLock::new() }
    }

    /// Fails, and says what is missing, unless this machine can confine a program. It blocks.
    pub fn check() -> Result<()> {
        Support::of_this_machine().map(drop)
    }

    fn folder_of(&self, tenant: &TenantId, connector: &ConnectorId) -> Result<PathBuf> {
        let all: &Path = match &self.folder {
            Some(folder) => folder,
            None => {
                self.temporary.get_or_init(tempfile::tempdir).as_ref().map_err(unavailable)?.path()
            }
        };
        Ok(all.join(tenant.as_str()).join(connector.as_str()))
    }
}

impl Sandbox for LinuxSandbox {
    fn is_platform(&self, platform: &str) -> bool {
        platform == "linux"
    }

    fn confine(&self, launch: &Launch<'_>) -> Result<Confined> {
        let support = Support::of_this_machine()?;
        let own = self.folder_of(launch.tenant, &launch.connector.connector_id)?;

        // Another program that gets the connector's name does not get this one's files.
        let identity = Digest::sha256_of(&(launch.user, &launch.program.command))?;
        let home = made(&own.join("homes").join(identity.short()))?;

        let mut profile = Profile::of(launch)?;
        let mut command = match Package::named_by(launch)? {
            Some(package) => package.command(&own, &home, launch, &mut profile)?,
            None => {
                toolchain::allow(launch.executable, launch, &mut profile);
                scripts::allow(launch, &mut profile);
                launch.command()
            }
        };

        for allowed in profile.allowed.iter().filter(|allowed| allowed.is_writable) {
            profile.protected.extend(git::protected_elsewhere(&allowed.path, launch));
        }
        if profile.changes_a_project() {
            toolchain::allow_runtimes_on_path(launch, &mut profile);
        }
        home::furnish(&home, launch, &mut profile, &mut command);
        start::confine(command, profile, &own.join("temp"), support)
    }

    fn package_versions(&self, launch: &Launch<'_>) -> Result<PackageVersions> {
        let own = self.folder_of(launch.tenant, &launch.connector.connector_id)?;
        Package::named_by(launch)?.ok_or_else(PackageVersions::unsupported)?.versions(&own, launch)
    }

    fn forget(&self, tenant: &TenantId, connector: &ConnectorId) {
        // The homes stay, since a server may have kept its user's work there.
        if let Ok(own) = self.folder_of(tenant, connector) {
            run_folder::remove(&own.join("packages"));
        }
    }
}
