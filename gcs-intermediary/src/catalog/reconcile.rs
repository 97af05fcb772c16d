//! Recording what a connector offers now. This never makes anything runnable.

use std::collections::BTreeMap;

use gcs_contract::{
    CapabilityContract, CapabilityId, ConnectorId, ConnectorRecord, Digest, Error, ErrorKind,
    Result, ReviewState, ReviewedItem, SourceKind, canonical,
};

use super::advancing::{advance_entry, amend};
use super::bans::ban_on;
use super::names::ToolNames;
use super::review::{Verdict, sign_review};
use super::reviewer::Reviewer;
use super::screening::Inspection;
use super::stored::{Catalog, parse_contract};
use super::stored_entry::{DriftState, StoredAmendment, StoredEntry};
use super::upgrade::is_now_a_read;
use crate::base::DiscoveryReport;
use crate::connector::ContractProposal;
use crate::store::{Batch, Commit, Expect, Record, Round, keys, records, update};

/// Brings the connector's entries in line with `inspection`, and says what changed.
///
/// Fails if the connector `was_stored` and is no longer, since somebody has then removed it.
pub(super) async fn record_discovery(
    catalog: &Catalog,
    connector: &ConnectorRecord,
    inspection: &Inspection,
    was_stored: bool,
) -> Result<DiscoveryReport> {
    let id = &connector.connector_id;

    update(|| async {
        let key = keys::connector(&catalog.tenant, id);
        let stored = catalog.store().get(&key).await?;
        if was_stored && stored.is_none() {
            return Err(Error::new(ErrorKind::Revoked, "the connector was removed meanwhile"));
        }

        let mut work = Reconciliation::begin(catalog, connector, inspection).await?;
        let earlier = stored.as_ref().and_then(|stored| serde_json::from_slice(&stored.value).ok());
        work.earlier = earlier.filter(|earlier| earlier != connector);
        for proposal in &inspection.proposals {
            work.offer(proposal).await?;
            // Each checks signatures, and a store may answer without ever waiting.
            tokio::task::yield_now().await;
        }
        let (mut batch, report) = work.finish()?;

        // Most discoveries find nothing new, and must not make every process reload its routes.
        let record = canonical::to_vec(connector)?;
        if batch.writes.is_empty() && stored.as_ref().is_some_and(|stored| stored.value == record) {
            return Ok(Round::Done(report));
        }

        // Written even if it is the same, so that the batch conflicts with a removal.
        batch.put(key, Expect::unchanged(stored.map(|stored| stored.version)), record);
        Ok(Round::after(commit(catalog, id, batch).await?, report))
    })
    .await
}

async fn commit(catalog: &Catalog, id: &ConnectorId, batch: Batch) -> Result<Commit> {
    let prefix = keys::entries(&catalog.tenant);
    let written =
        batch.writes.iter().map(|write| &write.key).filter(|key| key.starts_with(&prefix));
    let written = written.cloned().collect();

    let before = catalog.store().revision().await?;
    let commit = catalog.store().commit(batch).await?;
    if commit == Commit::Applied {
        let after = catalog.store().revision().await?;
        catalog.entry_keys.note_written(id, written, [before, after]).await;
        catalog.announce(id);
    }
    Ok(commit)
}

/// One pass over a connector's proposals, with what the store held when it began.
struct Reconciliation<'a> {
    catalog: &'a Catalog,
    connector: &'a ConnectorRecord,
    /// Its record at the last discovery, if that was different.
    earlier: Option<ConnectorRecord>,
    inspection: &'a Inspection,
    /// By key, the stored entries that no proposal has matched yet.
    unmatched: BTreeMap<String, Record>,
    contracts: BTreeMap<String, Record>,
    names: ToolNames,
    /// The corrections that were made in review, by the id that the connector proposes.
    amendments: BTreeMap<CapabilityId, StoredAmendment>,
    /// Who revoked an operation, by the provider's own name for it.
    revokers: BTreeMap<(SourceKind, String), Reviewer>,
    /// Who revoked all that the connector offers.
    ban: Option<Reviewer>,
    batch: Batch,
    report: DiscoveryReport,
}

