//! Adding and removing connectors, in the catalog and in `gcs.toml` together.

use std::fs::File;
use std::sync::Arc;

use gcs_contract::{ConnectorId, ConnectorRecord, CredentialReference, Error, ErrorKind, Result};
use gcs_intermediary::{Connector, DiscoveryReport, blocking};
use serde::Serialize;

use super::state::HostState;
use super::warning::Warning;
use crate::config::ConnectorConfig;

/// A name that is at least this like a connector's, from 0 to 1, is taken for a slip.
const MIN_LIKENESS: f64 = 0.8;

/// What became of a connector that was added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Added {
    /// Its contracts are proposed, and wait for review.
    Discovered(DiscoveryReport),
    /// It shows what it offers only once it has [a credential](crate::HostCredentials).
    AuthorizationNeeded,
}

/// The connectors of a [`Host`](crate::Host)'s tenant.
///
/// Changes are written to `gcs.toml`, so they last, and other hosts on the home follow them. One
/// host at a time adds or removes; the others wait.
///
/// ```
/// use gcs_host::{Added, ConnectorConfig, Host};
/// use serde_json::json;
///
/// # #[cfg(not(feature = "files"))] fn main() {}
/// # #[cfg(feature = "files")] #[tokio::main] async fn main() -> gcs_contract::Result<()> {
/// # let (folder, documents) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
/// let connectors = Host::open(folder.path()).await?.connectors();
/// let name = "docs".parse()?;
///
/// let config = ConnectorConfig::new("files", &json!({ "path": documents.path() }))?;
/// assert!(matches!(connectors.add(&name, config).await?, Added::Discovered(_)));
///
/// connectors.remove(&name).await?;
/// assert!(connectors.config(&name).is_err());
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct HostConnectors {
    pub(super) state: Arc<HostState>,
}

impl HostConnectors {
    pub(super) fn new(state: Arc<HostState>) -> Self {
        Self { state }
    }

    /// Discovers what a connector offers, proposes that, and writes the connector to `gcs.toml`.
    /// Relative paths in `config` start at the home, as they do in that file.
    ///
    /// Fails if any tenant has a connector of this name, if `config` does not fit its kind, or if
    /// discovery fails for another reason than a missing sign-in.
    pub async fn add(&self, name: &ConnectorId, config: ConnectorConfig) -> Result<Added> {
        let _lock = self.lock().await?;
        self.check_free(name).await?;
        self.discover_and_save(name, config).await
    }

    /// Removes a connector with its contracts, approvals and credentials. Fails if there is none.
    pub async fn remove(&self, name: &ConnectorId) -> Result<()> {
        let _lock = self.lock().await?;
        self.state.read_config().await?;

        // Either half may be missing, if somebody edited the configuration by hand.
        let is_configured = self.config(name).is_ok();
        let was_in_catalog =
            match self.state.admin.connectors().remove(name, &self.state.reviewer()).await {
                Ok(()) => true,
                Err(error) if error.kind() == ErrorKind::NotFound => false,
                Err(error) => return Err(error),
            };
        if !is_configured {
            return if was_in_catalog { Ok(()) } else { Err(self.unknown(name)) };
        }

        let removed = name.clone();
        self.state.edit_config(move |file| file.remove_connector(&removed)).await?;
        self.state.applied.lock().await.detach(name).await;
        #[cfg(feature = "import")]
        super::origins::forget(&self.state.home, name).await;
        Ok(())
    }

    /// Asks a connector again what it offers. Fails if it is unknown or unusable, or if discovery fails.
    pub async fn refresh(&self, name: &ConnectorId) -> Result<DiscoveryReport> {
        self.attach(name).await?;
        let report = self.state.admin.discover(name).await?;

        // If all is new, another host may have removed it before this one had ever seen it stored.
        if report.unchanged == 0 && report.changed.is_empty() {
            let _lock = self.lock().await?;
            let file = self.state.file.clone();
            let wanted = name.clone();

            if !blocking(move || file.has_connector(&wanted)).await? {
                self.state.admin.connectors().remove(name, &self.state.reviewer()).await?;
                return Err(Error::new(ErrorKind::Revoked, "the connector was removed meanwhile"));
            }
        }
        Ok(report)
    }

