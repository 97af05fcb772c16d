//! Reading the catalog.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::stream::{FuturesOrdered, StreamExt};
use gcs_contract::{
    CapabilityContract, CapabilityId, ConnectorId, ConnectorRecord, Digest, Drift, Error,
    ErrorKind, Grade, Pattern, Result, Review, ReviewState,
};

use super::entry::{CatalogEntry, Standing, StoredEntry};
use super::registry::Registry;
use crate::approved::scope_of;
use crate::report::Skipped;
use crate::store::records;
use crate::task::{blocking, cores};

const MAX_SUGGESTIONS: usize = 3;

/// The entries that a pattern selects.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// The entries, in order of capability and connector.
    pub entries: Vec<CatalogEntry>,
    /// Those whose stored records are damaged. They do not run; discovering again repairs them.
    pub damaged: Vec<Skipped>,
}

impl Registry {
    pub(crate) async fn list(&self, pattern: &Pattern) -> Result<Listing> {
        let connectors = self.stored_connectors().await?;
        let connectors: BTreeMap<_, _> =
            connectors.iter().map(|record| (&record.connector_id, record)).collect();
        let (mut listing, mut presenting) = (Listing::default(), Vec::new());
        for record in records::scan_all(self.store(), self.entry_prefix(pattern.prefix())).await? {
            let entry = match records::decode::<StoredEntry>(&record) {
                Ok(entry) => entry.value,
                Err(error) => {
                    listing.damaged.push(Skipped::new(record.key, error));
                    continue;
                }
            };
            // A revocation outlives its connector, but is not shown until that is added again.
            let Some(connector) = connectors.get(&entry.connector_id) else { continue };
            if !pattern.matches(&entry.capability_id, &entry.connector_id) {
                continue;
            }
            presenting.push((entry, *connector));
        }
        let (mut waiting, mut running) = (presenting.into_iter(), FuturesOrdered::new());
        let at_once = 4 * cores();
        loop {
            for (entry, connector) in waiting.by_ref().take(at_once - running.len()) {
                running.push_back(
                    async move { (entry.route(), self.present(entry, connector).await) },
                );
            }
            let Some((route, presented)) = running.next().await else { break };
            match presented {
                Ok(entry) => listing.entries.push(entry),
                Err(error) if error.kind().is_about_the_store() => return Err(error),
                Err(error) => listing.damaged.push(Skipped::new(route, error)),
            }
        }
        listing.entries.sort_by(|a, b| a.contract.capability_id.cmp(&b.contract.capability_id));
        Ok(listing)
    }

    pub(super) async fn stored_contract(
        &self,
        connector: &ConnectorId,
        hash: &Digest,
    ) -> Result<Vec<u8>> {
        let record = self.store().get(&self.contract_key(connector, hash)).await?;
        let missing = || Error::new(ErrorKind::Integrity, "the stored contract is missing");
        Ok(record.ok_or_else(missing)?.value)
    }

    pub(crate) async fn contract(
        &self,
        connector: &ConnectorId,
        hash: &Digest,
    ) -> Result<CapabilityContract> {
        verified(&self.stored_contract(connector, hash).await?, hash)
    }