impl<'a> Reconciliation<'a> {
    async fn begin(
        catalog: &'a Catalog,
        connector: &'a ConnectorRecord,
        inspection: &'a Inspection,
    ) -> Result<Self> {
        let id = &connector.connector_id;
        let entries = catalog.entries_of(id).await?;
        let contracts =
            records::scan_all(catalog.store(), keys::contracts(&catalog.tenant, id)).await?;

        let mut had_names = Vec::new();
        let mut amendments = BTreeMap::new();
        let mut revokers = BTreeMap::new();
        for record in &entries {
            let Some(entry) = decode_entry(record) else { continue };
            tokio::task::yield_now().await;
            had_names.push(entry.tool_name.clone());
            if let Some(review) = catalog.review_of(&entry)
                && review.state == ReviewState::Revoked
            {
                revokers.insert(
                    (entry.source.kind, entry.source.name),
                    Reviewer::admin(review.decided_by),
                );
            }
            if let Some(amendment) = entry.amendment {
                amendments.insert(amendment.original.capability_id.clone(), amendment);
            }
        }

        // A correction may give an operation any name.
        let names = if amendments.is_empty() {
            ToolNames::load_for(catalog, &Vec::from_iter(&inspection.proposals), had_names).await?
        } else {
            ToolNames::load(catalog).await?
        };

        Ok(Self {
            catalog,
            connector,
            earlier: None,
            inspection,
            unmatched: by_key(entries),
            contracts: by_key(contracts),
            names,
            amendments,
            revokers,
            ban: ban_on(catalog, connector).await?,
            batch: Catalog::change(),
            report: DiscoveryReport {
                refusals: inspection.refusals.clone(),
                ..DiscoveryReport::empty(id.clone(), inspection.skipped.clone())
            },
        })
    }

    /// Records that the connector proposes `original`.
    async fn offer(&mut self, original: &ContractProposal) -> Result<()> {
        let (amended, amendment) = self.amended(original).unzip();
        let proposal = amended.as_ref().unwrap_or(original);
        let contract = &proposal.contract;

        let key = keys::entry(&self.catalog.tenant, &contract.route());
        let stored = self.unmatched.remove(&key);
        let old = stored.as_ref().and_then(decode_entry);

        let mut entry = old.clone().unwrap_or_else(|| StoredEntry::first(contract));
        let old_name = old.as_ref().map(|old| old.tool_name.as_str());
        entry.tool_name = self.names.assign(proposal, old_name, &mut self.batch);
        entry.amendment = amendment;

        let was_running = self.catalog.state_of(&entry).runs();
        advance_entry(self.catalog, &mut entry, proposal, &mut self.batch).await?;
        if was_running && self.has_left_its_approval(&entry, contract)? {
            self.report.changed.push(entry.capability_id.clone());
            self.report.suspended.push(entry.capability_id.clone());
        } else {
            self.note(old.as_ref(), &entry, was_running);
        }
        self.carry_over_revocation(&mut entry, contract)?;

        // The uncorrected contract is kept too, so that a later correction can start from it.
        self.keep(contract)?;
        if contract.contract_hash != original.contract.contract_hash {
            self.keep(&original.contract)?;
        }
        put_if_different(&mut self.batch, key, stored.as_ref(), canonical::to_vec(&entry)?);
        Ok(())
    }

    /// `original` with the correction from review made again, if that still applies.
    fn amended(&self, original: &ContractProposal) -> Option<(ContractProposal, StoredAmendment)> {
        let mut amendment = self.amendments.get(&original.contract.capability_id)?.clone();
        if amendment.original.class != original.contract.operation.class {
            // An upgrade must not undo a correction: the contract may run under a corrected id.
            let corrected = self.stored_contract(&amendment.original.contract_hash)?;
            if !is_now_a_read(&corrected, &original.contract, &original.findings) {
                return None;
            }
            amendment.original.class = original.contract.operation.class;
        }

        // The connector may since have given the corrected id to another operation.
        if let Some(id) = &amendment.correction.id
            && *id != amendment.original.capability_id
            && self
                .inspection
                .proposals
                .binary_search_by(|other| other.contract.capability_id.cmp(id))
                .is_ok()
        {
            return None;
        }
        amend(original, amendment, self.connector).ok()
    }

