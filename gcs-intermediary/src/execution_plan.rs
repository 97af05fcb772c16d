//! Taking the GCS runtime's signed plan as a mandate, with a narrower one for each of its experts.

use std::collections::BTreeMap;
use std::sync::Arc;

use gcs_contract::{
    Caller, Digest, Error, ErrorKind, ExecutionPlan, Holder, Mandate, MandateId, MandateTerms,
    PlanTerms, Result,
};
use gcs_policy::{Outside, check_plan_sandbox, names_contract};
use serde::Serialize;

use crate::approval::Mandates;
use crate::catalog::{CatalogEntry, listing};
use crate::delegation::{ceiling_for, id_from, sign_under};
use crate::store::{Batch, Expect, keys};
use crate::tenant::Tenant;

/// What `max_spend` is in, unless the planner's ceiling counts a cost.
const DEFAULT_UNIT: &str = "usd";

/// An execution plan that is in force, with the callers who work under it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AcceptedPlan {
    /// The plan as a mandate. Revoking it ends the experts' too.
    pub mandate: Mandate,
    /// Who may call all that the plan allows.
    pub caller: Caller,
    /// By its `elm_id`, each expert, who may call only its own capabilities among those.
    pub experts: BTreeMap<String, Caller>,
}

pub(crate) async fn accept(
    tenant: &Tenant,
    caller: &Caller,
    plan: &ExecutionPlan,
) -> Result<AcceptedPlan> {
    if caller.mandate.is_some() {
        return Err(Error::invalid("a caller who carries a mandate cannot trade it for a plan"));
    }
    let further = plan.further_terms();
    let id = id_from(&further.plan_hash)?;

    // Read first: if it is set, the mandates that are read next have the plan's, unless that has ended.
    let was_used = tenant.node.store().get(&keys::used_plan(&tenant.id, &id)).await?.is_some();
    let (mandates, now_ms) = (tenant.mandates.current().await?, tenant.node.now_ms());
    let holder = holder_of(caller);
    let chain = ceiling_for(&mandates, &holder, |key| plan.is_signed_by(key), now_ms)?;

    let mandate = match mandates.chain(&id, now_ms) {
        Some(known) if known[0].terms.holder == holder => Mandate::clone(&known[0]),
        Some(_) => {
            return Err(Error::new(
                ErrorKind::Conflict,
                "this plan is in force for another caller",
            ));
        }
        None if was_used => {
            return Err(Error::new(
                ErrorKind::Revoked,
                "this plan was handed in before, and has ended",
            ));
        }
        None => {
            let unit = chain[0]
                .terms
                .max_cost
                .as_ref()
                .map_or(DEFAULT_UNIT.parse(), |cost| Ok(cost.unit.clone()))?;
            let mut mandate = tenant.mandates.draft(plan.terms(now_ms, unit)?)?;
            check_sandbox(tenant, &mandate.terms, &further).await?;

            (mandate.mandate_id, mandate.terms.holder, mandate.plan) =
                (id, holder, Some(further.clone()));
            let planner = sign_under(&chain, &mut mandate)?;
            store(tenant, &mandate, plan, &planner).await?;
            mandate
        }
    };

    let caller = caller.clone().for_request(further.request_id);
    let mut experts = BTreeMap::new();
    for name in plan.experts()?.into_keys() {
        let expert = caller.clone().as_agent(&name).under(id_of_expert(&mandate, &name)?);
        experts.insert(name, expert);
    }
    Ok(AcceptedPlan { caller: caller.under(mandate.mandate_id.clone()), mandate, experts })
}

/// All of a plan's callers share one session, so that each has the labels of what any has read.
fn holder_of(caller: &Caller) -> Holder {
    let mut holder = Holder::default();
    holder.user = Some(caller.user.clone());
    holder.workspace.clone_from(&caller.workspace);
    holder.session = Some(caller.session.clone().unwrap_or_default());
    holder
}

/// A plan that could not run one of its own tools is refused at once. Each call is checked again.
async fn check_sandbox(tenant: &Tenant, terms: &MandateTerms, further: &PlanTerms) -> Result<()> {
    let allowances =
        Vec::from_iter(terms.allowances.iter().filter(|allowance| allowance.capability.is_exact()));
    let patterns = Vec::from_iter(allowances.iter().map(|allowance| &allowance.capability));
    let has_platform = tenant.handle_services.programs.has_platform_of(further);

    let entries = listing::list_any(&tenant.catalog, &patterns).await?.entries;
    for contract in entries.iter().filter_map(CatalogEntry::running) {
        if allowances.iter().any(|allowance| names_contract(allowance, contract)) {
            check_plan_sandbox(further, contract, has_platform).map_err(|Outside(why)| {
                Error::new(
                    ErrorKind::SandboxUnavailable,
                    format!("the plan cannot be enforced: {why}"),
                )
            })?;
        }
    }
    Ok(())
}

async fn store(
    tenant: &Tenant,
    mandate: &Mandate,
    plan: &ExecutionPlan,
    planner: &str,
) -> Result<()> {
    let mut batch = Batch::synced();
    batch.put(keys::used_plan(&tenant.id, &mandate.mandate_id), Expect::Absent, b"{}".into());

    let parent = [Arc::new(mandate.clone())];
    for (name, mut terms) in plan.experts()? {
        terms.holder = mandate.terms.holder.clone();
        terms.holder.agent = Some(name.clone());

        let mut expert = tenant.mandates.draft(terms)?;
        expert.mandate_id = id_of_expert(mandate, &name)?;
        Mandates::adopt(&parent, &mut expert)?;
        tenant.mandates.put(&expert, Expect::Absent, &mut batch)?;
    }
    tenant.mandates.add(mandate, planner, batch).await
}

fn id_of_expert(plan: &Mandate, name: &str) -> Result<MandateId> {
    id_from(&Digest::sha256_of(&(&plan.mandate_id, name))?)
}
