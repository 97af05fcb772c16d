//! What confines a child process.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use gcs_contract::{ConnectorRecord, Program, Result};

/// Confines the programs that connectors start. Without one, only unsandboxed programs run.
pub trait Sandbox: Send + Sync {
    /// The command that runs the program under its profile. It may block.
    ///
    /// The intermediary adds the secrets and pipes, starts the command and stops it. Fail with
    /// [`SandboxUnavailable`](gcs_contract::ErrorKind::SandboxUnavailable) if the profile cannot
    /// be enforced.
    fn confine(&self, launch: &Launch<'_>) -> Result<Command>;
}

/// A program that is about to start.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// Whose program it is, with its trust class and folders.
    pub connector: &'a ConnectorRecord,
    /// The program.
    pub program: &'a Program,
    /// Where its executable was found.
    pub executable: &'a Path,
    /// Its whole environment, but for secrets.
    pub environment: &'a BTreeMap<String, OsString>,
}

impl Launch<'_> {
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
