//! Reading the catalog as a reviewer sees it.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::stream::{FuturesOrdered, StreamExt};
use gcs_contract::{
    Amendment, CapabilityContract, ConnectorRecord, Drift, Grade, Pattern, Result, Review,
    ReviewState,
};
use serde::Serialize;

use super::advancing::has_lost_pinned_key;
use super::entry::CatalogEntry;
use super::stored::{Catalog, parse_contract};
use super::stored_entry::{DriftState, StoredEntry};
use super::upgrade::drift_between;
use crate::approval::result_scope;
use crate::base::{Skipped, blocking, cores};
use crate::store::{Record, keys, records};

/// The entries that a pattern selects.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Listing {
    /// The entries, in order of capability and connector.
    pub entries: Vec<CatalogEntry>,
    /// Those whose stored records are damaged. They do not run; discovering again repairs them.
    pub damaged: Vec<Skipped>,
}

pub(crate) async fn list(catalog: &Catalog, pattern: &Pattern) -> Result<Listing> {
    let prefix = keys::entries(&catalog.tenant) + pattern.prefix();
    list_among(catalog, records::scan_all(catalog.store(), prefix).await?, pattern).await
}

/// The entries that one of `patterns` selects. No other is read.
pub(crate) async fn list_any(catalog: &Catalog, patterns: &[&Pattern]) -> Result<Listing> {
    let stored = catalog.node.authenticated.hashes_under(&keys::entries(&catalog.tenant)).await?;
    let is_selected = |key: &String| {
        keys::route_of(key).is_some_and(|route| {
            patterns.iter().any(|pattern| pattern.matches(route.capability(), route.connector()))
        })
    };
    list_at(catalog, &Vec::from_iter(stored.into_keys().filter(is_selected))).await
}

/// The entries that are stored at `keys`.
pub(crate) async fn list_at(catalog: &Catalog, keys: &[String]) -> Result<Listing> {
    list_among(catalog, catalog.node.authenticated.get_all(keys).await?, &Pattern::all()).await
}

async fn list_among(catalog: &Catalog, stored: Vec<Record>, pattern: &Pattern) -> Result<Listing> {
    let connectors = catalog.connectors().await?;
    let connectors: BTreeMap<_, _> =
        connectors.iter().map(|record| (&record.connector_id, record)).collect();
    let mut listing = Listing::default();

    let mut selected = Vec::new();
    for record in stored {
        tokio::task::consume_budget().await;
        let entry = match records::decode::<StoredEntry>(&record) {
            Ok(entry) => entry.value,
            Err(error) => {
                listing.damaged.push(Skipped::new(record.key, error));
                continue;
            }
        };

        // A revocation outlives its connector, but is not shown until that is added again.
        if let Some(connector) = connectors.get(&entry.connector_id)
            && pattern.matches(&entry.capability_id, &entry.connector_id)
        {
            selected.push((entry, *connector));
        }
    }

    // Checking each hash and signature is most of the work, so several run at once.
    let at_once = 4 * cores();
    let mut waiting = selected.into_iter();
    let mut running = FuturesOrdered::new();
    loop {
        for (entry, connector) in waiting.by_ref().take(at_once - running.len()) {
            running.push_back(
                async move { (entry.route(), present(catalog, entry, connector).await) },
            );
        }

        let Some((route, presented)) = running.next().await else { break };
        match presented {
            Ok(entry) => listing.entries.push(entry),
            Err(error) if error.kind().is_about_the_store() => return Err(error),
            Err(error) => listing.damaged.push(Skipped::new(route.to_string(), error)),
        }
    }

    listing
        .entries
        .sort_by(|one, other| one.contract.capability_id.cmp(&other.contract.capability_id));
    Ok(listing)
}

