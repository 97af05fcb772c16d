//! Remembering which providers were given private data.
//!
//! A new deposit advances the store's revision, so that what was read at one revision holds for it.

use std::collections::BTreeSet;
use std::sync::Arc;

use arc_swap::ArcSwapOption;
use dashmap::DashMap;
use gcs_contract::{
    CapabilityContract, Error, ErrorKind, FlowDestination, FormatVersion, Label, LogEvent,
    PrivacyScope, Result, TenantId, canonical,
};
use gcs_policy::{FileReach, providers_of};
use serde::{Deserialize, Serialize};

use crate::audit::Journal;
use crate::node::Node;
use crate::store::{Batch, Expect, Round, keys, records, update};

/// Beyond so many, a provider counts as having written anywhere.
const MAX_PATHS: usize = 1000;

/// A provider that a mutation may have given private data. Whatever is read from it counts as
/// private.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Deposit {
    /// The record's format.
    pub format_version: FormatVersion,
    /// An origin, or `connector:NAME`, as a flow's destination names it.
    pub provider: FlowDestination,
    /// What it may hold: one label for each source and owner.
    pub labels: Vec<Label>,
    /// Where on this machine it may have written `local_only` data, which other connectors could read there.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub paths: BTreeSet<String>,
}

pub(crate) struct Deposits {
    node: Arc<Node>,
    tenant: TenantId,
    journal: Arc<Journal>,
    known: DashMap<FlowDestination, KnownDeposit>,
    /// Those that have paths, and the revision at which they were read.
    in_files: ArcSwapOption<(u64, Vec<Deposit>)>,
}

/// What a provider held at one revision of the store.
struct KnownDeposit {
    revision: u64,
    labels: Vec<Label>,
}

impl Deposits {
    pub(crate) fn new(node: Arc<Node>, tenant: TenantId, journal: Arc<Journal>) -> Self {
        Self { node, tenant, journal, known: DashMap::new(), in_files: ArcSwapOption::empty() }
    }

    /// What `providers` hold, no earlier than at `revision`.
    async fn held_by(
        &self,
        providers: &BTreeSet<FlowDestination>,
        revision: u64,
    ) -> Result<Vec<Label>> {
        let mut labels = Vec::new();
        for provider in providers {
            if let Some(known) = self.known.get(provider).filter(|known| known.revision == revision)
            {
                labels.extend(known.labels.iter().cloned());
                continue;
            }

            let stored = Box::pin(self.get(provider)).await?;
            let held = stored.map(|stored| stored.value.labels).unwrap_or_default();
            labels.extend(held.iter().cloned());
            self.known.insert(provider.clone(), KnownDeposit { revision, labels: held });
        }
        Ok(labels)
    }

    /// What a call of `contract` could be given: all that its providers hold, and the `local_only` data that
    /// others have written within its `reach`.
    pub(crate) async fn met_by(
        &self,
        contract: &CapabilityContract,
        reach: &FileReach,
        revision: u64,
    ) -> Result<Vec<Label>> {
        let providers = providers_of(contract);
        let mut labels = self.held_by(&providers, revision).await?;
        if reach.readable.is_empty() {
            return Ok(labels);
        }

        for deposit in &Box::pin(self.in_files(revision)).await?.1 {
            if !providers.contains(&deposit.provider)
                && deposit.paths.iter().any(|path| reach.can_read_in(path))
            {
                labels.extend(deposit.labels.iter().filter(|label| is_local_only(label)).cloned());
            }
        }
        Ok(labels)
    }

    async fn in_files(&self, revision: u64) -> Result<Arc<(u64, Vec<Deposit>)>> {
        if let Some(known) = self.in_files.load_full().filter(|known| known.0 == revision) {
            return Ok(known);
        }

        let mut deposits = self.list().await?;
        deposits.retain(|deposit| !deposit.paths.is_empty());
        let known = Arc::new((revision, deposits));
        self.in_files.store(Some(Arc::clone(&known)));
        Ok(known)
    }

    /// Adds to `batch`, which holds a mutation's intent, that `providers` get `labels`, and could write them to `paths`.
    pub(crate) async fn add(
        &self,
        providers: &BTreeSet<FlowDestination>,
        labels: &[Label],
        paths: &BTreeSet<String>,
        batch: &mut Batch,
    ) -> Result<()> {
        for provider in providers {
            let stored = self.get(provider).await?;
            let version = stored.as_ref().map(|stored| stored.version);
            let before = stored.map(|stored| stored.value);

            let mut deposit = before.clone().unwrap_or_else(|| Deposit {
                format_version: FormatVersion::V1,
                provider: provider.clone(),
                labels: Vec::new(),
                paths: BTreeSet::new(),
            });
            for label in labels {
                merge(&mut deposit.labels, label);
            }
            if labels.iter().any(is_local_only) {
                deposit.paths.extend(paths.iter().cloned());
            }
            if deposit.paths.len() > MAX_PATHS {
                deposit.paths = BTreeSet::from(["/".to_owned()]);
            }
            if before.as_ref() == Some(&deposit) {
                continue;
            }

            batch.put(
                keys::deposit(&self.tenant, provider),
                Expect::unchanged(version),
                canonical::to_vec(&deposit)?,
            );
            batch.advance_revision = true;
        }
        Ok(())
    }

    /// All that can be read, in order of provider.
    pub(crate) async fn list(&self) -> Result<Vec<Deposit>> {
        let prefix = keys::deposits(&self.tenant);
        let stored = records::scan_all(self.node.store(), prefix).await?;
        let decoded = stored.iter().filter_map(|record| records::decode::<Deposit>(record).ok());

        let mut deposits: Vec<_> = decoded.map(|stored| stored.value).collect();
        deposits.sort_by(|one, other| one.provider.cmp(&other.provider));
        Ok(deposits)
    }

    pub(crate) async fn clear(&self, provider: &FlowDestination, by: &str) -> Result<()> {
        let key = keys::deposit(&self.tenant, provider);
        update(|| async {
            let Some(record) = self.node.store().get(&key).await? else {
                let message = format!(
                    "{provider} is not, as written, among the providers that hold private data"
                );
                return Err(Error::new(ErrorKind::NotFound, message));
            };

            let mut batch = Batch { advance_revision: true, ..Batch::synced() };
            batch.delete(key.clone(), Expect::Version(record.version));
            let event = LogEvent::provider_reset(by.into(), provider.to_string(), by.into());
            Ok(Round::after(self.journal.record(event, batch).await?, ()))
        })
        .await
    }

    async fn get(&self, provider: &FlowDestination) -> Result<Option<records::Versioned<Deposit>>> {
        records::get(self.node.store(), &keys::deposit(&self.tenant, provider)).await
    }
}

fn is_local_only(label: &Label) -> bool {
    label.restrictions.privacy_scope == PrivacyScope::LocalOnly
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
