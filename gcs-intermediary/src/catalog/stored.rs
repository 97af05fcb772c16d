//! One tenant's catalog as the store has it.

use std::sync::Arc;

use gcs_contract::{
    CapabilityContract, ConnectorId, ConnectorRecord, Digest, Error, ErrorKind, Result, Review,
    ReviewState, TenantId, canonical,
};

use super::entry_keys::EntryKeys;
use super::stored_entry::StoredEntry;
use crate::audit::Journal;
use crate::base::{Event, EventHub};
use crate::connections::LiveConnectors;
use crate::node::Node;
use crate::store::records::{self, Versioned};
use crate::store::{Batch, Expect, Record, Store, keys};

/// Reads and writes the catalog's records. It caches none of them.
pub(crate) struct Catalog {
    pub(crate) node: Arc<Node>,
    pub(crate) tenant: TenantId,
    pub(crate) journal: Arc<Journal>,
    pub(crate) events: Arc<EventHub>,
    /// An approval holds for a connector as it is configured now, which only the live one knows.
    pub(crate) live: Arc<LiveConnectors>,
    pub(crate) entry_keys: EntryKeys,
}

impl Catalog {
    pub(super) fn store(&self) -> &dyn Store {
        self.node.store()
    }

    /// An empty batch that, once committed, every process notices at its next call.
    pub(super) fn change() -> Batch {
        Batch { advance_revision: true, ..Batch::synced() }
    }

    /// Tells this process's subscribers that something about a connector has changed.
    pub(crate) fn announce(&self, id: &ConnectorId) {
        self.events.emit(|| Event::CatalogChanged { connector_id: id.clone() });
    }

    /// The connectors that were discovered, as they were configured then.
    pub(crate) async fn connectors(&self) -> Result<Vec<ConnectorRecord>> {
        let stored = records::scan_all(self.store(), keys::connectors(&self.tenant)).await?;

        // Discovery rewrites a damaged record, and until then its contracts are not listed.
        Ok(stored.iter().filter_map(|record| Some(records::decode(record).ok()?.value)).collect())
    }

    /// The stored entries of one connector, readable or not.
    pub(super) async fn entries_of(&self, connector: &ConnectorId) -> Result<Vec<Record>> {
        let keys = self.entry_keys.of(connector, &self.node, &self.tenant).await?;
        self.node.authenticated.get_all(&keys).await
    }

    /// Adds the new state of an entry to `batch`, on condition that nobody else has changed it.
    pub(super) fn put_entry(
        &self,
        batch: &mut Batch,
        entry: &Versioned<StoredEntry>,
    ) -> Result<()> {
        let key = keys::entry(&self.tenant, &entry.value.route());
        batch.put(key, Expect::Version(entry.version), canonical::to_vec(&entry.value)?);
        Ok(())
    }

    /// One version of a contract, as bytes that nothing has checked.
    pub(super) async fn contract_bytes(
        &self,
        connector: &ConnectorId,
        hash: &Digest,
    ) -> Result<Vec<u8>> {
        match self.store().get(&keys::contract(&self.tenant, connector, hash)).await? {
            Some(record) => Ok(record.value),
            None => Err(Error::new(ErrorKind::Integrity, "the stored contract is missing")),
        }
    }

    /// One version of a contract. Fails unless what is stored has that hash.
    pub(crate) async fn contract(
        &self,
        connector: &ConnectorId,
        hash: &Digest,
    ) -> Result<CapabilityContract> {
        parse_contract(&self.contract_bytes(connector, hash).await?, hash)
    }

    pub(super) fn put_contract(
        &self,
        batch: &mut Batch,
        contract: &CapabilityContract,
    ) -> Result<()> {
        let key =
            keys::contract(&self.tenant, &contract.provider.connector_id, &contract.contract_hash);
        batch.put(key, Expect::Any, canonical::to_vec(contract)?);
        Ok(())
    }

    /// The last decision on an entry, if a trusted approver signed it.
    pub(super) fn review_of(&self, entry: &StoredEntry) -> Option<Review> {
        entry.verified_review(&self.node.keys.approvers, &self.tenant).ok().flatten()
    }

    pub(super) fn state_of(&self, entry: &StoredEntry) -> ReviewState {
        entry.state_under(self.review_of(entry).as_ref())
    }
}

/// Reads stored bytes as the contract that has `hash`.
pub(super) fn parse_contract(stored: &[u8], hash: &Digest) -> Result<CapabilityContract> {
    let contract = CapabilityContract::from_stored(stored)?;
    if contract.contract_hash != *hash {
        return Err(Error::new(ErrorKind::Integrity, "another contract is stored in its place"));
    }
    Ok(contract)
}
