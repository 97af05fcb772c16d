//! Opening a home.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use gcs_contract::{Error, ErrorKind, Result, TenantId};
use gcs_intermediary::{Builder, Limits, Store, blocking};
use parking_lot::Mutex;

use super::handle::Host;
use super::services::Services;
use super::state::HostState;
use super::warning::Warning;
use crate::config::{AppliedConfig, Config, ConfigFile, ConnectorKinds};
use crate::home::{Home, POLICY_FOLDER};
use crate::policy_folder::PolicyFolder;

impl Host {
    /// Opens the home at `path`, or makes it, and puts its connectors to use.
    ///
    /// No provider is contacted. Secrets come from [`SystemSecrets`](gcs_intermediary::SystemSecrets), and child processes get this
    /// process's `PATH` and the like. Use [`builder`](Self::builder) to change that.
    ///
    /// Fails if the folder, its key or its store cannot be used, or if `gcs.toml` is malformed. A bad
    /// policy file or connector is one of the [`warnings`](Self::warnings) instead.
    pub async fn open(path: impl Into<PathBuf>) -> Result<Self> {
        Self::builder(path).open().await
    }

    /// The environment's `USER`, `LOGNAME` or `USERNAME`, or else `local`.
    pub fn system_user() -> String {
        let variables = ["USER", "LOGNAME", "USERNAME"];
        let user = variables.into_iter().find_map(|name| std::env::var(name).ok());
        user.filter(|user| !user.is_empty()).unwrap_or_else(|| "local".into())
    }

    /// Prepares to open the home at `path` with other than the defaults.
    pub fn builder(path: impl Into<PathBuf>) -> HostBuilder {
        HostBuilder {
            path: path.into(),
            must_exist: false,
            tenant: TenantId::default(),
            serves_all_tenants: false,
            user: None,
            kinds: ConnectorKinds::builtin(),
            adjust_limits: Box::new(|_| ()),
            customize: Box::new(|builder| builder),
        }
    }
}

/// How to open a [`Host`]. It also copies and restores a home's store, which needs the home closed.
///
/// ```
/// use gcs_host::Host;
///
/// # #[tokio::main] async fn main() -> gcs_contract::Result<()> {
/// # let folder = tempfile::tempdir().unwrap();
/// let host = Host::builder(folder.path())
///     .user("ada")
///     .customize(|builder| builder.login_advice("sign in to {connector} under Settings"))
///     .open()
///     .await?;
/// assert_eq!(host.caller().user, "ada");
/// # Ok(()) }
/// ```
#[must_use]
pub struct HostBuilder {
    pub(super) path: PathBuf,
    must_exist: bool,
    tenant: TenantId,
    serves_all_tenants: bool,
    user: Option<String>,
    kinds: ConnectorKinds,
    adjust_limits: Box<dyn FnOnce(&mut Limits) + Send>,
    customize: Box<dyn FnOnce(Builder) -> Builder + Send>,
}

impl HostBuilder {
    /// Refuses to make a new home, so that a mistyped path does not pass for an empty one.
    pub fn must_exist(mut self) -> Self {
        self.must_exist = true;
        self
    }

    /// Sets the tenant that the host administers, in place of the default one.
    pub fn tenant(mut self, tenant: TenantId) -> Self {
        self.tenant = tenant;
        self
    }

    /// Also puts the other tenants' connectors to use, for a server whose callers name their tenant.
    pub fn serve_all_tenants(mut self) -> Self {
        self.serves_all_tenants = true;
        self
    }

    /// Sets the person in whose name decisions are made.
    ///
    /// The default is [`Host::system_user`].
    pub fn user(mut self, user: impl Into<String>) -> Self {
        self.user = Some(user.into());
        self
    }

    /// Sets the kinds of connector that `gcs.toml` may name, in place of the built-in ones.
    pub fn kinds(mut self, kinds: ConnectorKinds) -> Self {
        self.kinds = kinds;
        self
    }

    /// Has `adjust` change the limits that `gcs.toml` sets. It replaces any earlier one.
    pub fn adjust_limits(mut self, adjust: impl FnOnce(&mut Limits) + Send + 'static) -> Self {
        self.adjust_limits = Box::new(adjust);
        self
    }

    /// Has `customize` change the intermediary's builder last of all, for example to give it an
    /// approver or other secrets. It replaces any earlier one.
    pub fn customize(
        mut self,
        customize: impl FnOnce(Builder) -> Builder + Send + 'static,
    ) -> Self {
        self.customize = Box::new(customize);
        self
    }

