//! Rate limits and budgets. What is spent of them is counted in the store, so it holds across
//! nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use gcs_contract::{
    Caller, CapabilityContract, Cost, Digest, Error, ErrorKind, FormatVersion, Name, Pattern,
    Result, TenantId, canonical,
};
use serde::{Deserialize, Serialize};

use crate::node::Node;
use crate::store::{Batch, keys, records};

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
    node: Arc<Node>,
    tenant: TenantId,
    configured: ArcSwap<BTreeMap<Name, Budget>>,
}

impl Budgets {
    pub(crate) fn new(node: Arc<Node>, tenant: TenantId) -> Self {
        Self { node, tenant, configured: ArcSwap::default() }
    }

    /// Replaces all the budgets. Fails, and changes nothing, if one of them bounds nothing.
    pub(crate) fn set(&self, budgets: BTreeMap<Name, Budget>) -> Result<()> {
        for (name, budget) in &budgets {
            let has_bound = budget.max_calls.is_some() || budget.max_cost.is_some();
            if !has_bound || budget.period_ms == Some(0) {
                let needs = "max_calls or max_cost, and a period above 0";
                return Err(Error::invalid(format!("the budget {name} needs {needs}")));
            }
        }

        self.configured.store(Arc::new(budgets));
        Ok(())
    }

    /// Whether any budget counts this call.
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
        let configured = self.configured.load_full();
        let now_ms = self.node.now_ms();

        for (name, budget) in configured.iter() {
            if !budget.counts(caller, contract) {
                continue;
            }

            let key = keys::budget(&self.tenant, name, &budget.share_of(caller, contract)?);
            let (stored, unchanged) = records::get_after(self.node.store(), batch, &key).await?;
            let mut spent = match stored {
                Some(stored) if budget.end_of(&stored).is_none_or(|end| now_ms < end) => stored,
                _ => Spent { since_ms: now_ms, ..Spent::default() },
            };

            if !budget.spend(contract, &mut spent) {
                let error =
                    Error::new(ErrorKind::BudgetExhausted, format!("the budget {name} is used up"));
                return Err(match budget.end_of(&spent) {
                    Some(end) => error.retry_in(Duration::from_millis(end - now_ms)),
                    None => error,
                });
            }
            records::replace_in(batch, key, unchanged, canonical::to_vec(&spent)?);
        }
        Ok(())
    }
}

impl Budget {
    fn counts(&self, caller: &Caller, contract: &CapabilityContract) -> bool {
        let is_named = |pattern: &Pattern| {
            pattern.matches(&contract.capability_id, &contract.provider.connector_id)
        };

        self.user.as_ref().is_none_or(|user| *user == caller.user)
            && self.capabilities.as_ref().is_none_or(is_named)
    }

    /// Stands for whose share of the budget this call is counted in.
    fn share_of(&self, caller: &Caller, contract: &CapabilityContract) -> Result<Digest> {
        let session = caller.session_and_run();
        let names = self.per.iter().map(|share| match share {
            BudgetShare::User => [&caller.user, ""],
            BudgetShare::Session => [&caller.user, session.as_str()],
            BudgetShare::Capability => [contract.capability_id.as_str(), ""],
        });
        Digest::blake3_of(&names.collect::<Vec<_>>())
    }

    /// When the count starts anew, if ever.
    fn end_of(&self, spent: &Spent) -> Option<u64> {
        self.period_ms.map(|period| spent.since_ms.saturating_add(period))
    }

    /// Adds one call of `contract` to `spent`, and says whether that stays within the budget.
    fn spend(&self, contract: &CapabilityContract, spent: &mut Spent) -> bool {
        spent.calls += 1;
        if self.max_calls.is_some_and(|most| spent.calls > most) {
            return false;
        }

        // A cost in another unit cannot be compared, and is not counted.
        match (&contract.cost, &self.max_cost) {
            (Some(cost), Some(most)) if cost.unit == most.unit => {
                spent.micros = spent.micros.saturating_add(cost.micros);
                spent.micros <= most.micros
            }
            _ => true,
        }
    }
}
