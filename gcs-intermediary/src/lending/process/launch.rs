//! From a program's name to a command that is ready to start.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use gcs_contract::{Error, ErrorKind, Name, Program, Result};
use secrecy::ExposeSecret;

use super::child::Child;
use crate::lending::grant::Grant;
use crate::lending::lender::Lender;
use crate::sandbox::Launch;
use crate::task::blocking;

/// Searched when the host passes on none of its environment.
const FALLBACK_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

impl Grant {
    /// Starts the configured program `name`, with its credentials in its environment.
    ///
    /// Fails if there is no such program or executable, or if it needs a sandbox that is not there.
    pub async fn start(&self, name: &Name) -> Result<Child> {
        self.loan.check_open()?;
        let program = self.record().authority.programs.get(name).ok_or_else(|| {
            Error::new(ErrorKind::OutOfBounds, format!("no program {name} is configured"))
        })?;
        let (lender, owned) = (Arc::clone(&self.loan.lender), program.clone());
        let mut command = blocking(move || prepare(&lender, &owned)).await?;
        for (variable, credential) in &program.credentials {
            let (_, secret) = self.loan.resolve(credential, false).await?;
            self.loan.note_secret(secret.expose_secret());
            command.env(variable, secret.expose_secret());
        }
        Child::start(command).map_err(|error| {
            let shown = program.command.first().map_or("", String::as_str);
            Error::new(ErrorKind::Unavailable, format!("cannot start {shown}: {error}"))
        })
    }
}

fn prepare(lender: &Lender, program: &Program) -> Result<Command> {
    let mut environment = lender.services.environment.clone();
    environment
        .extend(program.environment.iter().map(|(name, value)| (name.clone(), value.into())));
    environment.entry("PATH".into()).or_insert_with(|| FALLBACK_PATH.into());
    let executable = &locate(program, &environment)?;
    let launch =
        Launch { connector: &lender.record, program, executable, environment: &environment };
    match &lender.services.sandbox {
        _ if !program.sandboxed => Ok(launch.command()),
        Some(sandbox) => sandbox.confine(&launch),
        None => Err(Error::new(
            ErrorKind::SandboxUnavailable,
            "the program must run in a sandbox, and this host has none; to run it unconfined, add it with --no-sandbox",
        )),
    }
}

fn locate(program: &Program, environment: &BTreeMap<String, OsString>) -> Result<PathBuf> {
    let name = program.command.first().ok_or_else(|| Error::invalid("the command is empty"))?;
    let directory = program.directory.as_deref().unwrap_or(Path::new("."));
    let missing = |message| Error::new(ErrorKind::NotFound, message);
    if !directory.is_dir() {
        return Err(missing(format!("the working folder {} does not exist", directory.display())));
    }
    let path = environment.get("PATH");
    which::which_in(name, path, directory).map_err(|_| match Path::new(name).components().count() {
        1 => missing(format!(
            "the command {name} was not found in {}",
            path.map(|path| path.to_string_lossy()).unwrap_or_default()
        )),
        _ => missing(format!("{} is not an executable file", directory.join(name).display())),
    })
}
