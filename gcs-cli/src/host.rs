//! The library, set up from a home folder.

use std::fs::File;
use std::path::{Path, PathBuf};

use gcs_capability::{
    Admin, AppliedConfig, Builder, Caller, Clock, Config, ConfigFile, ConnectorId, ConnectorKinds,
    ErrorKind, Home, Intermediary, Limits, PolicyFolder, Result, Reviewer, Skipped, SystemClock,
    SystemSecrets, TenantId,
};

use crate::failure::{Failure, Outcome};
use crate::terminal::Ui;

const CONFIG_FILE: &str = "gcs.toml";
/// The session of `gcs serve` on standard input and output. A client's conversation outlives a
/// start of the server, and nothing tells when it ends, so all starts share it.
pub(crate) const STDIO_SESSION: &str = "stdio";
pub(crate) const RESTORE_ADVICE: &str = "trust the key of any other node on this store (`gcs store trust`); or put back a backup, or \
     accept the store as it is (`gcs store restore [FILE]`)";

/// Where the home is, whether or not it exists yet.
pub(crate) struct Location(PathBuf, TenantId);

impl Location {
    pub(crate) fn new(given: Option<PathBuf>, tenant: TenantId) -> Outcome<Self> {
        let usual = || {
            directories::ProjectDirs::from("", "", "gcs")
                .map(|folders| folders.data_local_dir().to_owned())
        };
        let path = given.or_else(usual);
        path.map(|path| Self(path, tenant))
            .ok_or_else(|| Failure::usage("this user has no data folder; name one with --home"))
    }

    /// The configuration, without making the home.
    pub(crate) fn config(&self) -> Result<Config> {
        ConfigFile::new(self.0.join(CONFIG_FILE)).load()
    }

    /// Opens the home, with no connector in use yet.
    pub(crate) fn open(&self) -> Result<Host> {
        self.open_adjusted(|_| ())
    }

    /// Likewise, with limits other than the configured ones.
    pub(crate) fn open_adjusted(&self, adjust: impl FnOnce(&mut Limits)) -> Result<Host> {
        self.open_home(Home::open(&self.0)?, adjust)
    }