    /// Opens the home and puts its connectors to use. It fails as [`Host::open`] does.
    pub async fn open(self) -> Result<Host> {
        let mut host = self.open_idle().await?;
        let unusable = host.state.apply_config().await?;
        host.warnings.extend(unusable);

        match host.state.admin.undiscovered().await {
            Ok(names) => {
                let warnings =
                    names.into_iter().map(|connector| Warning::Undiscovered { connector });
                host.warnings.extend(warnings);
            }
            // That stops every call by itself, and a server that starts can tell its clients why.
            Err(error) if error.kind() == ErrorKind::StoreDamaged => {
                host.warnings.push(Warning::StoreDamaged { error });
            }
            Err(error) => return Err(error),
        }
        Ok(host)
    }

    /// Opens the home with no connector in use, for work that makes no calls, such as reading the log.
    ///
    /// It fails as [`Host::open`] does.
    pub async fn open_idle(self) -> Result<Host> {
        blocking(move || {
            let home = self.open_home()?;
            self.build(home)
        })
        .await
    }

    /// The folder, with this process known to be using it. It blocks.
    pub(super) fn open_home(&self) -> Result<Home> {
        if self.must_exist && !Home::exists(&self.path) {
            let message = format!("there is no home at {}", self.path.display());
            return Err(Error::new(ErrorKind::NotFound, message));
        }

        // This waits for whoever is moving the store, so that `gcs.toml` then names the right one.
        let home = Home::open(&self.path)?;
        home.announce_use();
        Ok(home)
    }

    /// A host on `home`, whose lock this process may hold alone. It blocks.
    pub(super) fn build(self, home: Home) -> Result<Host> {
        let file = ConfigFile::in_home(home.path());
        let mut config = file.load()?;
        config.connectors.retain(|_, connector| connector.tenant == self.tenant);
        let written_limits = config.limits.clone();
        (self.adjust_limits)(&mut config.limits);

        let store = open_store(&home, &config)?;
        let services = Services::new(&config, &store, home.secrets())?;
        let builder = services.configure(home.builder_on(store)?);

        let policy = PolicyFolder::new(home.path().join(POLICY_FOLDER))?;
        let policy_problem = policy.load().err();

        let builder = builder.inherit_environment().policy(policy.policy());
        let mut builder = (self.customize)(config.configure(builder)?);
        if let Some(team) = &config.team {
            // A team's users have no other way to give a credential.
            let page = format!("{}/accounts#{{connector}}", team.console_url());
            builder =
                builder.login_advice(format!("its user must connect their account at {page}"));
        }
        let (tools, admin) = builder.build()?;

        let admin = admin.for_tenant(&self.tenant);
        admin.set_budgets(config.budgets.clone())?;
        admin.catalog().set_groups(config.groups.clone())?;

        let warnings =
            Vec::from_iter(policy_problem.clone().map(|error| Warning::PolicyRefused { error }));
        let state = HostState {
            applied: AppliedConfig::new(&admin, self.kinds.clone()).into(),
            tools,
            admin,
            user: self.user.unwrap_or_else(Host::system_user),
            home,
            policy,
            file,
            kinds: self.kinds,
            services,
            serves_all_tenants: self.serves_all_tenants,
            written_limits,
            raises_alerts: !config.alerts.is_empty(),
            awaiting_restart: Mutex::default(),
            config: Mutex::new(Arc::new(config)),
            policy_problem: Mutex::new(policy_problem),
            config_problem: Mutex::default(),
        };
        Ok(Host { state: Arc::new(state), warnings })
    }
}

impl fmt::Debug for HostBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostBuilder")
            .field("path", &self.path)
            .field("tenant", &self.tenant)
            .finish_non_exhaustive()
    }
}

/// The store that `config` names, or else the home's own.
fn open_store(home: &Home, config: &Config) -> Result<Arc<dyn Store>> {
    match &config.store {
        None => Ok(Arc::new(home.store()?)),
        #[cfg(feature = "postgres")]
        Some(store) => Ok(Arc::new(store.open(&config.network)?)),
        // The home's own store is stale, and may hold approvals that were revoked since.
        #[cfg(not(feature = "postgres"))]
        Some(_) => Err(Error::new(
            ErrorKind::Unsupported,
            "this home's store is PostgreSQL, which needs the feature `postgres`",
        )),
    }
}
