//! What confines a child process.

mod advice;
#[cfg(all(feature = "process", target_os = "linux"))]
mod linux;
mod mention;
mod private_files;
#[cfg(all(feature = "process", target_os = "linux"))]
pub(crate) mod proxy;
mod refusals;

pub(crate) use advice::Advice;
pub(crate) use refusals::Refusals;

use std::any::Any;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use gcs_contract::{
    Confinement, ConnectorId, ConnectorRecord, Error, ErrorKind, Program, Result, TenantId,
};
#[cfg(all(feature = "process", target_os = "linux"))]
pub use linux::LinuxSandbox;

/// Confines the programs that connectors start. Without one, only unsandboxed programs run.
pub trait Sandbox: Send + Sync {
    /// The command that runs the program under its profile. It may block.
    ///
    /// The intermediary adds a call's arguments, the secrets and the pipes, starts the command and
    /// stops it. Fail with [`SandboxUnavailable`](gcs_contract::ErrorKind::SandboxUnavailable) if
    /// the profile cannot be enforced. A program with [`hosts`](Program::hosts) starts only if the
    /// [`Confinement`] lists them too, and one with [`secret_hosts`](Program::secret_hosts) only in
    /// the built-in sandbox.
    fn confine(&self, launch: &Launch<'_>) -> Result<Confined>;

    /// Whether it is what an execution plan's `sandbox_profile.platform` calls `platform`.
    fn is_platform(&self, _platform: &str) -> bool {
        false
    }

    /// The version of the package that the program runs, and the latest that its registry has. It may block.
    fn package_versions(&self, _launch: &Launch<'_>) -> Result<PackageVersions> {
        Err(PackageVersions::unsupported())
    }

    /// Drops whatever was fetched for a connector that is being removed. It may block.
    fn forget(&self, _tenant: &TenantId, _connector: &ConnectorId) {}
}

/// The package that an `npx` or `uvx` command runs.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct PackageVersions {
    /// Its name.
    pub name: String,
    /// The version that runs.
    pub installed: String,
    /// The version that its registry calls the latest.
    pub latest: String,
}

impl PackageVersions {
    pub(crate) fn unsupported() -> Error {
        Error::new(
            ErrorKind::Unsupported,
            "it runs no npx or uvx package from a registry in the built-in sandbox",
        )
    }
}

/// This platform's own sandbox, if it has one, keeping its files in `folder` or else in a temporary
/// one.
pub(crate) fn builtin(folder: Option<PathBuf>) -> Option<Arc<dyn Sandbox>> {
    #[cfg(all(feature = "process", target_os = "linux"))]
    return Some(Arc::new(folder.map_or_else(LinuxSandbox::temporary, LinuxSandbox::in_folder)));
    #[cfg(not(all(feature = "process", target_os = "linux")))]
    folder.and(None)
}

/// A command, and what holds it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Confined {
    /// What to start.
    pub command: Command,
    /// What is really enforced, for the attestations. On Linux the intermediary also watches its
    /// bounds.
    pub confinement: Confinement,
    /// Dropped once the program has ended, such as a temporary folder.
    pub cleanup: Option<Box<dyn Any + Send>>,
    #[cfg(all(feature = "process", target_os = "linux"))]
    pub(crate) kept: Option<Kept>,
}

/// What the built-in sandbox adds to a command. That starts a keeper, which starts the program and
/// ends all that descends from it.
#[cfg(all(feature = "process", target_os = "linux"))]
#[derive(Debug)]
pub(crate) struct Kept {
    /// The keeper ends everything once this is closed.
    pub(crate) lifeline: std::io::PipeWriter,
    /// The folders to which the bound on disk applies.
    pub(crate) own_folders: Vec<PathBuf>,
}

impl Confined {
    /// `command` runs under `confinement`.
    pub fn new(command: Command, confinement: Confinement) -> Self {
        Self {
            command,
            confinement,
            cleanup: None,
            #[cfg(all(feature = "process", target_os = "linux"))]
            kept: None,
        }
    }
}

/// A program that is about to start.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// Whose program it is, with its trust class and folders.
    pub connector: &'a ConnectorRecord,
    /// In which tenant.
    pub tenant: &'a TenantId,
    /// The only user that it serves, if there is one.
    pub user: Option<&'a str>,
    /// The program.
    pub program: &'a Program,
    /// Where its executable was found.
    pub executable: &'a Path,
    /// Its whole environment, but for secrets.
    pub environment: &'a BTreeMap<String, OsString>,
    /// The host's part of that, before the program's own variables replaced any.
    pub host_environment: &'a BTreeMap<String, OsString>,
    /// What else a package manager needs to reach its registry: proxies, mirrors and certificates.
    pub fetch_environment: &'a BTreeMap<String, OsString>,
    /// The folders that it must never reach.
    pub protected: &'a [PathBuf],
    #[cfg(all(feature = "process", target_os = "linux"))]
    pub(crate) services: &'a LaunchServices,
}

/// What the intermediary has for the built-in sandbox alone.
#[cfg(all(feature = "process", target_os = "linux"))]
pub(crate) struct LaunchServices {
    pub(crate) proxy: Option<Arc<proxy::Proxy>>,
    pub(crate) refusals: Arc<Refusals>,
    pub(crate) network: crate::net::NetworkSettings,
    /// Whether the host lets programs have some of its environment.
    pub(crate) inherits_environment: bool,
}

#[cfg(all(feature = "process", target_os = "linux"))]
impl std::fmt::Debug for LaunchServices {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LaunchServices").finish_non_exhaustive()
    }
}

impl Launch<'_> {
    /// One of the host's variables, for finding the user's settings. It may hold a secret.
    #[cfg(all(feature = "process", target_os = "linux"))]
    fn user_variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name)
            .filter(|value| self.services.inherits_environment && !value.is_empty())
    }

    /// The command as it stands, with no confinement.
    pub fn command(&self) -> Command {
        let mut command = Command::new(self.executable);
        command.args(self.program.command.iter().skip(1)).env_clear().envs(self.environment);
        if let Some(directory) = &self.program.directory {
            command.current_dir(directory);
        }
        command
    }
}

/// What children may have of the host's environment: where things are, and the user's language.
pub(crate) const BASELINE_VARIABLES: [&str; 19] = [
    "HOME",
    "LANG",
    "LC_ALL",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "TMPDIR",
    "TZ",
    "USER",
    "APPDATA",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
];

pub(crate) const FETCH_VARIABLES: [&str; 15] = [
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "https_proxy",
    "http_proxy",
    "no_proxy",
    "NODE_EXTRA_CA_CERTS",
    "NPM_CONFIG_REGISTRY",
    "npm_config_registry",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "UV_NATIVE_TLS",
    "UV_PYTHON",
];