    /// Likewise, with a home whose lock this process may hold already.
    pub(crate) fn open_home(&self, home: Home, adjust: impl FnOnce(&mut Limits)) -> Result<Host> {
        let file = ConfigFile::new(home.path().join(CONFIG_FILE));
        let mut config = file.load()?;
        adjust(&mut config.limits);
        let builder = match &config.store {
            Some(store) => home.builder_on(std::sync::Arc::new(store.open(&config.network)?))?,
            None => home.builder()?,
        };
        let rules = PolicyFolder::new(home.path().join("policy"))?;
        let rules_problem = rules.load().err();
        let (tools, admin) = configured(builder, &config)?.policy(rules.policy()).build()?;
        let admin = admin.for_tenant(&self.1);
        config.connectors.retain(|_, it| it.tenant == self.1);
        admin.set_budgets(config.budgets.clone())?;
        admin.set_groups(config.groups.clone())?;
        let user =
            ["USER", "LOGNAME", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
        let user = user.filter(|user| !user.is_empty()).unwrap_or_else(|| "local".into());
        Ok(Host {
            tools,
            admin,
            file,
            config,
            rules,
            rules_problem,
            user,
            tenant: self.1.clone(),
            home,
        })
    }

    /// Opens a home that was used before: a mistyped path must not pass for an empty log.
    pub(crate) fn open_existing(&self) -> Result<Host> {
        self.open_home(self.existing_home()?, |_| ())
    }

    pub(crate) fn existing_home(&self) -> Result<Home> {
        if !Home::exists(&self.0) {
            let message = format!("there is no home at {}", self.0.display());
            return Err(gcs_capability::Error::new(ErrorKind::NotFound, message));
        }
        self.home()
    }

    pub(crate) fn home(&self) -> Result<Home> {
        Home::open(&self.0)
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Whether `file` is, or would be, inside the home.
    pub(crate) fn holds(&self, file: &Path) -> bool {
        let real = file.canonicalize().or_else(|_| {
            std::path::absolute(file)?.parent().unwrap_or(Path::new("/")).canonicalize()
        });
        real.is_ok_and(|real| self.0.canonicalize().is_ok_and(|home| real.starts_with(home)))
    }

    /// Keeps other processes from adding or removing connectors until it is dropped.
    pub(crate) fn lock_connectors(&self) -> Outcome<File> {
        let path = Home::open(&self.0)?.path().join("connectors.lock");
        let locked = File::create(&path).and_then(|file| file.lock().map(|()| file));
        locked.map_err(|error| Failure::io(format_args!("cannot lock {}", path.display()), &error))
    }

    /// Opens the home with its connectors.
    pub(crate) async fn open_with_connectors(&self, ui: &Ui) -> Result<Host> {
        let host = self.open()?;
        host.attach_all(ui).await?;
        Ok(host)
    }
}

pub(crate) fn configured(builder: Builder, config: &Config) -> Result<Builder> {
    let own = std::env::current_exe().map_or("gcs".into(), |path| path.display().to_string());
    let builder = builder
        .secrets(SystemSecrets)
        .inherit_environment()
        .document_parser(vec![own, crate::PARSER_ROLE.into()]);
    let builder = builder.login_advice(
        "its user must run `gcs login {connector}` or `gcs credentials set {connector}`",
    );
    config.configure(builder)
}

/// One connector that cannot be used is reported, and the rest work.
pub(crate) async fn apply(applied: &mut AppliedConfig, config: &Config, ui: &Ui) -> Result<()> {
    for Skipped { source, reason, .. } in applied.apply(config).await? {
        ui.warn(&format!("the connector {source} cannot be used: {reason}"));
    }
    Ok(())
}

/// For what is only told to the person. A damaged store stops every call by itself, and a server
/// that starts all the same can tell its clients why.
pub(crate) fn unless_damaged<T: Default>(result: Result<T>, ui: &Ui) -> Result<T> {
    static WARNING: std::sync::Once = std::sync::Once::new();
    match result {
        Err(error) if error.kind() == ErrorKind::StoreDamaged => {
            WARNING.call_once(|| ui.warn(&format!("{error}; {RESTORE_ADVICE}")));
            Ok(T::default())
        }
        result => result,
    }
}

/// An id that no other run of the command has.
pub(crate) fn new_session(kind: &str) -> String {
    format!("{kind}-{:x}-{:x}", SystemClock.now_ms(), std::process::id())
}

pub(crate) struct Host {
    pub(crate) tools: Intermediary,
    pub(crate) admin: Admin,
    pub(crate) file: ConfigFile,
    pub(crate) config: Config,
    pub(crate) rules: PolicyFolder,
    /// Why the policy files are not in force, if they are not.
    pub(crate) rules_problem: Option<gcs_capability::Error>,
    /// The person at the keyboard.
    pub(crate) user: String,
    /// Only its connectors are in `config`.
    pub(crate) tenant: TenantId,
    pub(crate) home: Home,
}

impl Host {
    pub(crate) fn caller(&self) -> Caller {
        Caller::new(&self.user).in_tenant(self.tenant.clone())
    }

    /// Fails if any tenant has a connector of this name.
    pub(crate) fn check_free(&self, name: &ConnectorId) -> Result<()> {
        if self.file.load()?.connectors.contains_key(name) {
            let message = format!(
                "there is already a connector {name}; remove it first, or choose another name"
            );
            return Err(gcs_capability::Error::new(ErrorKind::Conflict, message));
        }
        Ok(())
    }

    /// Whoever can use the home administers it.
    pub(crate) fn reviewer(&self) -> Reviewer {
        Reviewer::admin(&self.user)
    }

    /// Also says what a person should know before calls are made.
    pub(crate) async fn attach_all(&self, ui: &Ui) -> Result<AppliedConfig> {
        if let Some(problem) = &self.rules_problem {
            ui.warn(&format!(
                "the policy files are refused; the last good rules stay in force, or with none every call is denied: {problem}"
            ));
        }
        let applied = self.attach_usable(ui).await?;
        for name in unless_damaged(self.admin.undiscovered().await, ui)? {
            ui.warn(&format!(
                "the configuration of {name} is new or has changed; run `gcs refresh {name}`"
            ));
        }
        Ok(applied)
    }

    pub(crate) async fn attach_usable(&self, ui: &Ui) -> Result<AppliedConfig> {
        let mut applied = AppliedConfig::new(&self.admin, ConnectorKinds::builtin());
        apply(&mut applied, &self.config, ui).await.map(|()| applied)
    }

    pub(crate) async fn attach(&self, name: &ConnectorId) -> Result<()> {
        let config =
            self.config.connectors.get(name).ok_or_else(|| self.unknown_connector(name))?;
        self.admin.attach_connector(ConnectorKinds::builtin().make(name, config)?).await
    }

    pub(crate) fn unknown_connector(&self, name: &ConnectorId) -> gcs_capability::Error {
        let likeness = |other: &ConnectorId| strsim::jaro_winkler(name.as_str(), other.as_str());
        let nearest =
            self.config.connectors.keys().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let hint = nearest
            .filter(|other| likeness(other) > 0.8)
            .map(|other| format!("; did you mean {other}?"));
        gcs_capability::Error::new(
            ErrorKind::NotFound,
            format!("there is no connector {name}{}", hint.unwrap_or_default()),
        )
    }
}
