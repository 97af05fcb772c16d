//! Which entries belong to which connector.
//!
//! Their keys begin with the capability, so the store cannot say that without listing them all.

use std::collections::{BTreeSet, HashMap};

use gcs_contract::{ConnectorId, Result, TenantId};
use tokio::sync::Mutex;

use crate::node::Node;
use crate::store::keys;

#[derive(Default)]
pub(crate) struct EntryKeys(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// Every change to the catalog advances this.
    revision: Option<u64>,
    by_connector: HashMap<ConnectorId, BTreeSet<String>>,
}

impl EntryKeys {
    pub(super) async fn of(
        &self,
        connector: &ConnectorId,
        node: &Node,
        tenant: &TenantId,
    ) -> Result<BTreeSet<String>> {
        let mut known = self.0.lock().await;
        let revision = Some(node.store().revision().await?);

        if known.revision != revision {
            let mut by_connector = HashMap::<_, BTreeSet<_>>::new();
            for key in node.authenticated.hashes_under(&keys::entries(tenant)).await?.into_keys() {
                if let Some(route) = keys::route_of(&key) {
                    by_connector.entry(route.connector().clone()).or_default().insert(key);
                }
            }
            *known = Known { revision, by_connector };
        }
        Ok(known.by_connector.get(connector).cloned().unwrap_or_default())
    }

    /// Notes that a batch has written the entries at `written`, and advanced the store from `before`
    /// to `after`. If anybody else has changed it too, they are listed anew.
    pub(super) async fn note_written(
        &self,
        connector: &ConnectorId,
        written: Vec<String>,
        [before, after]: [u64; 2],
    ) {
        let mut known = self.0.lock().await;
        if known.revision == Some(before) && after == before + 1 {
            known.revision = Some(after);
            known.by_connector.entry(connector.clone()).or_default().extend(written);
        }
    }
}
