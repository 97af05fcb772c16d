//! Adding and removing connectors, in a home's `gcs.toml` if there is one.

use gcs_capability::{ConnectorId, Error, Result, Reviewer};
use serde_json::Value;

use super::library::Library;

/// A program adds its connectors at each start, so one that the home has with these settings is only asked again.
#[cfg(feature = "home")]
pub(super) async fn add(
    library: &Library,
    name: &ConnectorId,
    config: Value,
) -> Result<gcs_capability::host::Added> {
    use gcs_capability::host::Added;
    use gcs_capability::{ConnectorConfig, ConnectorKinds};

    let mut config: ConnectorConfig = serde_json::from_value(config)
        .map_err(|error| Error::invalid(format!("config: {error}")))?;
    config.tenant = library.admin.tenant().clone();

    let Some(connectors) = library.host.as_ref().map(gcs_capability::Host::connectors) else {
        let connector = ConnectorKinds::builtin().make(name, &config)?;
        return library.admin.add_connector(connector).await.map(Added::Discovered);
    };
    if connectors
        .config(name)
        .is_ok_and(|known| serde_json::json!(known) == serde_json::json!(config))
    {
        return connectors.refresh(name).await.map(Added::Discovered);
    }
    connectors.add(name, config).await
}

#[cfg(not(feature = "home"))]
pub(super) async fn add(_: &Library, _: &ConnectorId, _: Value) -> Result<()> {
    Err(Error::new(gcs_capability::ErrorKind::Unsupported, "connectors need the feature `home`"))
}

pub(super) async fn remove(library: &Library, name: &ConnectorId, by: &Reviewer) -> Result<()> {
    #[cfg(feature = "home")]
    if let Some(host) = &library.host {
        return host.connectors().remove(name).await;
    }
    library.admin.connectors().remove(name, by).await
}

/// What has been found wrong with a home's files since the last time.
#[cfg_attr(not(feature = "home"), expect(unused_variables, reason = "there is no home"))]
pub(super) async fn reload(library: &Library) -> Vec<String> {
    #[cfg(feature = "home")]
    if let Some(host) = &library.host {
        let mut warnings = std::mem::take(&mut *library.warnings.lock());
        warnings.extend(host.reload().await.iter().map(ToString::to_string));
        return warnings;
    }
    Vec::new()
}
