//! Revoking all that a connector or provider offers, now and later.

use gcs_contract::{ConnectorId, ConnectorRecord, ProviderId, ProviderRef, Result, TenantId};
use serde::{Deserialize, Serialize};

use super::reviewer::Reviewer;
use super::stored::Catalog;
use crate::store::{Expect, keys};

/// Everything that one connector or provider offers, now or later.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RevocationTarget {
    /// A connector, also if it is removed and added again.
    Connector(ConnectorId),
    /// A provider, through any connector.
    Provider(ProviderId),
}

impl RevocationTarget {
    /// Whether a contract from `provider` is among what this stands for.
    pub(crate) fn covers(&self, provider: &ProviderRef) -> bool {
        match self {
            Self::Connector(id) => *id == provider.connector_id,
            Self::Provider(id) => *id == provider.provider_id,
        }
    }

    fn key(&self, tenant: &TenantId) -> String {
        match self {
            Self::Connector(id) => keys::connector_ban(tenant, id),
            Self::Provider(id) => keys::provider_ban(tenant, id),
        }
    }
}

/// From now on, what `target` newly offers arrives revoked.
pub(crate) async fn ban(catalog: &Catalog, target: &RevocationTarget, by: &Reviewer) -> Result<()> {
    let mut batch = Catalog::change();
    batch.put(target.key(&catalog.tenant), Expect::Any, by.name().into());
    catalog.store().commit(batch).await.map(drop)
}

/// From now on, what `target` newly offers is proposed again.
pub(crate) async fn lift_ban(
    catalog: &Catalog,
    target: &RevocationTarget,
    by: &Reviewer,
) -> Result<()> {
    by.check_admin("lift a revocation")?;

    let mut batch = Catalog::change();
    batch.delete(target.key(&catalog.tenant), Expect::Any);
    catalog.store().commit(batch).await.map(drop)
}

/// Who revoked all that the connector offers, if somebody did.
pub(super) async fn ban_on(
    catalog: &Catalog,
    connector: &ConnectorRecord,
) -> Result<Option<Reviewer>> {
    let on_connector = keys::connector_ban(&catalog.tenant, &connector.connector_id);
    let on_provider = keys::provider_ban(&catalog.tenant, &connector.provider.provider_id);

    for key in [on_connector, on_provider] {
        if let Some(ban) = catalog.store().get(&key).await? {
            return Ok(Some(Reviewer::admin(String::from_utf8_lossy(&ban.value))));
        }
    }
    Ok(None)
}
