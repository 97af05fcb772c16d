//! Reading the catalog.

use std::collections::BTreeMap;
use std::sync::Arc;

use gcs_contract::{
    CapabilityContract, CapabilityId, ConnectorRecord, Error, ErrorKind, Pattern, Result,
    ReviewState,
};

use super::entry::{CatalogEntry, StoredEntry};
use super::registry::Registry;
use crate::connector::Skipped;
use crate::store::records;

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
        let mut listing = Listing::default();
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
            let route = format!("{}@{}", entry.capability_id, entry.connector_id);
            match self.present(entry, connector).await {
                Ok(entry) => listing.entries.push(entry),
                Err(error) if error.kind() == ErrorKind::Store => return Err(error),
                Err(error) => listing.damaged.push(Skipped::new(route, error)),
            }
        }
        listing.entries.sort_by(|a, b| a.contract.capability_id.cmp(&b.contract.capability_id));
        Ok(listing)
    }

    pub(super) async fn stored_contract(&self, entry: &StoredEntry) -> Result<Vec<u8>> {
        let record =
            self.store().get(&self.contract_key(&entry.connector_id, &entry.contract_hash)).await?;
        let missing = || Error::new(ErrorKind::Integrity, "the stored contract is missing");
        Ok(record.ok_or_else(missing)?.value)
    }

    pub(super) async fn present(
        &self,
        entry: StoredEntry,
        discovered: &ConnectorRecord,
    ) -> Result<CatalogEntry> {
        let contract = CapabilityContract::from_json(&self.stored_contract(&entry).await?)?;
        if contract.contract_hash != entry.contract_hash {
            return Err(Error::new(
                ErrorKind::Integrity,
                "another contract is stored in its place",
            ));
        }
        let mut notes = Vec::new();
        let attachment = self.attachment(&entry.connector_id).ok();
        let connector = attachment.as_ref().map_or(discovered, |attachment| attachment.record());
        if connector != discovered {
            notes.push("the connector's configuration changed after it was last discovered".into());
        }
        let review = entry
            .verified_review(&self.services.approver_keys, &self.tenant)
            .unwrap_or_else(|error| {
                notes.push(format!("its last review does not count: {error}"));
                None
            });
        let resources = contract.resources(&connector.authority);
        let mut state = entry.state_under(review.as_ref());
        if let Some(review) = &review {
            if state == ReviewState::Proposed {
                notes.push(format!("it changed after it was {}", review.state));
            } else if state.runs() && review.item.resources_hash != resources.hash()? {
                state = ReviewState::Proposed;
                notes.push(
                    "its folders, credentials or command changed after it was approved".into(),
                );
            }
        }
        let StoredEntry { tool_name, available, correction, mut evidence, findings, .. } = entry;
        evidence.extend(
            correction.map(|by| format!("{} set the class to {}", by.decided_by, by.class)),
        );
        Ok(CatalogEntry {
            state,
            available,
            contract: Arc::new(contract),
            tool_name,
            resources,
            review,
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
            let runs = || {
                let review = entry.verified_review(&self.services.approver_keys, &self.tenant);
                entry.state_under(review.ok().flatten().as_ref()).runs()
            };
            if entry.available
                && !similar.contains(&entry.capability_id)
                && (!only_approved || runs())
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

/// High for a misspelling, and for an id of which `name` is a part; `None` if it is neither.
fn likeness(name: &str, id: &str) -> Option<f64> {
    let spelling = strsim::normalized_levenshtein(name, id);
    let part = name.len() >= 3 && id.contains(name);
    (part || spelling >= 0.7).then_some(spelling + if part { 0.3 } else { 0.0 })
}
