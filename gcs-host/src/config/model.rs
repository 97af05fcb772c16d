//! What a configuration says.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gcs_connectors::is_url;
use gcs_contract::{
    CapabilityId, ConnectorId, Correction, Destination, Error, Name, Pattern, PublicKey, Result,
    SecretLocation, TrustClass,
};
use gcs_intermediary::{Budget, Builder, Group, Limits, NetworkSettings};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::assistant::AssistantSettings;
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
    /// The limits.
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
    pub identity: Option<crate::IdentitySettings>,
    /// The connectors by name.
    pub connectors: BTreeMap<ConnectorId, ConnectorConfig>,
}

impl Config {
    /// Reads TOML, whose relative paths start at `base`. Fails with the line that is wrong.
    pub fn from_toml(text: &str, base: impl AsRef<Path>) -> Result<Self> {
        let mut config: Self = toml_edit::de::from_str(text)
            .map_err(|error| syntax_error(text, error.span(), error.message()))?;
        for connector in config.connectors.values_mut() {
            connector.base = base.as_ref().to_owned();
        }
        config.network.ca_file = config.network.ca_file.map(|path| base.as_ref().join(path));
        if let Some(store) = &mut config.store {
            store.check()?;
            if let Some(SecretLocation::File(path)) = &mut store.password {
                *path = base.as_ref().join(&path);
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

/// The `[store]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StoreConfig {
    /// `postgres://user@host/database`, with no password.
    pub url: String,
    /// Where the password is, if one is needed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub password: Option<SecretLocation>,
}

impl StoreConfig {
    /// Fails if `url` is malformed, or holds a password.
    pub fn new(url: String, password: Option<SecretLocation>) -> Result<Self> {
        let config = Self { url, password };
        config.check().map(|()| config)
    }

    /// The store, which connects on first use. Fails if `url` or `network` cannot be used.
    #[cfg(feature = "postgres")]
    pub fn open(&self, network: &NetworkConfig) -> Result<gcs_intermediary::PostgresStore> {
        let store = gcs_intermediary::PostgresStore::new(&self.url, &network.load()?)?;
        Ok(match &self.password {
            Some(password) => store.with_password(password.clone()),
            None => store,
        })
    }

    fn check(&self) -> Result<()> {
        let why =
            "the store's url must be like postgres://user@host/database, with no password in it";
        if url::Url::parse(&self.url).is_ok_and(|url| !holds_password(&url)) {
            Ok(())
        } else {
            Err(Error::invalid(why))
        }
    }
}

/// The `[network]` table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NetworkConfig {
    /// The URL of an HTTP proxy for public destinations.
    pub proxy: Option<String>,
    /// A PEM file of certificate authorities to trust besides the platform's.
    pub ca_file: Option<PathBuf>,
}

impl NetworkConfig {
    /// The settings for a builder. Fails if the proxy is malformed or the file cannot be read.
    pub fn load(&self) -> Result<NetworkSettings> {
        let mut settings = NetworkSettings::default();
        let proxy = self.proxy.as_deref().map(Destination::parse).transpose();
        settings.proxy = proxy.map_err(|error| error.context("network.proxy"))?;
        if let Some(path) = &self.ca_file {
            let unusable = |why: &dyn std::fmt::Display| {
                Error::invalid(format!("network.ca_file {}: {why}", path.display()))
            };
            let bytes = std::fs::read(path).map_err(|error| unusable(&error))?;
            let text = gcs_connectors::decode_text(&bytes)
                .filter(|text| text.contains("-----BEGIN CERTIFICATE"));
            settings.extra_roots_pem =
                text.ok_or_else(|| unusable(&"it holds no PEM certificate"))?.as_bytes().into();
        }
        Ok(settings)
    }
}

/// One connector: its kind, and the settings that the kind defines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConnectorConfig {
    /// Its kind, such as `openapi`.
    pub kind: String,
    /// The tenant that it belongs to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tenant: gcs_contract::TenantId,
    /// If not empty, only the capabilities that match one of these are proposed or run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<Pattern>,
    /// How far its provider is trusted, if not as far as its kind is by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trust: Option<TrustClass>,
    /// The `execution.timeout_ms` of all its contracts, if not their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// The key with which its provider must have signed every operation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_key: Option<PublicKey>,
    /// Corrections, by the id or source name of what they correct.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub corrections: BTreeMap<String, Correction>,
    #[serde(flatten)]
    settings: Map<String, Value>,
    #[serde(skip)]
    base: PathBuf,
}

impl ConnectorConfig {
    /// A connector of `kind`. Fails unless `settings` serialize as a table.
    pub fn new(kind: &str, settings: &impl Serialize) -> Result<Self> {
        match serde_json::to_value(settings) {
            Ok(Value::Object(mut settings)) => {
                settings.insert("kind".into(), kind.into());
                serde_json::from_value(settings.into())
                    .map_err(|error| Error::invalid(error.to_string()))
            }
            Ok(_) => Err(Error::invalid("a connector's settings must be a table")),
            Err(error) => Err(Error::invalid(error.to_string())),
        }
    }

    /// The settings other than the fields above, as the kind's own type. Fails with the name of the one that does not fit.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        serde_path_to_error::deserialize(Value::Object(self.settings.clone()))
            .map_err(|error| Error::invalid(error.to_string()))
    }

    /// Sets one of the kind's own settings. Fails unless `value` serializes.
    pub fn set(&mut self, setting: &str, value: &impl Serialize) -> Result<()> {
        let value =
            serde_json::to_value(value).map_err(|error| Error::invalid(error.to_string()))?;
        self.settings.insert(setting.into(), value);
        Ok(())
    }

    /// `path` as it is meant: a relative one starts at the configuration's folder.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.base.join(path)
    }

    /// Likewise for a source that may also be a URL.
    pub fn resolve_source(&self, source: &str) -> String {
        if is_url(source) { source.to_owned() } else { self.resolve(source).display().to_string() }
    }

    /// Likewise for a secret that is kept in a file.
    pub fn resolve_secret(&self, location: &mut SecretLocation) {
        if let SecretLocation::File(path) = location {
            *path = self.resolve(&path);
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn holds_password(url: &url::Url) -> bool {
    url.password().is_some() || url.query_pairs().any(|(name, _)| name == "password")
}
