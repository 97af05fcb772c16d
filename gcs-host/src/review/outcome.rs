//! What a decision did.

use gcs_contract::{Digest, Drift, OperationClass, ReviewState, RouteId};
use gcs_intermediary::CatalogEntry;
use serde::Serialize;

/// What a decision on a [`Selection`](crate::Selection) did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Decided {
    /// The decision.
    pub state: ReviewState,
    /// The entries that it applied to, as they stood just before it.
    pub entries: Vec<CatalogEntry>,
    /// How many of the selected entries it left as they were.
    pub unchanged: usize,
    /// The contracts that were approved as another class than they had.
    pub reclassified: Vec<Reclassified>,
}

impl Decided {
    pub(super) fn new(state: ReviewState, entries: Vec<CatalogEntry>, selected: usize) -> Self {
        Self { state, unchanged: selected - entries.len(), entries, reclassified: Vec::new() }
    }
}

/// A contract whose class a person corrected.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reclassified {
    /// The contract.
    pub route: RouteId,
    /// The class that it had.
    pub from: OperationClass,
    /// The class that it has now.
    pub to: OperationClass,
}

/// What a rollback did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RolledBack {
    /// The contract.
    pub route: RouteId,
    /// The version that runs now.
    pub contract_hash: Digest,
    /// How the provider's latest version differs from that.
    pub provider_offers: Drift,
}
