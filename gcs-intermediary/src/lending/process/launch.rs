//! From a program's name to a command that is ready to start.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcs_contract::{Confinement, Error, ErrorKind, Name, Program, Result};
use secrecy::ExposeSecret;

use super::child::Child;
use crate::lending::grant::Grant;
use crate::lending::loan::Loan;
use crate::sandbox::{Confined, Launch};
use crate::sanitize::is_secret;
use crate::task::blocking;

/// Searched when the host passes on none of its environment.
const FALLBACK_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

impl Grant {
    /// Starts the configured program `name`, with its credentials in its environment.
    ///
    /// Fails if there is no such program or executable, or if it needs a sandbox that is not there.
    pub async fn start(&self, name: &Name) -> Result<Child> {
        start(&self.loan, name, &[]).await
    }

    /// Fetches what the program `name` needs, without starting it. Fails as [`start`](Self::start) does.
    pub async fn prepare(&self, name: &Name) -> Result<()> {
        let (loan, program) = (Arc::clone(&self.loan), configured(&self.loan, name)?.clone());
        blocking(move || prepare(&loan, &program).map(drop)).await
    }
}

fn configured<'a>(loan: &'a Loan, name: &Name) -> Result<&'a Program> {
    loan.check_open()?;
    loan.lender.record.authority.programs.get(name).ok_or_else(|| {
        Error::new(ErrorKind::OutOfBounds, format!("no program {name} is configured"))
    })
}

/// `arguments` follow the program's own. They are a caller's, so the sandbox allows nothing for them.
pub(super) async fn start(loan: &Arc<Loan>, name: &Name, arguments: &[String]) -> Result<Child> {
    let (child, confinement) = start_program(loan, configured(loan, name)?, arguments).await?;
    loan.lender.confinements.lock().insert(name.clone(), confinement);
    Ok(child)
}

pub(super) async fn start_program(
    loan: &Arc<Loan>,
    program: &Program,
    arguments: &[String],
) -> Result<(Child, Confinement)> {
    // From the first word with a secret in it on, the sandbox is not shown the command.
    let (shared, mut shown) = (Arc::clone(loan), program.clone());
    // Otherwise `${NAME}` is passed as it is, for a program that fills it in from its environment.
    let has_secret = |word: &String| {
        program.secrets_in_arguments
            && program.credentials.keys().any(|variable| word.contains(&format!("${{{variable}}}")))
    };
    let mut rest = shown
        .command
        .split_off(program.command.iter().position(has_secret).unwrap_or(program.command.len()));
    let mut confined = blocking(move || prepare(&shared, &shown)).await?;
    for (variable, credential) in &program.credentials {
        let (_, secret) = loan.resolve(credential, None, None).await?;
        if is_secret(variable, secret.expose_secret()) {
            loan.note_secret(secret.expose_secret());
        }
        confined.command.env(variable, secret.expose_secret());
        rest.iter_mut().for_each(|word| {
            *word = word.replace(&format!("${{{variable}}}"), secret.expose_secret())
        });
    }
    confined.command.args(rest).args(arguments);
    loan.check_open()?;
    let confinement = confined.confinement.clone();
    Child::start(confined).map(|child| (child, confinement)).map_err(|error| {
        let shown = program.command.first().map_or("", String::as_str);
        let advice = crate::sandbox::Advice::on(&error.to_string())
            .filter(|_| program.sandboxed)
            .map(|advice| format!("; {}", advice.text));
        Error::new(
            ErrorKind::Unavailable,
            format!("cannot start {shown}: {error}{}", advice.unwrap_or_default()),
        )
    })
}

fn prepare(loan: &Loan, program: &Program) -> Result<Confined> {
    let (lender, services) = (&loan.lender, &loan.lender.services);
    let mut environment = services.environment.clone();
    environment
        .extend(program.environment.iter().map(|(name, value)| (name.clone(), value.into())));
    environment.entry("PATH".into()).or_insert_with(|| FALLBACK_PATH.into());
    let launch = Launch {
        connector: &lender.record,
        tenant: &lender.tenant,
        user: loan.caller().map(|caller| caller.user.as_str()),
        program,
        executable: &locate(program, &environment)?,
        environment: &environment,
        host_environment: &services.environment,
        fetch_environment: &services.fetch_environment,
        protected: &services.protected,
    };
    match &services.sandbox {
        _ if !program.sandboxed => {
            Ok(Confined::new(launch.command(), Confinement::new("none", [])))
        }
        Some(sandbox) => sandbox.confine(&launch),
        None => Err(Error::new(
            ErrorKind::SandboxUnavailable,
            "the program must run in a sandbox, and there is none for this system; to run it unconfined, set no_sandbox",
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
