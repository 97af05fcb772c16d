//! One tenant's catalog: its records in the store, and its connectors in this process.

use std::sync::Arc;

use dashmap::DashMap;
use gcs_contract::{
    CapabilityId, ConnectorId, ConnectorRecord, Digest, Error, ErrorKind, Result, TenantId,
};

use super::attachment::Attachment;
use super::groups::{GroupMember, Groups};
use super::shelf::Offering;
use crate::approved::ApprovedContract;
use crate::audit::Journal;
use crate::events::{Event, EventHub};
use crate::services::Services;
use crate::store::{Batch, Store, records};

pub(crate) struct Registry {
    pub(super) services: Arc<Services>,
    pub(super) tenant: TenantId,
    pub(super) journal: Arc<Journal>,
    pub(super) events: Arc<EventHub>,
    attachments: DashMap<ConnectorId, Arc<Attachment>>,
    /// Verified routes by the name that was called. Only names that resolved are kept.
    pub(super) routes: DashMap<String, Arc<Routes>>,
    pub(super) groups: arc_swap::ArcSwap<Groups>,
    /// The tools as they were last listed. It is locked while they are listed anew.
    pub(super) offering: tokio::sync::Mutex<Offering>,
}

/// All that one name can mean, as the catalog stood at `revision`.
pub(crate) struct Routes {
    pub(crate) revision: u64,
    /// At least one.
    pub(crate) usable: Vec<Route>,
    /// The equivalent routes that cannot run, each with the reason.
    pub(crate) unusable: Vec<(String, Error)>,
}

/// The way to one approved contract.
#[derive(Clone)]
pub(crate) struct Route {
    /// How a group's arguments become this route's.
    pub(crate) member: Option<Arc<GroupMember>>,
    pub(crate) contract: Arc<ApprovedContract>,
    pub(crate) attachment: Arc<Attachment>,
    /// The version of the stored entry. While that is the same, the contract needs no new check.
    pub(super) entry_version: u64,
}

impl Registry {
    pub(crate) fn new(
        services: Arc<Services>,
        tenant: TenantId,
        journal: Arc<Journal>,
        events: Arc<EventHub>,
    ) -> Self {
        Self {
            services,
            tenant,
            journal,
            events,
            attachments: DashMap::new(),
            routes: DashMap::new(),
            groups: arc_swap::ArcSwap::default(),
            offering: tokio::sync::Mutex::default(),
        }
    }

    /// Puts a connector to use, in place of any other of the same name.
    pub(super) async fn insert(&self, attachment: Arc<Attachment>) {
        let id = attachment.id().clone();
        let replaced = self.attachments.insert(id.clone(), attachment);
        self.retire(&id, replaced).await;
    }

    /// Whether there was such a connector.
    pub(crate) async fn detach(&self, id: &ConnectorId) -> bool {
        let removed = self.attachments.remove(id).map(|(_, attachment)| attachment);
        let existed = removed.is_some();
        self.retire(id, removed).await;
        existed
    }

    pub(crate) fn set_groups(&self, groups: Groups) -> Result<()> {
        groups.iter().try_for_each(|(id, group)| {
            group.check().map_err(|error| error.context(format!("the group {id}")))
        })?;
        if **self.groups.load() != groups {
            self.groups.store(Arc::new(groups));
            self.routes.clear();
        }
        Ok(())
    }

    pub(crate) fn attachments(&self) -> Vec<Arc<Attachment>> {
        self.attachments.iter().map(|found| Arc::clone(&found)).collect()
    }

    async fn retire(&self, id: &ConnectorId, old: Option<Arc<Attachment>>) {
        if let Some(old) = old {
            old.retire().await;
            // Statistics are not worth failing for.
            drop(old.vitals.save().await);
        }
        self.routes.clear();
        self.announce(id);
    }

    pub(crate) fn attachment(&self, id: &ConnectorId) -> Result<Arc<Attachment>> {
        self.attachments.get(id).map(|found| Arc::clone(&found)).ok_or_else(|| {
            Error::new(
                ErrorKind::Unavailable,
                format!("the connector {id} is not loaded in this process"),
            )
        })
    }

    /// The connectors that were discovered, as they were configured then.
    pub(crate) async fn stored_connectors(&self) -> Result<Vec<ConnectorRecord>> {
        let stored = records::scan_all(self.store(), format!("connector/{}/", self.tenant)).await?;
        // Discovery rewrites a damaged record, and until then its contracts are not listed.
        Ok(stored.iter().filter_map(|record| Some(records::decode(record).ok()?.value)).collect())
    }

    pub(crate) async fn undiscovered(&self) -> Result<Vec<ConnectorId>> {
        let stored = self.stored_connectors().await?;
        let differing = self.attachments.iter().filter(|it| !stored.contains(it.record()));
        let mut ids: Vec<_> = differing.map(|it| it.key().clone()).collect();
        ids.sort();
        Ok(ids)
    }

    pub(super) fn announce(&self, id: &ConnectorId) {
        self.events.emit(|| Event::CatalogChanged { connector_id: id.clone() });
    }

    pub(super) fn store(&self) -> &dyn Store {
        &*self.services.store
    }

    /// A batch that every process notices at its next call.
    pub(super) fn change() -> Batch {
        Batch { advance_revision: true, ..Batch::synced() }
    }

    pub(super) fn entry_prefix(&self, capability_prefix: &str) -> String {
        format!("catalog/{}/{capability_prefix}", self.tenant)
    }

    pub(super) fn entry_key(&self, capability: &CapabilityId, connector: &ConnectorId) -> String {
        self.entry_prefix(&format!("{capability}@{connector}"))
    }

    pub(super) fn contract_prefix(&self, connector: &ConnectorId) -> String {
        format!("contract/{}/{connector}/", self.tenant)
    }

    pub(super) fn contract_key(&self, connector: &ConnectorId, hash: &Digest) -> String {
        format!("{}{hash}", self.contract_prefix(connector))
    }

    pub(super) fn connector_key(&self, connector: &ConnectorId) -> String {
        format!("connector/{}/{connector}", self.tenant)
    }

    /// The stored entries of one connector, readable or not.
    pub(super) async fn entries_of(
        &self,
        connector: &ConnectorId,
    ) -> Result<Vec<crate::store::Record>> {
        let mut entries = records::scan_all(self.store(), self.entry_prefix("")).await?;
        let suffix = format!("@{connector}");
        entries.retain(|record| record.key.ends_with(&suffix));
        Ok(entries)
    }
}
