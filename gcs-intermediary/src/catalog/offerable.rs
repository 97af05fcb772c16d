//! The approved contracts that can be offered to a model, kept up entry by entry.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use gcs_contract::{CapabilityContract, Digest, Result, ReviewState, RouteId};

use super::listing::list_at;
use super::stored::Catalog;
use crate::connections::LiveConnector;
use crate::store::keys;

/// An approved contract, with the name that models know it by.
#[derive(Clone)]
pub(super) struct Approved {
    pub(super) name: String,
    pub(super) contract: Arc<CapabilityContract>,
}

/// Verifying an entry is costly, so one is verified again only when it or its connector has changed.
#[derive(Default)]
pub(super) struct Offerable {
    /// By the entries' keys. One that is damaged is left out, since a discovery may repair it.
    verified: BTreeMap<String, Verified>,
}

struct Verified {
    hash: Digest,
    /// Another connector of the same name may have other resources.
    connector: Weak<LiveConnector>,
    approved: Option<Approved>,
}

impl Offerable {
    /// Brings them up to date, and says whether every entry could be read.
    pub(super) async fn update(&mut self, catalog: &Catalog) -> Result<bool> {
        let hashes =
            catalog.node.authenticated.hashes_under(&keys::entries(&catalog.tenant)).await?;
        let connector_of = |key: &str| {
            let live =
                keys::route_of(key).and_then(|route| catalog.live.get(route.connector()).ok());
            live.as_ref().map(Arc::downgrade).unwrap_or_default()
        };
        self.verified.retain(|key, known| {
            hashes.get(key) == Some(&known.hash) && known.connector.ptr_eq(&connector_of(key))
        });

        // The hashes and connectors are taken first. What changes meanwhile is then verified again.
        let unknown = hashes.keys().filter(|key| !self.verified.contains_key(*key));
        let mut connectors: BTreeMap<_, _> =
            unknown.map(|key| (key.clone(), connector_of(key))).collect();
        let listing = list_at(catalog, &Vec::from_iter(connectors.keys().cloned())).await?;

        for entry in listing.entries {
            let key = keys::entry(&catalog.tenant, &entry.contract.route());
            let Some((hash, connector)) = hashes.get(&key).copied().zip(connectors.remove(&key))
            else {
                continue;
            };

            // A deprecated contract still runs, but is no longer offered.
            let is_offered = entry.state == ReviewState::Approved && entry.available;
            let contract = entry.running().filter(|_| is_offered).cloned();
            let approved = contract.map(|contract| Approved { name: entry.tool_name, contract });
            self.verified.insert(key, Verified { hash, connector, approved });
        }
        Ok(listing.damaged.is_empty())
    }

    pub(super) fn by_route(&self) -> BTreeMap<RouteId, Approved> {
        let approved = self.verified.values().filter_map(|known| known.approved.clone());
        approved.map(|approved| (approved.contract.route(), approved)).collect()
    }
}
