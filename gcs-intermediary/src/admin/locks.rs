//! A team's lock: writing one, checking against one, and approving here what it approves.

use std::collections::BTreeMap;
use std::slice::from_ref;
use std::sync::Arc;

use gcs_contract::{
    CapabilityContract, CapabilityId, Correction, Grade, Lockfile, Pattern, Result, ReviewState,
};
use serde::Serialize;

use crate::base::Skipped;
use crate::catalog::review::{Verdict, decide};
use crate::catalog::upgrade::drift_between;
use crate::catalog::{CatalogEntry, LockCheck, Reviewer, correction, listing, lock};
use crate::tenant::Tenant;

/// Locks of one tenant's catalog, from [`Admin::locks`](crate::Admin::locks).
#[derive(Clone, Debug)]
pub struct LocksAdmin(pub(super) Arc<Tenant>);

/// What adopting a lock would approve.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct AdoptionPlan {
    /// The contracts that are offered as the lock has them, and do not run yet.
    pub adoptions: Vec<Adoption>,
    /// Those that cannot be adopted.
    pub left_out: Vec<Skipped>,
}

/// One contract of a lock, with the entry that it would approve.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Adoption {
    /// The entry, with this machine's folders, credentials and programs, which a person must see.
    pub entry: CatalogEntry,
    /// The contract in the lock.
    pub locked: CapabilityContract,
    /// How the lock corrects the entry.
    pub correction: Option<Correction>,
    /// Set if the lock deprecates the contract.
    deprecation: Option<Deprecation>,
}

#[derive(Clone, Debug, Serialize)]
struct Deprecation {
    successor: Option<CapabilityId>,
}

impl LocksAdmin {
    /// A lock of the contracts that run now. Fails if the store does, or an entry is damaged.
    pub async fn make(&self) -> Result<Lockfile> {
        lock::make(&self.0.catalog).await
    }

    /// Asks the connectors what they offer, and compares that with `lock`. The catalog is
    /// unchanged.
    pub async fn check(&self, lock: &Lockfile) -> LockCheck {
        lock::check(&self.0.catalog, lock).await
    }

    /// Compares `lock` with the catalog as it was last discovered. It changes nothing, and fails if
    /// the store does.
    pub async fn plan_adoption(&self, lock: &Lockfile) -> Result<AdoptionPlan> {
        // The lock may have corrected an id, so operations are matched by the provider's own names.
        let operation_of = |contract: &CapabilityContract| {
            (
                contract.provider.connector_id.clone(),
                contract.source.kind,
                contract.source.name.clone(),
            )
        };
        let entries = listing::list(&self.0.catalog, &Pattern::all()).await?.entries;
        let available = entries.into_iter().filter(|entry| entry.available);
        let mut offered: BTreeMap<_, _> =
            available.map(|entry| (operation_of(&entry.contract), entry)).collect();

        let mut plan = AdoptionPlan::default();
        for (route, locked) in &lock.contracts {
            let Some(entry) = offered.remove(&operation_of(locked)) else {
                plan.left_out.push(Skipped::new(route.to_string(), "it is not offered here"));
                continue;
            };

            let correction = lock.correction_of(route, &entry.contract).cloned();
            if let Some(why) = obstacle(&entry, locked, correction.as_ref()) {
                plan.left_out.push(Skipped::new(route.to_string(), why));
                continue;
            }

            if entry.running().is_none_or(|running| running.contract_hash != locked.contract_hash) {
                let deprecation =
                    lock.deprecated.get(route).cloned().map(|successor| Deprecation { successor });
                plan.adoptions.push(Adoption {
                    entry,
                    locked: locked.clone(),
                    correction,
                    deprecation,
                });
            }
        }
        Ok(plan)
    }

    /// Approves the locked contract. Minor changes that the entry has since then wait in review.
    ///
    /// Fails if the entry differs from it materially, or as
    /// [`Admin::approve`](crate::Admin::approve) does.
    pub async fn adopt(&self, adoption: &Adoption, by: &Reviewer) -> Result<()> {
        let catalog = &self.0.catalog;
        let entry = match &adoption.correction {
            Some(made) => &correction::correct(catalog, &adoption.entry, made, None, by).await?,
            None => &adoption.entry,
        };
        decide(catalog, from_ref(entry), Verdict::Adopt(&adoption.locked), by).await?;

        if let Some(Deprecation { successor }) = &adoption.deprecation {
            let adopted =
                listing::list(catalog, &Pattern::from(&adoption.locked.route())).await?.entries;
            decide(catalog, &adopted, Verdict::Deprecate(successor.as_ref()), by).await?;
        }
        Ok(())
    }
}

/// Why `entry` cannot be approved as `locked`, if it cannot.
fn obstacle(
    entry: &CatalogEntry,
    locked: &CapabilityContract,
    correction: Option<&Correction>,
) -> Option<&'static str> {
    if matches!(entry.state, ReviewState::Revoked | ReviewState::Rejected) {
        return Some("it was turned down on this machine");
    }

    let mut corrected = CapabilityContract::clone(&entry.contract);
    if let Some(correction) = correction {
        correction.apply(&mut corrected);
    }
    let drift = drift_between(locked, &corrected, &entry.findings);
    (drift.grade() == Some(Grade::Material)).then_some("it differs from the lock")
}
