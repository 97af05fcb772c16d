//! What the settings of all built-in connectors have in common.

use gcs_contract::{ConnectorRecord, ProviderId, Result, TrustClass};

/// Keeps a setting out of a written configuration file while it has its default.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The record of the connector `name` of `kind`, with no authority yet.
pub(crate) fn record(
    name: &str,
    kind: &str,
    provider: Option<&ProviderId>,
    trust: TrustClass,
) -> Result<ConnectorRecord> {
    let mut record = ConnectorRecord::new(name.parse()?, kind.parse()?);
    record.trust_class = trust;
    if let Some(provider) = provider {
        record.provider.provider_id = provider.clone();
    }
    Ok(record)
}