    /// Puts one connector to use, without contacting its provider. Fails if it is unknown or unusable.
    ///
    /// Only a host that was [opened idle](crate::HostBuilder::open_idle) needs this.
    pub async fn attach(&self, name: &ConnectorId) -> Result<()> {
        let mut applied = self.state.applied.lock().await;
        applied.attach(name, &self.config(name)?).await
    }

    /// Puts all connectors to use, and warns of those that cannot be. Fails if `gcs.toml` is malformed.
    ///
    /// Only a host that was [opened idle](crate::HostBuilder::open_idle) needs this.
    pub async fn attach_all(&self) -> Result<Vec<Warning>> {
        self.state.apply_config().await
    }

    /// A connector's table in `gcs.toml`. Fails if there is none, and then names the most similar.
    pub fn config(&self, name: &ConnectorId) -> Result<ConnectorConfig> {
        self.state.config().connectors.get(name).cloned().ok_or_else(|| self.unknown(name))
    }

    /// What each connector in `gcs.toml` may reach. One whose settings do not fit is left out.
    pub fn records(&self) -> Vec<ConnectorRecord> {
        let config = self.state.config();
        let made = config.connectors.iter().map(|(name, table)| self.state.kinds.make(name, table));
        made.flatten().map(|connector| connector.record()).collect()
    }

    /// Keeps other hosts from adding or removing connectors until it is dropped.
    pub(super) async fn lock(&self) -> Result<File> {
        let home = self.state.home.clone();
        blocking(move || home.lock_connectors()).await
    }

    /// Fails if any tenant has a connector of this name.
    pub(super) async fn check_free(&self, name: &ConnectorId) -> Result<()> {
        if self.state.read_config().await?.connectors.contains_key(name) {
            let message = format!(
                "there is already a connector {name}; remove it first, or choose another name"
            );
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        Ok(())
    }

    /// The steps of [`add`](Self::add), for a caller that holds the lock.
    pub(super) async fn discover_and_save(
        &self,
        name: &ConnectorId,
        mut config: ConnectorConfig,
    ) -> Result<Added> {
        config.tenant = self.state.admin.tenant().clone();
        config.set_base(self.state.home.path());

        let connector = self.state.kinds.make(name, &config)?;
        let is_anonymous_mcp =
            config.kind == "mcp" && connector.record().authority.credentials.is_empty();

        let added = match self.state.admin.add_connector(connector).await {
            Ok(report) => Added::Discovered(report),
            Err(error) if error.kind() == ErrorKind::AuthorizationNeeded => {
                Added::AuthorizationNeeded
            }
            // An MCP server says only by its 401 that it wants a sign-in.
            Err(error) if error.kind() == ErrorKind::Unauthorized && is_anonymous_mcp => {
                config.set("credential", &CredentialReference::brokered())?;
                Added::AuthorizationNeeded
            }
            Err(error) => return Err(error),
        };

        // A reload between these two steps would restart the connector that was just started.
        let mut applied = self.state.applied.lock().await;
        self.save(name, config).await?;
        if matches!(added, Added::Discovered(_)) {
            applied.note_attached(name, self.config(name)?);
        }
        Ok(added)
    }

    /// Writes a connector to `gcs.toml`, as one of this tenant.
    pub(super) async fn save(&self, name: &ConnectorId, mut config: ConnectorConfig) -> Result<()> {
        config.tenant = self.state.admin.tenant().clone();

        let name = name.clone();
        self.state.edit_config(move |file| file.add_connector(&name, &config)).await
    }

    fn unknown(&self, name: &ConnectorId) -> Error {
        let config = self.state.config();
        let likeness = |other: &ConnectorId| strsim::jaro_winkler(name.as_str(), other.as_str());
        let nearest = config
            .connectors
            .keys()
            .max_by(|left, right| likeness(left).total_cmp(&likeness(right)));

        let mut message = format!("there is no connector {name}");
        if let Some(other) = nearest.filter(|other| likeness(other) > MIN_LIKENESS) {
            message += &format!("; did you mean {other}?");
        }
        Error::new(ErrorKind::NotFound, message)
    }
}