    /// The contract with this hash, if it was in the store and is whole.
    fn stored_contract(&self, hash: &Digest) -> Option<CapabilityContract> {
        let key = keys::contract(&self.catalog.tenant, &self.connector.connector_id, hash);
        parse_contract(&self.contracts.get(&key)?.value, hash).ok()
    }

    /// Whether the folders, programs or credentials that were approved with it have just changed.
    fn has_left_its_approval(
        &self,
        entry: &StoredEntry,
        contract: &CapabilityContract,
    ) -> Result<bool> {
        let Some(earlier) = &self.earlier else { return Ok(false) };
        let Some(review) = self.catalog.review_of(entry) else { return Ok(false) };

        let is_approved = |record: &ConnectorRecord| -> Result<bool> {
            Ok(contract.resources(&record.authority).hash()? == review.item.resources_hash)
        };
        Ok(is_approved(earlier)? && !is_approved(self.connector)?)
    }

    fn note(&mut self, old: Option<&StoredEntry>, entry: &StoredEntry, was_running: bool) {
        let id = &entry.capability_id;
        match old {
            None => self.report.proposed.push(id.clone()),
            Some(old)
                if old.contract_hash == entry.contract_hash
                    && old.drift_state == entry.drift_state =>
            {
                self.report.unchanged += 1;
            }
            Some(_) => self.report.changed.push(id.clone()),
        }

        if was_running && entry.drift_state == DriftState::Suspended {
            self.report.suspended.push(id.clone());
        }
    }

    /// A new entry arrives revoked if its connector is banned, or its operation was revoked under
    /// another id.
    fn carry_over_revocation(
        &self,
        entry: &mut StoredEntry,
        contract: &CapabilityContract,
    ) -> Result<()> {
        if entry.review.is_some() {
            return Ok(());
        }
        let earlier = self.revokers.get(&(contract.source.kind, contract.source.name.clone()));
        let Some(by) = self.ban.as_ref().or(earlier) else { return Ok(()) };

        let item =
            ReviewedItem::new(contract, contract.resources(&self.connector.authority).hash()?);
        sign_review(self.catalog, entry, item, Verdict::Revoke, None, by)
    }

    fn keep(&mut self, contract: &CapabilityContract) -> Result<()> {
        let key = keys::contract(
            &self.catalog.tenant,
            &self.connector.connector_id,
            &contract.contract_hash,
        );
        let stored = self.contracts.get(&key);
        put_if_different(&mut self.batch, key, stored, canonical::to_vec(contract)?);
        Ok(())
    }

    /// Marks what was not offered as gone. It keeps its review, in case it returns.
    fn finish(mut self) -> Result<(Batch, DiscoveryReport)> {
        for (key, record) in self.unmatched {
            let Some(mut entry) = decode_entry(&record).filter(|entry| entry.available) else {
                continue;
            };
            entry.available = false;
            self.batch.put(key, Expect::Version(record.version), canonical::to_vec(&entry)?);
            self.report.vanished.push(entry.capability_id);
        }
        Ok((self.batch, self.report))
    }
}

fn decode_entry(record: &Record) -> Option<StoredEntry> {
    records::decode(record).ok().map(|stored| stored.value)
}

fn put_if_different(batch: &mut Batch, key: String, stored: Option<&Record>, value: Vec<u8>) {
    if stored.is_none_or(|stored| stored.value != value) {
        batch.put(key, Expect::unchanged(stored.map(|stored| stored.version)), value);
    }
}

fn by_key(records: Vec<Record>) -> BTreeMap<String, Record> {
    records.into_iter().map(|record| (record.key.clone(), record)).collect()
}
