//! The home that the command line names, and how the command opens it.

use std::path::{Path, PathBuf};

use gcs_capability::host::HostBuilder;
use gcs_capability::{
    Admin, Builder, Clock, Config, ConfigFile, ErrorKind, Home, Host, Result, SystemClock,
    SystemSecrets, TenantId, Warning,
};

use crate::advice;
use crate::failure::{Failure, Outcome};
use crate::terminal::Ui;

/// The one argument with which `gcs` starts itself, in the sandbox, to parse a document.
pub(crate) const PARSER_ROLE: &str = "--parse-document";

/// Where the home is, whether or not it exists yet, and the tenant that the command is about.
pub(crate) struct Location {
    path: PathBuf,
    tenant: TenantId,
}

impl Location {
    pub(crate) fn new(given: Option<PathBuf>, tenant: TenantId) -> Outcome<Self> {
        let usual = || {
            let folders = directories::ProjectDirs::from("", "", "gcs")?;
            Some(folders.data_local_dir().to_owned())
        };

        match given.or_else(usual) {
            Some(path) => Ok(Self { path, tenant }),
            None => Err(Failure::usage("this user has no data folder; name one with --home")),
        }
    }

    /// How to open the home, for a command that needs more than the methods below.
    pub(crate) fn builder(&self) -> HostBuilder {
        Host::builder(&self.path).tenant(self.tenant.clone()).customize(for_the_command)
    }

    /// Opens the home, with no connector in use.
    pub(crate) async fn open(&self) -> Result<Host> {
        self.builder().open_idle().await
    }

    /// Opens a home that was used before, with no connector in use.
    pub(crate) async fn open_existing(&self) -> Result<Host> {
        self.builder().must_exist().open_idle().await
    }

    /// Opens the home with its connectors, and says what is wrong with it.
    pub(crate) async fn open_with_connectors(&self, ui: &Ui) -> Result<Host> {
        open_and_warn(self.builder(), ui).await
    }

    /// The folder alone, for work on its keys.
    pub(crate) fn folder(&self) -> Result<Home> {
        Home::open(&self.path)
    }

    /// The configuration, without making the home.
    pub(crate) fn config(&self) -> Result<Config> {
        ConfigFile::in_home(&self.path).load()
    }

    /// An administrator with the home's limits and network settings, whose store is in memory.
    pub(crate) fn scratch_admin(&self) -> Result<Admin> {
        let builder = for_the_command(Builder::new().secrets(SystemSecrets).inherit_environment());
        let (_, admin) = self.config()?.configure(builder)?.build()?;
        Ok(admin)
    }

    /// Whether `file` is, or would be, inside the home.
    pub(crate) fn holds(&self, file: &Path) -> bool {
        let real = file.canonicalize().or_else(|_| {
            std::path::absolute(file)?.parent().unwrap_or(Path::new("/")).canonicalize()
        });

        match (real, self.path.canonicalize()) {
            (Ok(real), Ok(home)) => real.starts_with(home),
            _ => false,
        }
    }
}

/// Opens a home with its connectors, and says what is wrong with it.
pub(crate) async fn open_and_warn(builder: HostBuilder, ui: &Ui) -> Result<Host> {
    let host = builder.open().await?;
    for warning in host.warnings() {
        warn(ui, warning);
    }
    Ok(host)
}

/// Tells the person of `warning`, with the command that mends it.
pub(crate) fn warn(ui: &Ui, warning: &Warning) {
    match warning {
        Warning::Undiscovered { connector, .. } => {
            ui.warn(&format!("{warning}; run `gcs refresh {connector}`"));
        }
        Warning::StoreDamaged { error, .. } => warn_of_damage(ui, error),
        _ => ui.warn(&warning.to_string()),
    }
}

/// Turns a damaged store into a warning and an empty value, for what is only told to the person.
///
/// Such a store stops every call by itself, and a server that starts all the same can tell its clients why.
pub(crate) fn unless_damaged<T: Default>(result: Result<T>, ui: &Ui) -> Result<T> {
    match result {
        Err(error) if error.kind() == ErrorKind::StoreDamaged => {
            warn_of_damage(ui, &error);
            Ok(T::default())
        }
        result => result,
    }
}

/// An id that no other run of the command has.
pub(crate) fn new_session(kind: &str) -> String {
    format!("{kind}-{:x}-{:x}", SystemClock.now_ms(), std::process::id())
}

fn warn_of_damage(ui: &Ui, error: &gcs_capability::Error) {
    static WARNING: std::sync::Once = std::sync::Once::new();
    WARNING.call_once(|| ui.warn(&format!("{error}; {}", advice::RESTORE)));
}

/// Adds what only this command can say: how it parses documents, and how its user signs in.
fn for_the_command(builder: Builder) -> Builder {
    let program = std::env::current_exe().map_or("gcs".into(), |path| path.display().to_string());

    builder.document_parser(vec![program, PARSER_ROLE.into()]).login_advice(
        "its user must run `gcs login {connector}` or `gcs credentials set {connector}`",
    )
}
