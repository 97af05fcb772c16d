//! What a configuration says.

use std::collections::BTreeMap;
use std::path::Path;

use gcs_contract::{CapabilityId, ConnectorId, Name, Result, SecretLocation};
use gcs_intermediary::{Budget, Builder, Group, Limits};
use serde::Deserialize;

use super::connector::ConnectorConfig;
use super::network::NetworkConfig;
use super::store::StoreConfig;
use crate::assistant::AssistantSettings;
use crate::identity::IdentitySettings;
use crate::toml::syntax_error;

/// Limits and connectors. It never holds a secret, only references to them.
///
/// ```
/// let config = gcs_host::Config::from_toml(r#"
///     limits.call_timeout_ms = 5000
///
///     [connectors.docs]
///     kind = "files"
///     path = "documents"
/// "#, "/srv/agent")?;
/// assert_eq!(config.connectors["docs"].kind, "files");
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The limits on sizes, times and connections.
    pub limits: Limits,
    /// The PostgreSQL store, if the host's own is not used.
    pub store: Option<StoreConfig>,
    /// How outgoing HTTP gets out, and whom it trusts.
    pub network: NetworkConfig,
    /// The routes that are interchangeable, by the id under which they are called.
    pub groups: BTreeMap<CapabilityId, Group>,
    /// The rate limits and budgets, by name.
    pub budgets: BTreeMap<Name, Budget>,
    /// The model that helps with review.
    pub assistant: Option<AssistantSettings>,
    /// The identity provider whose tokens the HTTP server accepts.
    pub identity: Option<IdentitySettings>,
    /// The connectors by name.
    pub connectors: BTreeMap<ConnectorId, ConnectorConfig>,
}

impl Config {
    /// Reads TOML, whose relative paths start at `base`. Fails with the line that is wrong.
    pub fn from_toml(text: &str, base: impl AsRef<Path>) -> Result<Self> {
        let mut config: Self = toml_edit::de::from_str(text)
            .map_err(|error| syntax_error(text, error.span(), error.message()))?;

        let base = base.as_ref();
        for connector in config.connectors.values_mut() {
            connector.set_base(base);
        }
        config.network.ca_file = config.network.ca_file.map(|path| base.join(path));

        if let Some(store) = &mut config.store {
            store.check()?;
            if let Some(SecretLocation::File(path)) = &mut store.password {
                *path = base.join(&path);
            }
        }
        Ok(config)
    }

    /// `builder` with these limits and network settings. Fails as [`NetworkConfig::load`] does.
    ///
    /// An [`AppliedConfig`](crate::AppliedConfig) puts the rest in force.
    pub fn configure(&self, builder: Builder) -> Result<Builder> {
        Ok(builder.limits(self.limits.clone()).network(self.network.load()?))
    }
}
