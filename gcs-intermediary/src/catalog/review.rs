//! Recording what people decide about contracts.

use std::collections::BTreeSet;

use gcs_contract::{
    CapabilityContract, CapabilityId, Digest, Drift, Error, ErrorKind, Grade, LogEvent, Result,
    Review, ReviewState, ReviewedItem, Sealed, SigningDomain, ValidContract, canonical,
};

use super::entry::{CatalogEntry, ContractVersion};
use super::reviewer::Reviewer;
use super::stored::Catalog;
use super::stored_entry::{DriftState, StoredEntry};
use super::upgrade::drift_between;
use crate::base::random_hex;
use crate::sanitize::sanitize_text;
use crate::store::records::{self, Versioned};
use crate::store::{Batch, Round, keys, update};

/// What a person decides.
#[derive(Clone, Copy)]
pub(crate) enum Verdict<'a> {
    Approve,
    /// Approves an earlier version in place of the latest.
    RollBack(Digest),
    /// Approves a contract from a lock, from which the latest differs only in minor ways.
    Adopt(&'a CapabilityContract),
    Reject,
    /// Stops offering a contract, perhaps in favour of a successor.
    Deprecate(Option<&'a CapabilityId>),
    Revoke,
}

impl Verdict<'_> {
    fn state(self) -> ReviewState {
        match self {
            Self::Approve | Self::RollBack(_) | Self::Adopt(_) => ReviewState::Approved,
            Self::Reject => ReviewState::Rejected,
            Self::Deprecate(_) => ReviewState::Deprecated,
            Self::Revoke => ReviewState::Revoked,
        }
    }
}

/// Decides on all of `shown`, or on none of them.
pub(crate) async fn decide(
    catalog: &Catalog,
    shown: &[CatalogEntry],
    verdict: Verdict<'_>,
    by: &Reviewer,
) -> Result<()> {
    // A batch takes each key once.
    let mut routes = BTreeSet::new();
    let shown: Vec<_> =
        shown.iter().filter(|entry| routes.insert(entry.contract.route())).collect();
    if shown.is_empty() {
        return Ok(());
    }

    update(|| async {
        let mut batch = Catalog::change();
        let mut items = Vec::new();
        for entry in &shown {
            items.push(decide_one(catalog, entry, verdict, by, &mut batch).await?);
        }

        let is_rollback = matches!(verdict, Verdict::RollBack(_));
        let event = LogEvent::review(
            verdict.state(),
            items,
            is_rollback,
            by.name().into(),
            by.identity.clone(),
        );
        Ok(Round::after(catalog.journal.record(event, batch).await?, ()))
    })
    .await?;

    let connectors: BTreeSet<_> = routes.iter().map(|route| route.connector()).collect();
    for connector in connectors {
        catalog.announce(connector);
    }
    Ok(())
}

/// Adds one decision to `batch`, and returns what it is about.
async fn decide_one(
    catalog: &Catalog,
    shown: &CatalogEntry,
    verdict: Verdict<'_>,
    by: &Reviewer,
    batch: &mut Batch,
) -> Result<ReviewedItem> {
    let mut stored = unchanged_entry(catalog, shown, verdict.state(), by).await?;
    let entry = &mut stored.value;
    let continued = continued_review(catalog, entry, shown, verdict);

    let item = apply(catalog, entry, shown, verdict, by).await?;
    if let Verdict::Adopt(locked) = verdict {
        catalog.put_contract(batch, locked)?;
    }

    // Turning down a minor change leaves the approval of what runs as it is.
    let keeps_review = matches!(verdict, Verdict::Reject) && entry.drift_state == DriftState::Held;
    if !keeps_review {
        let continued = continued.filter(|last| last.item.resources_hash == item.resources_hash);
        sign_review(catalog, entry, item.clone(), verdict, continued.map(|last| last.lineage), by)?;
    }

    catalog.put_entry(batch, &stored)?;
    Ok(item)
}

/// The last review, if the verdict only carries it on. Standing grants then go on too.
fn continued_review(
    catalog: &Catalog,
    entry: &StoredEntry,
    shown: &CatalogEntry,
    verdict: Verdict<'_>,
) -> Option<Review> {
    let is_minor = match verdict {
        Verdict::Approve => shown.drift.grade() != Some(Grade::Material),
        Verdict::Deprecate(_) => true,
        _ => false,
    };
    catalog.review_of(entry).filter(|last| is_minor && entry.state_under(Some(last)).runs())
}

/// Sets the entry's drift state after the verdict, and returns what the verdict is about.
async fn apply(
    catalog: &Catalog,
    entry: &mut StoredEntry,
    shown: &CatalogEntry,
    verdict: Verdict<'_>,
    by: &Reviewer,
) -> Result<ReviewedItem> {
    match (verdict, &shown.review) {
        (Verdict::RollBack(_) | Verdict::Adopt(_), _) if shown.state == ReviewState::Revoked => {
            let message = format!("{} is revoked; only approving it undoes that", entry.route());
            Err(Error::new(ErrorKind::Revoked, message))
        }
        (Verdict::Adopt(locked), _) if locked.contract_hash != entry.contract_hash => {
            adopt(catalog, entry, shown, locked)
        }
        (Verdict::RollBack(hash), _) if hash != entry.contract_hash => {
            roll_back(catalog, entry, shown, hash, by).await
        }
        // Deprecating must not approve a change that still waits.
        (Verdict::Deprecate(_), Some(review)) => Ok(review.item.clone()),
        (Verdict::Reject, _) if entry.drift_state == DriftState::Drifted => {
            entry.drift_state = DriftState::Held;
            shown.item()
        }
        _ => {
            entry.drift_state = DriftState::Same;
            entry.new_arguments.clear();
            shown.item()
        }
    }
}

