//! Counting a call against a mandate.

use gcs_contract::{CapabilityContract, MandateTerms, Spent};

use super::facts::Outside;

/// `spent` with one call of `contract` added, under the first of the `admitting` allowances that has
/// room for it. Fails if none has, or if the call costs too much.
#[doc(hidden)]
pub fn spend(
    terms: &MandateTerms,
    admitting: &[usize],
    contract: &CapabilityContract,
    spent: &Spent,
) -> Result<Spent, Outside> {
    let limit_of = |index: usize| terms.allowances.get(index).and_then(|allowance| allowance.calls);
    let has_room =
        |index: &usize| limit_of(*index).is_none_or(|most| spent.calls_of(*index) < most);
    let Some(index) = admitting.iter().copied().find(has_room) else {
        return Outside::because(format!("its calls of {} are used up", contract.capability_id));
    };

    let mut after = spent.clone();
    if limit_of(index).is_some() {
        after.calls.resize(terms.allowances.len(), 0);
        after.calls[index] += 1;
    }

    if let (Some(most), Some(cost)) = (&terms.max_cost, &contract.cost) {
        if cost.unit != most.unit {
            return Outside::because(format!(
                "it counts {}, and the call costs {}",
                most.unit, cost.unit
            ));
        }
        after.micros = after.micros.saturating_add(cost.micros);
        if after.micros > most.micros {
            return Outside::because("the call would cost more than is left of it");
        }
    }
    Ok(after)
}
