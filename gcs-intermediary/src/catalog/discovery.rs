//! Recording what a connector offers now. It never makes anything runnable.

use std::collections::BTreeMap;

use gcs_contract::{
    CapabilityContract, CapabilityId, ConnectorRecord, Digest, Drift, FormatVersion, Grade, Result,
    ReviewState, canonical,
};

use super::amending::amend;
use super::entry::{Standing, StoredEntry};
use super::registry::Registry;
use super::review::Reviewer;
use super::screening::Inspection;
use crate::connector::ContractProposal;
use crate::report::DiscoveryReport;
use crate::store::records::{self, MAX_ROUNDS, contended};
use crate::store::{Batch, Commit, Expect, Record};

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
            suspended: Vec::new(),
            vanished: Vec::new(),
            unchanged: 0,
            skipped: inspection.skipped.clone(),
        };
        let key = self.connector_key(id);
        let stored = self.store().get(&key).await?;
        put_if_different(&mut batch, key, stored.as_ref(), canonical::to_vec(connector)?);

        let (mut amendments, mut revoked) = (BTreeMap::new(), BTreeMap::new());
        for entry in
            entries.values().filter_map(|record| records::decode::<StoredEntry>(record).ok())
        {
            let revocation =
                self.review_of(&entry.value).filter(|it| it.state == ReviewState::Revoked);
            let StoredEntry { source, amendment, .. } = entry.value;
            revoked.extend(
                revocation.map(|it| ((source.kind, source.name), Reviewer::admin(it.decided_by))),
            );
            amendments.extend(amendment.map(|it| (it.original.0.clone(), it)));
        }
        let ban = self.ban_on(connector).await?;
        let is_proposed = |id: &CapabilityId| {
            inspection.proposals.binary_search_by(|it| it.contract.capability_id.cmp(id)).is_ok()
        };
        let keep = |batch: &mut Batch, contract: &CapabilityContract| {
            let key = self.contract_key(id, &contract.contract_hash);
            canonical::to_vec(contract)
                .map(|bytes| put_if_different(batch, key.clone(), contracts.get(&key), bytes))
        };
        for original in &inspection.proposals {
            let amendment = amendments.get(&original.contract.capability_id).filter(|it| {
                it.original.1 == original.contract.operation.class
                    && !it
                        .correction
                        .id
                        .as_ref()
                        .is_some_and(|id| *id != it.original.0 && is_proposed(id))
            });
            let amended = amendment.and_then(|it| amend(original, it.clone(), connector).ok());
            let proposal = amended.as_ref().map_or(original, |(proposal, _)| proposal);
            let (contract, capability) = (&proposal.contract, &proposal.contract.capability_id);
            let key = self.entry_key(capability, id);
            let stored = entries.remove(&key);
            let old = stored
                .as_ref()
                .and_then(|record| records::decode::<StoredEntry>(record).ok())
                .map(|old| old.value);
            let name = names.assign(proposal, old.as_ref().map(|old| &*old.tool_name), &mut batch);
            let mut entry = old.clone().unwrap_or_else(|| StoredEntry::first(contract));
            (entry.tool_name, entry.amendment) =
                (name, amended.as_ref().map(|(_, amendment)| amendment.clone()));
            let ran = self.state_of(&entry).runs();
            self.update(&mut entry, proposal, &mut batch).await?;
            match old {
                None => report.proposed.push(capability.clone()),
                Some(old)
                    if (old.contract_hash, old.standing)
                        == (entry.contract_hash, entry.standing) =>
                {
                    report.unchanged += 1
                }
                Some(_) => report.changed.push(capability.clone()),
            }
            if ran && entry.standing == Standing::Suspended {
                report.suspended.push(capability.clone());
            }
            let earlier = revoked.get(&(contract.source.kind, contract.source.name.clone()));
            if let Some(by) = ban.as_ref().or(earlier).filter(|_| entry.review.is_none()) {
                let item = gcs_contract::ReviewedItem::new(
                    contract,
                    contract.resources(&connector.authority).hash()?,
                );
                self.sign_review(&mut entry, item, (ReviewState::Revoked, None), None, by)?;
            }
            keep(&mut batch, contract)?;
            if contract.contract_hash != original.contract.contract_hash {
                keep(&mut batch, &original.contract)?;
            }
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

    /// Makes `proposal` the entry's latest contract, and grades it against the approved one.
    pub(super) async fn update(
        &self,
        entry: &mut StoredEntry,
        proposal: &ContractProposal,
        batch: &mut Batch,
    ) -> Result<()> {
        let contract = &proposal.contract;
        let is_new = entry.contract_hash != contract.contract_hash;
        if let Some(dropped) = entry.advance(contract.contract_hash, self.services.clock.now_ms()) {
            batch.delete(self.contract_key(&entry.connector_id, &dropped), Expect::Any);
        }
        entry.available = true;
        entry.source.clone_from(&contract.source);
        entry.evidence.clone_from(&proposal.evidence);
        entry.findings.clone_from(&proposal.findings);
        let Some(review) = self.review_of(entry) else { return Ok(()) };
        if review.state == ReviewState::Rejected && is_new {
            return self.keep_rejection(entry, &review.item.contract_hash, contract).await;
        }
        if !review.state.runs() {
            return Ok(());
        }
        let signed_by = contract.provider_signature.as_ref().map(|signed| signed.public_key);
        let is_unpinned = review.item.provider_key.is_some_and(|pinned| Some(pinned) != signed_by);
        if !is_new && !is_unpinned {
            return Ok(());
        }
        let approved = self.contract(&entry.connector_id, &review.item.contract_hash).await;
        let drift =
            approved.map(|approved| Drift::between(&approved, contract, &proposal.findings));
        entry.new_arguments = drift.iter().flat_map(Drift::new_arguments).map(Into::into).collect();
        entry.standing = match drift.map(|drift| drift.grade()) {
            Err(error) if error.kind().is_about_the_store() => return Err(error),
            _ if entry.standing == Standing::InDoubt => Standing::InDoubt,
            _ if is_unpinned || entry.standing == Standing::Suspended => Standing::Suspended,
            Ok(None) if review.item.contract_hash == contract.contract_hash => Standing::Same,
            Ok(None) => Standing::Held,
            Ok(Some(Grade::Minor)) => Standing::Drifted,
            _ => Standing::Suspended,
        };
        Ok(())
    }

    /// An upgrade must not bring back what a person rejected, for a wildcard to approve.
    async fn keep_rejection(
        &self,
        entry: &mut StoredEntry,
        rejected: &Digest,
        latest: &CapabilityContract,
    ) -> Result<()> {
        let is_only_retranslated = match self.contract(&entry.connector_id, rejected).await {
            Ok(rejected) => {
                rejected.manifest_hash == latest.manifest_hash
                    && Drift::between(&rejected, latest, &[]).grade() <= Some(Grade::Minor)
            }
            Err(error) if error.kind().is_about_the_store() => return Err(error),
            Err(_) => false,
        };
        entry.standing = if is_only_retranslated { Standing::Held } else { Standing::Same };
        Ok(())
    }
}

impl StoredEntry {
    fn first(contract: &CapabilityContract) -> Self {
        Self {
            format_version: FormatVersion::V1,
            capability_id: contract.capability_id.clone(),
            connector_id: contract.provider.connector_id.clone(),
            source: contract.source.clone(),
            contract_hash: contract.contract_hash,
            versions: Vec::new(),
            tool_name: String::new(),
            available: true,
            review: None,
            standing: Standing::Same,
            new_arguments: Vec::new(),
            amendment: None,
            evidence: Vec::new(),
            findings: Vec::new(),
        }
    }
}

fn put_if_different(batch: &mut Batch, key: String, stored: Option<&Record>, value: Vec<u8>) {
    if stored.is_none_or(|stored| stored.value != value) {
        batch.put(key, Expect::unchanged(stored.map(|stored| stored.version)), value);
    }
}

fn by_key(records: Vec<Record>) -> BTreeMap<String, Record> {
    records.into_iter().map(|record| (record.key.clone(), record)).collect()
}
