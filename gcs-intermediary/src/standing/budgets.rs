//! Rate limits and budgets, counted at `budget/<tenant>/<name>/<hash of whose share it is>`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use gcs_contract::{
    Caller, CapabilityContract, Cost, Digest, Error, ErrorKind, FormatVersion, Name, Pattern,
    Result, TenantId, canonical,
};
use serde::{Deserialize, Serialize};

use crate::services::Services;
use crate::store::records;
use crate::store::{Batch, Expect};

/// A bound on a tenant's calls. With a short period it is a rate limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Budget {
    /// The capabilities that count. Without a pattern, all do.
    pub capabilities: Option<Pattern>,
    /// The only user whose calls count.
    pub user: Option<String>,
    /// Who gets a whole budget of their own. If nobody does, the tenant shares one.
    pub per: BTreeSet<BudgetShare>,
    /// How many calls may run.
    pub max_calls: Option<u64>,
    /// What they may cost, by their contracts' costs in the same unit.
    pub max_cost: Option<Cost>,
    /// How long after the first call the count starts anew. Without a period it never does.
    pub period_ms: Option<u64>,
}

/// What a budget is counted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BudgetShare {
    /// Each user.
    User,
    /// Each session of each user.
    Session,
    /// Each capability.
    Capability,
}

#[derive(Default, Serialize, Deserialize)]
struct Spent {
    format_version: FormatVersion,
    since_ms: u64,
    calls: u64,
    micros: u64,
}

pub(crate) struct Budgets {
    services: Arc<Services>,
    tenant: TenantId,
    configured: ArcSwap<BTreeMap<Name, Budget>>,
    /// The store's compare-and-swap keeps the count right. Taking turns only spares retries.
    pub(crate) turn: tokio::sync::Mutex<()>,
}

impl Budgets {
    pub(crate) fn new(services: Arc<Services>, tenant: TenantId) -> Self {
        Self { services, tenant, configured: ArcSwap::default(), turn: Default::default() }
    }

    pub(crate) fn set(&self, budgets: BTreeMap<Name, Budget>) -> Result<()> {
        let is_void = |it: &Budget| {
            (it.max_calls.is_none() && it.max_cost.is_none()) || it.period_ms == Some(0)
        };
        if let Some((name, _)) = budgets.iter().find(|(_, budget)| is_void(budget)) {
            return Err(Error::invalid(format!(
                "the budget {name} needs max_calls or max_cost, and a period above 0"
            )));
        }
        self.configured.store(Arc::new(budgets));
        Ok(())
    }

    pub(crate) fn apply_to(&self, caller: &Caller, contract: &CapabilityContract) -> bool {
        self.configured.load().values().any(|budget| budget.counts(caller, contract))
    }

    /// Adds one call to each count, in `batch`. Fails if that would pass a budget.
    pub(crate) async fn charge(
        &self,
        caller: &Caller,
        contract: &CapabilityContract,
        batch: &mut Batch,
    ) -> Result<()> {
        let (configured, now) = (self.configured.load_full(), self.services.clock.now_ms());
        for (name, budget) in
            configured.iter().filter(|(_, budget)| budget.counts(caller, contract))
        {
            let session = caller.session_and_run();
            let share = budget.per.iter().map(|share| match share {
                BudgetShare::User => [&caller.user, ""],
                BudgetShare::Session => [&caller.user, session.as_str()],
                BudgetShare::Capability => [contract.capability_id.as_str(), ""],
            });
            let key = format!(
                "budget/{}/{name}/{}",
                self.tenant,
                Digest::blake3_of(&share.collect::<Vec<_>>())?
            );
            let stored = records::get::<Spent>(&*self.services.store, &key).await?;
            let expect = Expect::unchanged(stored.as_ref().map(|it| it.version));
            let end = |spent: &Spent| {
                budget.period_ms.map(|period| spent.since_ms.saturating_add(period))
            };
            let current =
                stored.map(|it| it.value).filter(|spent| end(spent).is_none_or(|end| now < end));
            let mut spent = current.unwrap_or(Spent { since_ms: now, ..Spent::default() });
            let cost = contract
                .cost
                .as_ref()
                .zip(budget.max_cost.as_ref())
                .filter(|(cost, most)| cost.unit == most.unit);
            spent.calls += 1;
            spent.micros = spent.micros.saturating_add(cost.map_or(0, |(cost, _)| cost.micros));
            if budget.max_calls.is_some_and(|most| spent.calls > most)
                || cost.is_some_and(|(_, most)| spent.micros > most.micros)
            {
                let error =
                    Error::new(ErrorKind::BudgetExhausted, format!("the budget {name} is used up"));
                return Err(end(&spent)
                    .map(|end| Duration::from_millis(end - now))
                    .into_iter()
                    .fold(error, Error::retry_in));
            }
            batch.put(key, expect, canonical::to_vec(&spent)?);
        }
        Ok(())
    }
}

impl Budget {
    fn counts(&self, caller: &Caller, contract: &CapabilityContract) -> bool {
        self.user.as_ref().is_none_or(|user| *user == caller.user)
            && self.capabilities.as_ref().is_none_or(|it| {
                it.matches(&contract.capability_id, &contract.provider.connector_id)
            })
    }
}
