//! Adding and removing connectors, in a home's `gcs.toml` if there is one.

use gcs_capability::{ConnectorId, Error, Result, Reviewer};
use serde_json::Value;

use super::library::Library;

/// What a person may set for a connector, without the program that adds it having to know.
#[cfg(feature = "home")]
const PERSONAL_SETTINGS: [&str; 2] = ["corrections", "timeout_ms"];

/// What is to happen if a home has the connector with other settings.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IfDifferent {
    Refuse,
    Change,
}

/// A program adds its connectors at each start, so one that the home has with these settings is only asked again.
#[cfg(feature = "home")]
pub(super) async fn add(
    library: &Library,
    name: &ConnectorId,
    config: Value,
    if_different: IfDifferent,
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
    let Ok(known) = connectors.config(name) else { return connectors.add(name, config).await };

    if if_different == IfDifferent::Change {
        let report = connectors.change(name, |_| Ok(config)).await?;
        return Ok(report.map_or(Added::AuthorizationNeeded, Added::Discovered));
    }
    let different = differences(&serde_json::json!(known), &serde_json::json!(config));
    if !different.is_empty() {
        let settings = different.join(", ");
        let message = format!(
            "the home has the connector {name} with other settings ({settings}); change_connector replaces them"
        );
        return Err(Error::invalid(message));
    }
    connectors.refresh(name).await.map(Added::Discovered)
}

/// The names of the settings in which a program's connector is not the one that its home has.
#[cfg(feature = "home")]
fn differences(known: &Value, given: &Value) -> Vec<String> {
    let names = [known, given].into_iter().filter_map(Value::as_object).flat_map(|all| all.keys());
    let is_personal = |name: &str| given[name].is_null() && PERSONAL_SETTINGS.contains(&name);

    let different = names.filter(|name| known[name] != given[name] && !is_personal(name));
    std::collections::BTreeSet::from_iter(different).into_iter().cloned().collect()
}

#[cfg(not(feature = "home"))]
pub(super) async fn add(_: &Library, _: &ConnectorId, _: Value, _: IfDifferent) -> Result<()> {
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
