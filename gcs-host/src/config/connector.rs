//! One table under `[connectors]`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gcs_connectors::is_url;
use gcs_contract::{
    Correction, Error, Pattern, PublicKey, Result, SecretLocation, TenantId, TrustClass,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One connector: its kind, and the settings that the kind defines.
///
/// ```
/// let settings = serde_json::json!({ "path": "documents", "timeout_ms": 5000 });
/// let config = gcs_host::ConnectorConfig::new("files", &settings)?;
/// assert_eq!(config.timeout_ms, Some(5000));
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConnectorConfig {
    /// Its kind, such as `openapi`.
    pub kind: String,
    /// The tenant that it belongs to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tenant: TenantId,
    /// Whether it is out of use for now. Its contracts, approvals and credentials stay.
    #[serde(default, skip_serializing_if = "is_default")]
    pub disabled: bool,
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
    /// The folder at which relative paths start.
    #[serde(skip)]
    base: PathBuf,
}

impl ConnectorConfig {
    /// A connector of `kind`. Fails unless `settings` serialize as a table.
    pub fn new(kind: &str, settings: &impl Serialize) -> Result<Self> {
        let Value::Object(mut table) = to_value(settings)? else {
            return Err(Error::invalid("a connector's settings must be a table"));
        };
        table.insert("kind".into(), kind.into());

        // This moves the settings that every kind has into their own fields.
        serde_json::from_value(table.into()).map_err(|error| Error::invalid(error.to_string()))
    }

    /// The settings other than the fields above, as the kind's own type. Fails with the name of the one that does not fit.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        serde_path_to_error::deserialize(Value::Object(self.settings.clone()))
            .map_err(setting_error)
    }

    /// Sets one of the kind's own settings. Fails unless `value` serializes.
    pub fn set(&mut self, setting: &str, value: &impl Serialize) -> Result<()> {
        self.settings.insert(setting.into(), to_value(value)?);
        Ok(())
    }

    /// The same with another value at the dotted `path`, such as `sandbox.network`, or without one.
    ///
    /// Fails if the path leads through a setting that is no table, or there is nothing to take away.
    pub fn with(&self, path: &str, value: Option<Value>) -> Result<Self> {
        let mut whole = to_value(self)?;
        let no_table = || Error::invalid(format!("{path} is not inside a table"));
        let (tables, name) =
            path.rsplit_once('.').map_or((None, path), |(tables, name)| (Some(tables), name));

        let mut table = whole.as_object_mut().ok_or_else(no_table)?;
        for inner in tables.into_iter().flat_map(|tables| tables.split('.')) {
            table = table
                .entry(inner)
                .or_insert_with(|| Map::new().into())
                .as_object_mut()
                .ok_or_else(no_table)?;
        }
        match value {
            Some(value) => drop(table.insert(name.into(), value)),
            None => drop(
                table.remove(name).ok_or_else(|| Error::invalid(format!("{path} is not set")))?,
            ),
        }

        let changed: Self = serde_path_to_error::deserialize(whole).map_err(setting_error)?;
        Ok(Self { base: self.base.clone(), ..changed })
    }

    /// `path` as it is meant: a relative one starts at the configuration's folder.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.base.join(path)
    }

    /// [Resolves](Self::resolve) a path, and leaves an `http` or `https` URL as it is.
    pub fn resolve_source(&self, source: &str) -> String {
        if is_url(source) { source.to_owned() } else { self.resolve(source).display().to_string() }
    }

    /// [Resolves](Self::resolve) the path of a secret that is kept in a file, and leaves any other as it is.
    pub fn resolve_secret(&self, location: &mut SecretLocation) {
        if let SecretLocation::File(path) = location {
            *path = self.resolve(&path);
        }
    }

    /// Sets the folder at which relative paths start.
    pub(crate) fn set_base(&mut self, folder: &Path) {
        self.base = folder.to_owned();
    }
}

fn setting_error(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    let why = crate::toml::without_value(&error.inner().to_string());
    match error.path().iter().next() {
        Some(_) => Error::invalid(format!("{}: {why}", error.path())),
        None => Error::invalid(why),
    }
}

fn to_value(value: &impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(|error| Error::invalid(error.to_string()))
}

/// Keeps a setting out of a written configuration while it has its default.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
