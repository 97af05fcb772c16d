//! The table of credentials.

use gcs_capability::admin::CredentialRecord;
use gcs_capability::{ConnectorId, ConnectorRecord, Home, Name, SecretLocation};
use serde::Serialize;

use super::text::{joined, time};

/// A credential that was given, or that a connector's configuration names or awaits.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct CredentialRow {
    connector_id: ConnectorId,
    name: Name,
    user: Option<String>,
    location: Option<String>,
    pub(crate) expires_at_ms: Option<u64>,
    scopes: String,
    /// Whether its secret is there, if that can be told without fetching it.
    #[serde(skip)]
    pub(crate) is_present: Option<bool>,
    #[serde(skip)]
    pub(crate) is_variable: bool,
}

impl CredentialRow {
    /// Its connector, name, user, location, expiry and scopes.
    pub(crate) fn cells(&self) -> [String; 6] {
        [
            self.connector_id.to_string(),
            self.name.to_string(),
            self.user.clone().unwrap_or("everyone".into()),
            self.location.clone().unwrap_or("not given yet".into()),
            self.expires_at_ms.map_or("never".into(), time),
            self.scopes.clone(),
        ]
    }

    fn given(record: &CredentialRecord) -> Self {
        let is_granted =
            |scope: &&String| record.withheld_scopes().all(|withheld| withheld != *scope);
        let granted = record.oauth_scopes().map(|asked| joined(asked.iter().filter(is_granted)));

        Self {
            connector_id: record.connector_id.clone(),
            name: record.name.clone(),
            user: record.terms.user.clone(),
            location: Some(record.location.to_string()),
            expires_at_ms: record.terms.expires_at_ms,
            scopes: granted.unwrap_or_else(|| joined(&record.terms.scopes)),
            is_present: is_present(&record.location),
            is_variable: matches!(record.location, SecretLocation::Env(_)),
        }
    }
}

/// The credentials that were `given`, and the others that `connectors` name, in order.
pub(crate) fn rows(
    home: &Home,
    mut given: Vec<CredentialRecord>,
    connectors: impl IntoIterator<Item = ConnectorRecord>,
) -> Vec<CredentialRow> {
    for record in &mut given {
        record.location = home.locate_secret(&record.location);
    }
    let mut rows: Vec<_> = given.iter().map(CredentialRow::given).collect();

    for ConnectorRecord { connector_id, authority, .. } in connectors {
        for (name, reference) in authority.credentials {
            let is_brokered = reference.location == SecretLocation::Broker;
            let is_given = given
                .iter()
                .any(|record| record.connector_id == connector_id && record.name == name);
            if is_brokered && is_given {
                continue;
            }

            rows.push(CredentialRow {
                connector_id: connector_id.clone(),
                name,
                is_present: is_present(&reference.location),
                is_variable: matches!(reference.location, SecretLocation::Env(_)),
                user: reference.owner,
                location: (!is_brokered).then(|| reference.location.to_string()),
                expires_at_ms: reference.expires_at_ms,
                scopes: joined(&reference.scopes),
            });
        }
    }

    rows.sort();
    rows
}

/// Whether there is a secret at `location`, or `None` if that cannot be told without fetching it.
pub(crate) fn is_present(location: &SecretLocation) -> Option<bool> {
    match location {
        SecretLocation::Broker => Some(false),
        SecretLocation::Env(name) => {
            Some(std::env::var_os(name).is_some_and(|value| !value.is_empty()))
        }
        SecretLocation::File(path) => Some(path.is_file()),
        _ => None,
    }
}
