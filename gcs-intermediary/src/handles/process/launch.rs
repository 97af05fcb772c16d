//! From a program's name to a command that is ready to start.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcs_contract::{Confinement, Error, ErrorKind, Name, Program, Result};
use secrecy::ExposeSecret;

use super::child::Child;
use super::output_log::OutputLog;
use super::secrets::{ProgramSecrets, cannot_bind};
use crate::base::blocking;
use crate::handles::grant::Grant;
use crate::handles::loan::Loan;
use crate::sandbox::{Confined, Launch, PackageVersions};
#[cfg(target_os = "linux")]
use crate::sandbox::{LaunchServices, proxy};

/// Searched when the host passes on none of its environment.
const FALLBACK_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

impl Grant {
    /// Starts the configured program `name`, with its credentials in its environment.
    ///
    /// Fails if there is no such program or executable, or if it needs a sandbox that is not there.
    pub async fn start(&self, name: &Name) -> Result<Child> {
        start(&self.loan, name, &[]).await
    }

    /// Fetches what the program `name` needs, without starting it. Fails as [`start`](Self::start)
    /// does.
    pub async fn prepare(&self, name: &Name) -> Result<()> {
        let loan = Arc::clone(&self.loan);
        let program = configured(&self.loan, name)?.clone();
        blocking(move || prepare(&loan, &program, ProgramSecrets::default()).map(drop)).await
    }
}

fn configured<'a>(loan: &'a Loan, name: &Name) -> Result<&'a Program> {
    loan.check_open()?;
    loan.lender.record.authority.programs.get(name).ok_or_else(|| {
        Error::new(ErrorKind::OutOfBounds, format!("no program {name} is configured"))
    })
}

/// `arguments` follow the program's own. They are a caller's, so the sandbox allows nothing for
/// them.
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
    // The sandbox is not shown the command from the first word with a secret in it on.
    let mut shown = program.clone();
    let mut rest = shown.command.split_off(words_before_a_secret(program));

    let mut secrets = ProgramSecrets::of(program, loan).await?;
    let values = std::mem::take(&mut secrets.values);
    let shared = Arc::clone(loan);
    let mut confined = blocking(move || prepare(&shared, &shown, secrets)).await?;
    check_hosts_are_held(program, &confined)?;

    for (variable, secret) in &values {
        let secret = secret.expose_secret();
        confined.command.env(variable, secret);
        for word in &mut rest {
            *word = word.replace(&placeholder(variable), secret);
        }
    }
    confined.command.args(rest).args(arguments);

    loan.check_open()?;
    let confinement = confined.confinement.clone();

    // A command's error output is part of its call's result, and results are not kept.
    let log = loan.call().is_none().then(|| OutputLog::new(loan));
    let child = Child::start(confined, log).map_err(|error| cannot_start(program, &error))?;
    Ok((child, confinement))
}

/// A sandbox that was written before programs had hosts would take no notice of them.
fn check_hosts_are_held(program: &Program, confined: &Confined) -> Result<()> {
    #[cfg(target_os = "linux")]
    let is_built_in = confined.kept.is_some();
    #[cfg(not(target_os = "linux"))]
    let is_built_in = false;

    if !program.secret_hosts.is_empty() && (!is_built_in || program.network) {
        return Err(cannot_bind());
    }
    if program.package_version.is_some() && !is_built_in {
        let message =
            "only the built-in sandbox keeps to package_version; name the version in the command";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    if program.sandboxed && !program.network && confined.confinement.hosts != program.hosts {
        let message = "this sandbox cannot hold a program to named hosts (sandbox.hosts)";
        return Err(Error::new(ErrorKind::SandboxUnavailable, message));
    }
    Ok(())
}

fn words_before_a_secret(program: &Program) -> usize {
    // Otherwise `${NAME}` is passed as it is, for a program that fills it in from its environment.
    if !program.secrets_in_arguments {
        return program.command.len();
    }

    let has_secret = |word: &String| {
        program.credentials.keys().any(|variable| word.contains(&placeholder(variable)))
    };
    program.command.iter().position(has_secret).unwrap_or(program.command.len())
}

fn placeholder(variable: &str) -> String {
    format!("${{{variable}}}")
}

fn cannot_start(program: &Program, error: &std::io::Error) -> Error {
    let name = program.command.first().map_or("", String::as_str);
    Error::new(ErrorKind::Unavailable, format!("cannot start {name}: {error}"))
}

/// The command for `program`, in its sandbox unless it has none. It blocks.
fn prepare(loan: &Loan, program: &Program, secrets: ProgramSecrets) -> Result<Confined> {
    with_launch(loan, program, secrets, |launch| match &loan.lender.services.programs.sandbox {
        _ if !program.sandboxed => {
            Ok(Confined::new(launch.command(), Confinement::new("none", [])))
        }
        Some(sandbox) => sandbox.confine(launch),
        None => Err(Error::new(
            ErrorKind::SandboxUnavailable,
            "the program must run in a sandbox, and there is none for this system; to run it unconfined, set no_sandbox",
        )),
    })
}

/// The versions of the package that a connector's one program runs. It blocks.
pub(crate) fn package_versions(loan: &Loan) -> Result<PackageVersions> {
    let lender = &loan.lender;
    let mut programs = lender.record.authority.programs.values();

    match (programs.next(), programs.next(), &lender.services.programs.sandbox) {
        (Some(program), None, Some(sandbox)) if program.sandboxed => {
            with_launch(loan, program, ProgramSecrets::default(), |launch| {
                sandbox.package_versions(launch)
            })
        }
        _ => Err(PackageVersions::unsupported()),
    }
}

#[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "no secret is bound"))]
fn with_launch<T>(
    loan: &Loan,
    program: &Program,
    secrets: ProgramSecrets,
    work: impl FnOnce(&Launch<'_>) -> Result<T>,
) -> Result<T> {
    let lender = &loan.lender;
    let settings = &lender.services.programs;

    let mut environment = settings.environment.clone();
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
        host_environment: &settings.environment,
        fetch_environment: &settings.fetch_environment,
        protected: &lender.services.protected,
        #[cfg(target_os = "linux")]
        services: &services_for(loan, program, secrets)?,
    };

    work(&launch)
}

#[cfg(target_os = "linux")]
fn services_for(loan: &Loan, program: &Program, secrets: ProgramSecrets) -> Result<LaunchServices> {
    let services = &loan.lender.services;
    let refusals = loan.refusals();

    // A program without hosts has a proxy too, by which it is known what it asked for.
    let rules = proxy::Rules {
        hosts: program.hosts.clone(),
        secrets: secrets.bound,
        allows_plain_http: loan.lender.record.authority.plain_http,
        ..proxy::Rules::default()
    };
    Ok(LaunchServices {
        proxy: proxy::Proxy::new(rules, &services.network, Arc::clone(&refusals))?,
        refusals,
        network: services.network.clone(),
        inherits_environment: services.programs.inherits_environment,
    })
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
