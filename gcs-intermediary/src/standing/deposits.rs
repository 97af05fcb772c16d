//! Remembering which providers were given private data, at `deposit/<tenant>/<hash of provider>`.
//!
//! A new deposit advances the store's revision, so that what was read at one revision holds for it.

use std::collections::BTreeSet;
use std::sync::Arc;

use dashmap::DashMap;
use gcs_contract::{
    Digest, Error, ErrorKind, FormatVersion, Label, LogEvent, Result, TenantId, canonical,
};
use serde::{Deserialize, Serialize};

use crate::audit::Journal;
use crate::services::Services;
use crate::store::records::{self, MAX_ROUNDS, contended};
use crate::store::{Batch, Commit, Expect};

/// A provider that a mutation may have given private data. Whatever is read from it counts as private.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Deposit {
    /// The record's format.
    pub format_version: FormatVersion,
    /// An origin, or `connector:NAME`, as a flow's destination names it.
    pub provider: String,
    /// What it may hold: one label for each source and owner.
    pub labels: Vec<Label>,
}

pub(crate) struct Deposits {
    services: Arc<Services>,
    tenant: TenantId,
    journal: Arc<Journal>,
    /// By provider, the revision at which it was last read, and its labels then.
    known: DashMap<String, (u64, Vec<Label>)>,
}

impl Deposits {
    pub(crate) fn new(services: Arc<Services>, tenant: TenantId, journal: Arc<Journal>) -> Self {
        Self { services, tenant, journal, known: DashMap::new() }
    }

    /// What `providers` hold, no earlier than at `revision`.
    pub(crate) async fn held_by(
        &self,
        providers: &BTreeSet<String>,
        revision: u64,
    ) -> Result<Vec<Label>> {
        let mut labels = Vec::new();
        for provider in providers {
            if let Some(known) = self.known.get(provider).filter(|known| known.0 == revision) {
                labels.extend(known.1.iter().cloned());
                continue;
            }

            let stored = Box::pin(self.get(provider)).await?;
            let held = stored.map(|stored| stored.value.labels).unwrap_or_default();
            labels.extend(held.iter().cloned());
            self.known.insert(provider.clone(), (revision, held));
        }
        Ok(labels)
    }

    /// Adds to `batch`, which holds a mutation's intent, that `providers` get `labels`.
    pub(crate) async fn add(
        &self,
        providers: &BTreeSet<String>,
        labels: &[Label],
        batch: &mut Batch,
    ) -> Result<()> {
        for provider in providers {
            let stored = self.get(provider).await?;
            let version = stored.as_ref().map(|stored| stored.version);
            let before = stored.map(|stored| stored.value.labels).unwrap_or_default();

            let mut after = before.clone();
            labels.iter().for_each(|label| merge(&mut after, label));
            if after == before {
                continue;
            }

            let deposit = Deposit {
                format_version: FormatVersion::V1,
                provider: provider.clone(),
                labels: after,
            };
            batch.put(self.key(provider), Expect::unchanged(version), canonical::to_vec(&deposit)?);
            batch.advance_revision = true;
        }
        Ok(())
    }

    /// All that can be read, in order of provider.
    pub(crate) async fn list(&self) -> Result<Vec<Deposit>> {
        let prefix = format!("deposit/{}/", self.tenant);
        let stored = records::scan_all(&*self.services.store, prefix).await?;
        let decoded = stored.iter().filter_map(|record| records::decode::<Deposit>(record).ok());

        let mut deposits: Vec<_> = decoded.map(|stored| stored.value).collect();
        deposits.sort_by(|one, other| one.provider.cmp(&other.provider));
        Ok(deposits)
    }

    pub(crate) async fn clear(&self, provider: &str, by: &str) -> Result<()> {
        let key = self.key(provider);
        for _ in 0..MAX_ROUNDS {
            let Some(record) = self.services.store.get(&key).await? else {
                let message = format!(
                    "{provider} is not, as written, among the providers that hold private data"
                );
                return Err(Error::new(ErrorKind::NotFound, message));
            };

            let mut batch = Batch { advance_revision: true, ..Batch::synced() };
            batch.delete(key.clone(), Expect::Version(record.version));
            let event = LogEvent::provider_reset(by.into(), provider.into(), by.into());
            if self.journal.record(event, batch).await? == Commit::Applied {
                return Ok(());
            }
        }
        Err(contended())
    }

    async fn get(&self, provider: &str) -> Result<Option<records::Versioned<Deposit>>> {
        records::get(&*self.services.store, &self.key(provider)).await
    }

    pub(crate) fn key(&self, provider: &str) -> String {
        format!("deposit/{}/{}", self.tenant, Digest::blake3(provider.as_bytes()))
    }
}

/// One label for each source and owner keeps a record from growing with every new credential.
fn merge(labels: &mut Vec<Label>, new: &Label) {
    let same = labels.iter_mut().find(|label| {
        label.source == new.source && label.restrictions.owner == new.restrictions.owner
    });
    let Some(label) = same else { return labels.push(new.clone()) };

    label.restrictions = label.restrictions.join(&new.restrictions);
    label.data_classes.extend(new.data_classes.iter().cloned());
    // Data from two places is neither's own, so it may go back to neither unasked.
    if (&label.origins, label.identity) != (&new.origins, new.identity) {
        label.origins.clear();
    }
}
