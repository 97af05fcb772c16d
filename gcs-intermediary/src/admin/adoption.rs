//! Approving here what a team has approved in its lock.

use std::collections::BTreeMap;
use std::slice::from_ref;

use gcs_contract::{
    CapabilityContract, CapabilityId, Correction, Drift, Grade, Lockfile, Pattern, Result,
    ReviewState,
};

use super::Admin;
use crate::catalog::{CatalogEntry, Reviewer, Verdict};
use crate::report::Skipped;

/// What adopting a lock would approve.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AdoptionPlan {
    /// The contracts that are offered as the lock has them, and do not run yet.
    pub adoptions: Vec<Adoption>,
    /// Those that cannot be adopted.
    pub left_out: Vec<Skipped>,
}

/// One contract of a lock, with the entry that it would approve.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Adoption {
    /// The entry, with this machine's folders, credentials and programs, which a person must see.
    pub entry: CatalogEntry,
    /// The contract in the lock.
    pub locked: CapabilityContract,
    /// How the lock corrects the entry.
    pub correction: Option<Correction>,
    /// Whether the lock deprecates it, and for which successor.
    deprecation: Option<Option<CapabilityId>>,
}

impl Admin {
    /// Compares `lock` with the catalog as it was last discovered. It changes nothing.
    pub async fn plan_adoption(&self, lock: &Lockfile) -> Result<AdoptionPlan> {
        let key = |it: &CapabilityContract| {
            (it.provider.connector_id.clone(), it.source.kind, it.source.name.clone())
        };
        let entries = self.list(&Pattern::all()).await?.entries.into_iter();
        let mut offered: BTreeMap<_, _> =
            entries.filter(|it| it.available).map(|it| (key(&it.contract), it)).collect();
        let mut plan = AdoptionPlan::default();
        for (route, locked) in &lock.contracts {
            let mut leave = |why| plan.left_out.push(Skipped::new(route, why));
            let Some(entry) = offered.remove(&key(locked)) else {
                leave("it is not offered here");
                continue;
            };
            let correction = lock.correction_of(route, &entry.contract).cloned();
            let mut corrected = CapabilityContract::clone(&entry.contract);
            correction.iter().for_each(|it| it.apply(&mut corrected));
            if matches!(entry.state, ReviewState::Revoked | ReviewState::Rejected) {
                leave("it was turned down on this machine");
            } else if Drift::between(locked, &corrected, &entry.findings).grade()
                == Some(Grade::Material)
            {
                leave("it differs from the lock");
            } else if entry.running().is_none_or(|it| it.contract_hash != locked.contract_hash) {
                let (locked, deprecation) = (locked.clone(), lock.deprecated.get(route).cloned());
                plan.adoptions.push(Adoption { entry, locked, correction, deprecation });
            }
        }
        Ok(plan)
    }

    /// Approves the locked contract. Minor changes that the entry has since then wait in review.
    ///
    /// Fails if the entry differs from it materially, or as [`approve`](Self::approve) does.
    pub async fn adopt(&self, adoption: &Adoption, by: &Reviewer) -> Result<()> {
        let Adoption { entry, locked, correction, deprecation } = adoption;
        let entry = match correction {
            Some(correction) => &self.correct(entry, correction.clone(), by).await?,
            None => entry,
        };
        self.tenant.registry.decide(from_ref(entry), Verdict::Adopt(locked), by).await?;
        let Some(successor) = deprecation else { return Ok(()) };
        let adopted = self.list(&locked.route().parse()?).await?.entries;
        self.deprecate(&adopted, successor.as_ref(), by).await
    }
}