fn adopt(
    catalog: &Catalog,
    entry: &mut StoredEntry,
    shown: &CatalogEntry,
    locked: &CapabilityContract,
) -> Result<ReviewedItem> {
    // A lock is a file that anybody may have edited, and its texts were never screened here.
    let drift = drift_between(locked, &shown.contract, &shown.findings);
    let text = canonical::to_string(locked)?;
    if drift.grade() > Some(Grade::Minor) || sanitize_text(&text).0 != text {
        let message = format!("{} differs materially from the lock", entry.route());
        return Err(Error::new(ErrorKind::Conflict, message));
    }
    ValidContract::check(locked.clone(), catalog.live.get(&entry.connector_id)?.record())?;

    // It counts as older than all that this machine has seen.
    entry.versions.retain(|version| version.contract_hash != locked.contract_hash);
    entry.versions.insert(0, ContractVersion::seen(locked.contract_hash, catalog.node.now_ms()));
    entry.drift_state = DriftState::Drifted;
    entry.note_new_arguments(&drift);
    Ok(ReviewedItem::new(locked, shown.resources.hash()?))
}

async fn roll_back(
    catalog: &Catalog,
    entry: &mut StoredEntry,
    shown: &CatalogEntry,
    hash: Digest,
    by: &Reviewer,
) -> Result<ReviewedItem> {
    if !entry.versions.iter().any(|version| version.contract_hash == hash) {
        let message = format!("{} never had the version {hash}", entry.route());
        return Err(Error::new(ErrorKind::NotFound, message));
    }

    let live = catalog.live.get(&entry.connector_id)?;
    let earlier = catalog.contract(&entry.connector_id, &hash).await?;
    let earlier = ValidContract::check(earlier, live.record()).map_err(|problems| {
        Error::from(problems).context("that version no longer fits its connector")
    })?;
    by.check_may_approve(&earlier)?;

    entry.drift_state = DriftState::Held;
    entry.note_new_arguments(&Drift::between(&earlier, &shown.contract, &[]));
    Ok(ReviewedItem::new(&earlier, earlier.resources(&live.record().authority).hash()?))
}

/// Signs a decision about `item` and puts it in the entry. Without a `lineage` it begins a new one.
pub(super) fn sign_review(
    catalog: &Catalog,
    entry: &mut StoredEntry,
    item: ReviewedItem,
    verdict: Verdict<'_>,
    lineage: Option<String>,
    by: &Reviewer,
) -> Result<()> {
    let keys = &catalog.node.keys;
    let signer = by.signer.as_ref().unwrap_or(&keys.signer);
    if !keys.approvers.contains(&signer.public_key()) {
        let message = format!("the key of {} is not among the trusted approvers", by.name());
        return Err(Error::new(ErrorKind::PolicyDenied, message));
    }

    // Each review differs from the last, even if the clock stands or steps back.
    let earliest_ms =
        catalog.review_of(entry).map_or(0, |last| last.timestamp_ms.saturating_add(1));
    let now_ms = catalog.node.now_ms().max(earliest_ms);
    for version in &mut entry.versions {
        if verdict.state().runs() && version.contract_hash == item.contract_hash {
            version.approved_at_ms = Some(now_ms);
        }
    }

    let mut review =
        Review::new(catalog.tenant.clone(), item, verdict.state(), by.name().into(), now_ms);
    if let Verdict::Deprecate(successor) = verdict {
        review.successor = successor.cloned();
    }
    review.lineage = match lineage {
        Some(lineage) => lineage,
        None => random_hex::<8>()?,
    };

    entry.review = Some(Sealed::sign(SigningDomain::Review, &review, &**signer)?.to_line());
    Ok(())
}

/// The stored entry behind `shown`, provided that putting it in `state` decides nothing unseen.
pub(super) async fn unchanged_entry(
    catalog: &Catalog,
    shown: &CatalogEntry,
    state: ReviewState,
    by: &Reviewer,
) -> Result<Versioned<StoredEntry>> {
    let route = shown.contract.route();
    let key = keys::entry(&catalog.tenant, &route);
    let Some(stored) = records::get::<StoredEntry>(catalog.store(), &key).await? else {
        return Err(Error::new(ErrorKind::NotFound, format!("{route} is not in the catalog")));
    };

    // Revoking must work whatever has changed meanwhile.
    if state == ReviewState::Revoked {
        return Ok(stored);
    }

    let current = catalog.state_of(&stored.value);
    let was_withdrawn_since =
        matches!(current, ReviewState::Revoked | ReviewState::Rejected) && current != shown.state;
    if stored.value.contract_hash != shown.contract.contract_hash || was_withdrawn_since {
        let message = format!("{route} changed after it was shown; review it again");
        return Err(Error::new(ErrorKind::Conflict, message));
    }

    // Either would undo something by the way: a deprecated contract runs, and a rejected one can
    // return.
    let is_possible = match state {
        ReviewState::Deprecated => current.runs() && shown.state.runs(),
        ReviewState::Rejected => current != ReviewState::Revoked,
        _ => true,
    };
    if !is_possible {
        return Err(Error::invalid(format!("{route} is {}, so it cannot be {state}", shown.state)));
    }

    if state.runs() {
        by.check_may_approve(&shown.contract)?;
    }
    Ok(stored)
}
