//! From a stored entry to a route that may run, or to the reason why it may not.

use std::sync::Arc;

use gcs_contract::{Digest, Error, ErrorKind, Result, ReviewState};

use super::groups::GroupMember;
use super::route::Route;
use super::stored::Catalog;
use super::stored_entry::{DriftState, StoredEntry};
use crate::approval::{ApprovedContract, StoredApproval};
use crate::base::blocking;
use crate::store::records::{self, Versioned};
use crate::store::{Record, keys};

impl Catalog {
    /// Verifies an entry's contract, unless it is among the `known` and the entry has not changed.
    pub(super) async fn load_route(
        &self,
        record: &Record,
        member: Option<&GroupMember>,
        known: &[Route],
    ) -> Result<Route> {
        let (Versioned { version, value: entry }, hash) = self.runnable(record)?;
        let live = self.live.get(&entry.connector_id)?;
        let is_same = |route: &&Route| {
            route.entry_version == version
                && route.contract.contract_hash == hash
                && Arc::ptr_eq(&route.live, &live)
        };
        if let Some(route) = known.iter().find(is_same) {
            return Ok(route.clone());
        }

        let context = format!("{} cannot run", entry.capability_id);
        let contract = self.contract_bytes(&entry.connector_id, &hash).await;
        let stored = StoredApproval {
            contract: contract.map_err(|error| error.context(&context))?,
            review: entry.sealed_review()?.ok_or_else(|| refusal(&entry, ReviewState::Proposed))?,
            new_arguments: entry.new_arguments,
            correction: entry.amendment.map(|amendment| amendment.correction),
        };

        // This compiles the contract's schema, which can take long.
        let node = Arc::clone(&self.node);
        let lender = Arc::clone(&live.lender);
        let verify = move || {
            ApprovedContract::verify(&stored, &node.keys.approvers, &lender.tenant, &lender.record)
        };
        let contract = blocking(verify).await.map_err(|error| error.context(&context))?;

        let member = member.cloned().map(Arc::new);
        Ok(Route { contract: Arc::new(contract), live, member, entry_version: version })
    }

    /// The entry, and the hash of the contract that was approved. Fails if it may not run.
    fn runnable(&self, record: &Record) -> Result<(Versioned<StoredEntry>, Digest)> {
        let Catalog { node, tenant, .. } = self;
        let stored = records::decode::<StoredEntry>(record)?;
        let entry = &stored.value;
        let damaged = |why: &str| {
            let message =
                format!("{} cannot run: its approval does not count: {why}", entry.capability_id);
            Error::new(ErrorKind::Integrity, message)
        };

        if record.key != keys::entry(tenant, &entry.route()) {
            return Err(damaged("it is stored under another name"));
        }
        let review = entry
            .verified_review(&node.keys.approvers, tenant)
            .map_err(|error| damaged(error.message()))?;
        let state = entry.state_under(review.as_ref());
        let Some(review) = review.filter(|_| state.runs()) else {
            return Err(refusal(entry, state));
        };

        if !entry.available {
            let message = format!("{} is no longer offered by its provider", entry.capability_id);
            return Err(Error::new(ErrorKind::UnknownCapability, message));
        }
        Ok((stored, review.item.contract_hash))
    }
}

/// Why an entry in `state` does not run. A model reads this, so it says that a person must act but
/// not how.
fn refusal(entry: &StoredEntry, state: ReviewState) -> Error {
    let why = match state {
        ReviewState::Revoked => "was revoked",
        ReviewState::Rejected => "was rejected in review",
        ReviewState::Suspended if entry.drift_state == DriftState::InDoubt => {
            "is suspended after a restore, and waits for a person's review"
        }
        ReviewState::Suspended => "is suspended: it has changed, and waits for a person's review",
        _ if entry.review.is_some() => "has changed, and waits for a person's review",
        _ => "is not approved: it waits for a person's review",
    };

    let kind =
        if state == ReviewState::Revoked { ErrorKind::Revoked } else { ErrorKind::NotApproved };
    Error::new(kind, format!("{} {why}", entry.capability_id))
}
