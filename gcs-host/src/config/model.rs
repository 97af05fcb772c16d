//! What a configuration says.

use std::collections::BTreeMap;
use std::path::Path;

use gcs_contract::{CapabilityId, ConnectorId, Error, Name, Result, SecretLocation};
use gcs_intermediary::{Budget, Builder, Group, Limits};
use serde::Deserialize;

use super::alerts::{AlertAddress, AlertSettings};
use super::connector::ConnectorConfig;
use super::network::NetworkConfig;
use super::store::StoreConfig;
use super::team::TeamSettings;
use super::telemetry::TelemetrySettings;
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
    /// The console that several people share.
    pub team: Option<TeamSettings>,
    /// The places where people are told of what needs them, by name.
    pub alerts: BTreeMap<Name, AlertSettings>,
    /// The collector of traces, metrics and audit records.
    pub telemetry: Option<TelemetrySettings>,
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

        for location in config.secret_locations() {
            if let SecretLocation::File(path) = location {
                *path = base.join(&path);
            }
        }

        if let Some(store) = &config.store {
            store.check()?;
        }
        for (name, alerts) in &config.alerts {
            alerts.check().map_err(|error| error.context(format!("alerts.{name}")))?;
        }
        if let Some(team) = &mut config.team {
            team.normalize()?;
            if config.identity.as_ref().is_none_or(|identity| identity.roles_claim.is_none()) {
                return Err(Error::invalid("[team] needs [identity], with its roles_claim"));
            }
        }
        Ok(config)
    }

    /// Those of the host's own secrets. A connector's kind sees to its own.
    fn secret_locations(&mut self) -> Vec<&mut SecretLocation> {
        let mut locations =
            Vec::from_iter(self.store.as_mut().and_then(|store| store.password.as_mut()));

        if let Some(team) = &mut self.team {
            locations.push(&mut team.key);
            locations.extend(&mut team.client_secret);
        }
        for alerts in self.alerts.values_mut() {
            locations.extend(&mut alerts.secret);
            if let Some(AlertAddress::Kept(location)) = &mut alerts.url {
                locations.push(location);
            }
        }
        locations
            .extend(self.telemetry.iter_mut().flat_map(|telemetry| telemetry.headers.values_mut()));
        locations
    }

    /// `builder` with these limits and network settings, and the rules for a team and for alerts if there are any. Fails as [`NetworkConfig::load`] does.
    ///
    /// An [`AppliedConfig`](crate::AppliedConfig) puts the rest in force.
    pub fn configure(&self, mut builder: Builder) -> Result<Builder> {
        if self.team.is_some() {
            builder = builder.for_team();
        }
        if !self.alerts.is_empty() {
            builder = builder.keep_alerts();
        }
        Ok(builder.limits(self.limits.clone()).network(self.network.load()?))
    }
}