/// Checks a stored entry, and works out all that a reviewer is told of it.
///
/// `discovered` is its connector as that was configured at the last discovery.
pub(super) async fn present(
    catalog: &Catalog,
    stored: StoredEntry,
    discovered: &ConnectorRecord,
) -> Result<CatalogEntry> {
    let bytes = catalog.contract_bytes(&stored.connector_id, &stored.contract_hash).await?;
    let node = Arc::clone(&catalog.node);
    let tenant = catalog.tenant.clone();
    let (contract, review, stored) = blocking(move || {
        let review = stored.verified_review(&node.keys.approvers, &tenant);
        Ok((parse_contract(&bytes, &stored.contract_hash)?, review, stored))
    })
    .await?;

    let mut notes = Vec::new();
    let live = catalog.live.get(&stored.connector_id).ok();
    let connector = live.as_ref().map_or(discovered, |live| live.record());
    if connector != discovered {
        notes.push("the connector's configuration changed after it was last discovered".into());
    }
    let review = review.unwrap_or_else(|error| {
        notes.push(format!("its last review does not count: {error}"));
        None
    });

    let drift_state = stored.drift_state;
    let mut entry = entry_of(stored, contract, connector, review.as_ref(), notes);
    if let Some(review) = review {
        add_approved_version(catalog, &mut entry, &review).await?;
        explain_state(&mut entry, &review, drift_state, connector)?;
        entry.review = Some(review);
    }

    let is_undecided = matches!(entry.state, ReviewState::Proposed | ReviewState::Suspended);
    let has_minor_change = entry.state.runs() && drift_state == DriftState::Drifted;
    entry.needs_review = entry.available && (is_undecided || has_minor_change);
    Ok(entry)
}

/// The entry as far as its latest contract says.
fn entry_of(
    stored: StoredEntry,
    contract: CapabilityContract,
    connector: &ConnectorRecord,
    review: Option<&Review>,
    notes: Vec<String>,
) -> CatalogEntry {
    let state = stored.state_under(review);
    let correction = stored.amendment.as_ref().map(|amendment| &amendment.correction);

    let mut entry = CatalogEntry {
        state,
        needs_review: false,
        available: stored.available,
        resources: contract.resources(&connector.authority),
        scope: result_scope(&contract, connector, correction),
        contract: Arc::new(contract),
        approved: None,
        drift: Drift::default(),
        tool_name: stored.tool_name,
        review: None,
        versions: stored.versions,
        amendment: None,
        assisted_by: None,
        lowered: Vec::new(),
        evidence: stored.evidence,
        findings: stored.findings,
        notes,
    };

    if let Some(amendment) = stored.amendment {
        entry.evidence.push(format!("{} corrected it", amendment.by));
        entry.amendment = Some(Amendment::new(amendment.original.class, amendment.correction));
        if amendment.by_model {
            entry.assisted_by = Some(amendment.by);
            entry.lowered = amendment.lowered;
        }
    }
    entry
}

/// Adds the contract that was approved, if that is an earlier one, and how the latest differs.
async fn add_approved_version(
    catalog: &Catalog,
    entry: &mut CatalogEntry,
    review: &Review,
) -> Result<()> {
    if !review.state.runs() || review.item.contract_hash == entry.contract.contract_hash {
        return Ok(());
    }

    match catalog.contract(&review.item.connector_id, &review.item.contract_hash).await {
        Ok(approved) => {
            entry.drift = drift_between(&approved, &entry.contract, &entry.findings);
            entry.approved = Some(Arc::new(approved));
            Ok(())
        }
        Err(error) if entry.state.runs() => Err(error),
        // A suspended entry can be reviewed without it.
        Err(_) => Ok(()),
    }
}

/// Notes why the entry is not simply as it was decided. One whose resources changed is suspended.
fn explain_state(
    entry: &mut CatalogEntry,
    review: &Review,
    drift_state: DriftState,
    connector: &ConnectorRecord,
) -> Result<()> {
    let decided_on = entry.approved.as_ref().unwrap_or(&entry.contract);
    let was_approved = review.state.runs();

    let note = if was_approved
        && review.item.resources_hash != decided_on.resources(&connector.authority).hash()?
    {
        entry.state = ReviewState::Suspended;
        "its folders, credentials or command changed after it was approved".into()
    } else if was_approved && has_lost_pinned_key(review, &entry.contract) {
        "its provider's pinned key no longer signs it".into()
    } else if drift_state == DriftState::InDoubt {
        "the store was restored, and it may have been revoked after the backup".into()
    } else if entry.state == ReviewState::Suspended && entry.drift.grade() != Some(Grade::Material)
    {
        "it changed materially after it was approved, and has changed back".into()
    } else if entry.state == ReviewState::Proposed {
        format!("it changed after it was {}", review.state)
    } else {
        return Ok(());
    };

    entry.notes.push(note);
    Ok(())
}
