//! Making a lock of what runs, and comparing what is offered with one.

use std::collections::BTreeMap;

use gcs_contract::{
    CapabilityContract, ConnectorId, Drift, Error, ErrorKind, Lockfile, Pattern, Result,
    ReviewState, RouteId,
};
use serde::Serialize;

use super::listing::list;
use super::screening::inspect;
use super::stored::Catalog;
use super::upgrade::drift_between;
use crate::connector::ContractProposal;

/// How what is offered now differs from a lock.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct LockCheck {
    /// The locked contracts that have changed.
    pub drifted: BTreeMap<RouteId, Drift>,
    /// Those that are no longer offered.
    pub vanished: Vec<RouteId>,
    /// How many are as they were.
    pub unchanged: usize,
    /// The connectors that could not be asked. Nothing is known of their contracts either way.
    pub unchecked: BTreeMap<ConnectorId, Error>,
}

pub(crate) async fn make(catalog: &Catalog) -> Result<Lockfile> {
    // A lock that left a damaged entry out would look complete.
    let listing = list(catalog, &Pattern::all()).await?;
    if let Some(damaged) = listing.damaged.first() {
        let message = format!("{} is damaged: {}", damaged.source, damaged.reason);
        return Err(Error::new(ErrorKind::Integrity, message));
    }

    let mut lock = Lockfile::default();
    for entry in listing.entries.iter().filter(|entry| entry.available) {
        // A suspended contract stays as it was approved, so that locking does not hide its drift.
        let Some(review) = entry.review.as_ref().filter(|review| review.state.runs()) else {
            continue;
        };
        let contract = entry.approved.as_ref().unwrap_or(&entry.contract);

        if review.state == ReviewState::Deprecated {
            lock.deprecated.insert(contract.route(), review.successor.clone());
        }
        if let Some(amendment) = &entry.amendment {
            lock.corrections.insert(contract.route(), amendment.clone());
        }
        lock.contracts.insert(contract.route(), CapabilityContract::clone(contract));
    }
    Ok(lock)
}

pub(crate) async fn check(catalog: &Catalog, lock: &Lockfile) -> LockCheck {
    let mut by_connector = BTreeMap::<_, Vec<&CapabilityContract>>::new();
    for contract in lock.contracts.values() {
        by_connector.entry(&contract.provider.connector_id).or_default().push(contract);
    }

    let mut check = LockCheck::default();
    for (id, locked) in by_connector {
        let inspecting = async { inspect(&catalog.live.get(id)?, None).await };
        match inspecting.await {
            Ok(inspection) => check.compare(lock, &locked, &inspection.proposals),
            Err(error) => {
                check.unchecked.insert(id.clone(), error);
            }
        }
    }
    check
}

impl LockCheck {
    fn compare(
        &mut self,
        lock: &Lockfile,
        locked: &[&CapabilityContract],
        offered: &[ContractProposal],
    ) {
        // A locked contract may have got another id in review, which the provider knows nothing of.
        let source_of =
            |contract: &CapabilityContract| (contract.source.kind, contract.source.name.clone());
        let by_source: BTreeMap<_, _> =
            offered.iter().map(|proposal| (source_of(&proposal.contract), proposal)).collect();

        for contract in locked {
            let route = contract.route();
            let Some(offered) = by_source.get(&source_of(contract)) else {
                self.vanished.push(route);
                continue;
            };

            let mut corrected = offered.contract.clone();
            if let Some(correction) = lock.correction_of(&route, &offered.contract) {
                correction.apply(&mut corrected);
            }

            let drift = drift_between(contract, &corrected, &offered.findings);
            if drift.grade().is_some() {
                self.drifted.insert(route, drift);
            } else {
                self.unchanged += 1;
            }
        }
    }
}
