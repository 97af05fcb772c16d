//! Recording what a connector offers now. It never makes anything runnable.

use std::collections::BTreeMap;

use gcs_contract::{
    CapabilityId, ConnectorId, ConnectorRecord, FormatVersion, Result, ValidContract, canonical,
};
use serde::Serialize;

use super::entry::StoredEntry;
use super::registry::Registry;
use super::screening::Inspection;
use crate::connector::{Proposal, Skipped};
use crate::store::records::{self, MAX_ROUNDS, contended};
use crate::store::{Batch, Commit, Expect, Record};

/// What one discovery changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DiscoveryReport {
    /// The connector.
    pub connector_id: ConnectorId,
    /// The capabilities that are new.
    pub proposed: Vec<CapabilityId>,
    /// Those whose contract changed. They do not run until they are approved again.
    pub changed: Vec<CapabilityId>,
    /// Those that the provider no longer offers.
    pub vanished: Vec<CapabilityId>,
    /// How many are as they were.
    pub unchanged: usize,
    /// The operations that were left out.
    pub skipped: Vec<Skipped>,
}

impl Registry {
    pub(crate) async fn record_discovery(
        &self,
        connector: &ConnectorRecord,
        inspection: &Inspection,
    ) -> Result<DiscoveryReport> {
        for _ in 0..MAX_ROUNDS {
            let (batch, report) = self.reconcile(connector, inspection).await?;
            if batch.writes.is_empty() {
                return Ok(report);
            }
            if self.store().commit(batch).await? == Commit::Applied {
                self.announce(&connector.connector_id);
                return Ok(report);
            }
        }
        Err(contended())
    }

    async fn reconcile(
        &self,
        connector: &ConnectorRecord,
        inspection: &Inspection,
    ) -> Result<(Batch, DiscoveryReport)> {
        let id = &connector.connector_id;
        let mut entries = by_key(self.entries_of(id).await?);
        let contracts = by_key(records::scan_all(self.store(), self.contract_prefix(id)).await?);
        let mut names = self.names().await?;
        let mut batch = Self::change();
        let mut report = DiscoveryReport {
            connector_id: id.clone(),
            proposed: Vec::new(),
            changed: Vec::new(),
            vanished: Vec::new(),
            unchanged: 0,
            skipped: inspection.skipped.clone(),
        };
        let key = self.connector_key(id);
        let stored = self.store().get(&key).await?;
        put_if_different(&mut batch, key, stored.as_ref(), canonical::to_vec(connector)?);

        for proposal in &inspection.proposals {
            let capability = &proposal.contract.capability_id;
            let key = self.entry_key(capability, id);
            let stored = entries.remove(&key);
            let old =
                stored.as_ref().and_then(|record| records::decode::<StoredEntry>(record).ok());
            let old = old.map(|old| old.value);
            let name = names.assign(proposal, old.as_ref().map(|old| &*old.tool_name), &mut batch);
            let (entry, contract) = updated_entry(proposal, name, old.as_ref(), connector)?;
            match old {
                None => report.proposed.push(capability.clone()),
                Some(old) if old.contract_hash == entry.contract_hash => report.unchanged += 1,
                Some(_) => report.changed.push(capability.clone()),
            }
            let contract_key = self.contract_key(id, &entry.contract_hash);
            put_if_different(
                &mut batch,
                contract_key.clone(),
                contracts.get(&contract_key),
                contract,
            );
            put_if_different(&mut batch, key, stored.as_ref(), canonical::to_vec(&entry)?);
        }

        for (key, record) in entries {
            let Ok(mut entry) = records::decode::<StoredEntry>(&record).map(|entry| entry.value)
            else {
                continue;
            };
            if std::mem::take(&mut entry.available) {
                batch.put(key, Expect::Version(record.version), canonical::to_vec(&entry)?);
                report.vanished.push(entry.capability_id);
            }
        }
        Ok((batch, report))
    }
}

/// The entry for `proposal`, with the old one's review and correction, and its contract's bytes.
fn updated_entry(
    proposal: &Proposal,
    tool_name: String,
    old: Option<&StoredEntry>,
    connector: &ConnectorRecord,
) -> Result<(StoredEntry, Vec<u8>)> {
    let proposed = &proposal.contract;
    let correction = old.and_then(|old| old.correction.clone());
    let correction =
        correction.filter(|correction| correction.manifest_hash == proposed.manifest_hash);
    let corrected = correction.as_ref().and_then(|correction| {
        let mut contract = proposed.clone();
        contract.set_class(correction.class);
        contract.seal().ok()?;
        ValidContract::check(contract, connector).ok()
    });
    let contract = corrected.as_deref().unwrap_or(proposed);
    let entry = StoredEntry {
        format_version: FormatVersion::V1,
        capability_id: contract.capability_id.clone(),
        connector_id: connector.connector_id.clone(),
        contract_hash: contract.contract_hash,
        tool_name,
        available: true,
        review: old.and_then(|old| old.review.clone()),
        correction: correction.filter(|_| corrected.is_some()),
        evidence: proposal.evidence.clone(),
        findings: proposal.findings.clone(),
    };
    Ok((entry, canonical::to_vec(contract)?))
}

fn put_if_different(batch: &mut Batch, key: String, stored: Option<&Record>, value: Vec<u8>) {
    if stored.is_none_or(|stored| stored.value != value) {
        batch.put(key, Expect::unchanged(stored.map(|stored| stored.version)), value);
    }
}

fn by_key(records: Vec<Record>) -> BTreeMap<String, Record> {
    records.into_iter().map(|record| (record.key.clone(), record)).collect()
}