    pub(super) async fn present(
        &self,
        entry: StoredEntry,
        discovered: &ConnectorRecord,
    ) -> Result<CatalogEntry> {
        let stored = self.stored_contract(&entry.connector_id, &entry.contract_hash).await?;
        let (services, tenant) = (Arc::clone(&self.services), self.tenant.clone());
        let (contract, review, entry) = blocking(move || {
            let review = entry.verified_review(&services.approver_keys, &tenant);
            Ok((verified(&stored, &entry.contract_hash)?, review, entry))
        })
        .await?;
        let mut notes = Vec::new();
        let attachment = self.attachment(&entry.connector_id).ok();
        let connector = attachment.as_ref().map_or(discovered, |attachment| attachment.record());
        if connector != discovered {
            notes.push("the connector's configuration changed after it was last discovered".into());
        }
        let review = review.unwrap_or_else(|error| {
            notes.push(format!("its last review does not count: {error}"));
            None
        });
        let mut state = entry.state_under(review.as_ref());
        let (mut approved, mut drift) = (None, Drift::default());
        if let Some(Review { item, state: decided, .. }) = &review {
            if decided.runs() && item.contract_hash != entry.contract_hash {
                let earlier = self.contract(&entry.connector_id, &item.contract_hash).await;
                approved = if state.runs() { Some(earlier?) } else { earlier.ok() };
                drift = approved
                    .as_ref()
                    .map(|it| Drift::between(it, &contract, &entry.findings))
                    .unwrap_or_default();
            }
            let signed_by = contract.provider_signature.as_ref().map(|signed| signed.public_key);
            let resources = approved.as_ref().unwrap_or(&contract).resources(&connector.authority);
            if decided.runs() && item.resources_hash != resources.hash()? {
                state = ReviewState::Suspended;
                notes.push(
                    "its folders, credentials or command changed after it was approved".into(),
                );
            } else if decided.runs()
                && item.provider_key.is_some_and(|pinned| Some(pinned) != signed_by)
            {
                notes.push("its provider's pinned key no longer signs it".into());
            } else if entry.standing == Standing::InDoubt {
                notes.push(
                    "the store was restored, and it may have been revoked after the backup".into(),
                );
            } else if state == ReviewState::Suspended && drift.grade() != Some(Grade::Material) {
                notes.push(
                    "it changed materially after it was approved, and has changed back".into(),
                );
            } else if state == ReviewState::Proposed {
                notes.push(format!("it changed after it was {decided}"));
            }
        }
        let StoredEntry {
            tool_name,
            available,
            amendment,
            mut evidence,
            findings,
            versions,
            standing,
            ..
        } = entry;
        evidence.extend(amendment.iter().map(|it| format!("{} corrected it", it.by)));
        let corrected = amendment
            .as_ref()
            .map(|it| gcs_contract::Amendment::new(it.original.1, it.correction.clone()));
        let assisted = amendment.filter(|it| it.by_model);
        let is_undecided = matches!(state, ReviewState::Proposed | ReviewState::Suspended);
        Ok(CatalogEntry {
            state,
            needs_review: available
                && (is_undecided || (state.runs() && standing == Standing::Drifted)),
            available,
            resources: contract.resources(&connector.authority),
            scope: scope_of(&contract, connector, corrected.as_ref().map(|made| &made.correction)),
            contract: Arc::new(contract),
            approved: approved.map(Arc::new),
            drift,
            tool_name,
            review,
            versions,
            amendment: corrected,
            lowered: assisted.as_ref().map(|it| it.lowered.clone()).unwrap_or_default(),
            assisted_by: assisted.map(|it| it.by),
            evidence,
            findings,
            notes,
        })
    }

    /// The ids that are closest to `name`, among those that may run if `only_approved` is set.
    pub(crate) async fn similar(
        &self,
        name: &str,
        only_approved: bool,
    ) -> Result<Vec<CapabilityId>> {
        let name: String = name.split('@').next().unwrap_or(name).chars().take(255).collect();
        let name = name.to_lowercase().replace('*', "");
        let prefix = self.entry_prefix("");
        let mut scored: Vec<_> =
            (records::scan_all(self.store(), prefix.clone()).await?.into_iter())
                .filter_map(|record| {
                    let (id, _) = record.key.strip_prefix(&prefix)?.split_once('@')?;
                    Some((likeness(&name, id)?, record))
                })
                .collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut similar = Vec::new();
        for (_, record) in scored {
            let Ok(entry) = records::decode::<StoredEntry>(&record).map(|entry| entry.value) else {
                continue;
            };
            if entry.available
                && !similar.contains(&entry.capability_id)
                && (!only_approved || self.state_of(&entry).runs())
            {
                similar.push(entry.capability_id);
            }
            if similar.len() == MAX_SUGGESTIONS {
                break;
            }
        }
        Ok(similar)
    }
}

fn verified(stored: &[u8], hash: &Digest) -> Result<CapabilityContract> {
    let contract = CapabilityContract::from_stored(stored)?;
    if contract.contract_hash != *hash {
        return Err(Error::new(ErrorKind::Integrity, "another contract is stored in its place"));
    }
    Ok(contract)
}

/// High for a misspelling, and for an id of which `name` is a part; `None` if it is neither.
fn likeness(name: &str, id: &str) -> Option<f64> {
    let spelling = strsim::normalized_levenshtein(name, id);
    let part = name.len() >= 3 && id.contains(name);
    (part || spelling >= 0.7).then_some(spelling + if part { 0.3 } else { 0.0 })
}
