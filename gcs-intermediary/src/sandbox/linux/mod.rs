//! The Linux sandbox: Landlock for files, seccomp for sockets, and neither root nor a daemon.

mod kernel;
mod packages;
mod profile;
mod syscalls;
mod toolchain;

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gcs_contract::{ConnectorId, Digest, Error, ErrorKind, Result, TenantId};
use tempfile::TempDir;

use super::{Confined, Launch, Sandbox};
use packages::Package;
use profile::Profile;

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

    fn folder_of(&self, tenant: &TenantId, connector: &ConnectorId) -> Result<PathBuf> {
        let temporary = || {
            self.temporary
                .get_or_init(tempfile::tempdir)
                .as_ref()
                .map(TempDir::path)
                .map_err(unavailable)
        };
        Ok(self
            .folder
            .as_deref()
            .map_or_else(temporary, Ok)?
            .join(tenant.as_str())
            .join(connector.as_str()))
    }
}

impl Sandbox for LinuxSandbox {
    fn confine(&self, launch: &Launch<'_>) -> Result<Confined> {
        let own = self.folder_of(launch.tenant, &launch.connector.connector_id)?;
        // Another program that gets the connector's name does not get this one's files.
        let home = made(
            &own.join("homes")
                .join(Digest::sha256_of(&(launch.user, &launch.program.command))?.short()),
        )?;
        let temp = tempfile::tempdir_in(made(&own.join("temp"))?).map_err(unavailable)?;
        let mut profile = Profile::of(launch)?;
        let mut command = match Package::named_by(launch)? {
            Some(package) => package.command(&own.join("packages"), launch, &mut profile)?,
            None => {
                toolchain::allow(launch.executable, launch, &mut profile);
                toolchain::allow_script(launch, &mut profile);
                launch.command()
            }
        };
        for (variable, folder) in [("HOME", &*home), ("TMPDIR", temp.path())] {
            profile.own.push(folder.into());
            if !launch.program.environment.contains_key(variable) {
                command.env(variable, folder);
            }
        }
        let confinement = kernel::confine(&mut command, &profile)?;
        Ok(Confined { command, confinement, cleanup: Some(Box::new(temp)) })
    }

    fn forget(&self, tenant: &TenantId, connector: &ConnectorId) {
        // The homes stay, since a server may have kept its user's work there.
        drop(
            self.folder_of(tenant, connector)
                .map(|own| std::fs::remove_dir_all(own.join("packages"))),
        );
    }
}

fn made(folder: &Path) -> Result<PathBuf> {
    let making = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
    making
        .and_then(|()| folder.canonicalize())
        .map_err(|error| unavailable(format!("{}: {error}", folder.display())))
}

fn unavailable(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::SandboxUnavailable, format!("the sandbox cannot be set up: {why}"))
}
