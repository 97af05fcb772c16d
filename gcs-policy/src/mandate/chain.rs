//! Whether a mandate, with those that it was derived from, admits a call.

use gcs_contract::{Allowance, Caller, CapabilityContract, Flow, Holder, Mandate, MandateTerms};

use super::facts::{CallFacts, Outside, Use};
use super::reach::check_reach;
use crate::bounds::check_arguments;

/// For each mandate in `chain`, the indexes of its allowances that admit the call.
///
/// `chain` is a mandate, then its parent, and so on. Each must admit the call, which is why a
/// derived mandate is never wider than its parent. Counts are left to [`spend`](super::spend).
#[doc(hidden)]
pub fn match_chain(
    chain: &[&Mandate],
    facts: &CallFacts<'_>,
    asked: Use<'_>,
) -> Result<Vec<Vec<usize>>, Outside> {
    check_holder(chain, facts.caller)?;
    if asked != Use::Fence {
        check_answers_for_person(chain, facts, asked)?;
    }

    let mut admitting = Vec::new();
    for mandate in chain {
        // What nobody signed can narrow consent, but has none to give.
        let asked = if mandate.signed_by.is_some() { asked } else { Use::Fence };
        admitting.push(match_one(mandate, facts, asked)?);
    }
    Ok(admitting)
}

/// Whether `caller` is who `holder` describes.
pub fn is_held_by(holder: &Holder, caller: &Caller) -> bool {
    // A holder names either a whole session, or one run of it.
    let is_session = |session: &str| {
        session == caller.session.as_deref().unwrap_or_default()
            || session == caller.session_and_run()
    };

    is_of_user(holder, caller)
        && (holder.agent.is_none() || holder.agent == caller.agent)
        && holder.session.as_deref().is_none_or(is_session)
}

fn is_of_user(holder: &Holder, caller: &Caller) -> bool {
    holder.user.as_ref().is_none_or(|user| *user == caller.user)
        && (holder.workspace.is_none() || holder.workspace == caller.workspace)
}

fn check_holder(chain: &[&Mandate], caller: &Caller) -> Result<(), Outside> {
    let is_holder = chain.first().is_some_and(|mandate| {
        mandate.planner.is_none() && is_held_by(&mandate.terms.holder, caller)
    });

    // A mandate is handed on to other agents and sessions, but never to another user.
    let is_same_user = chain.iter().all(|mandate| {
        mandate.tenant == caller.tenant && is_of_user(&mandate.terms.holder, caller)
    });

    if !is_holder || !is_same_user {
        return Outside::because("it is not this caller's");
    }
    Ok(())
}

fn check_answers_for_person(
    chain: &[&Mandate],
    facts: &CallFacts<'_>,
    asked: Use<'_>,
) -> Result<(), Outside> {
    let mut signed = chain.iter().filter(|mandate| mandate.is_consent());

    // A session that has read flagged text may be steered by it. A mandate for one task leaves that
    // little room, as long as it names whose data may flow.
    let holds = |mandate: &&Mandate| match asked {
        _ if !facts.is_flagged => true,
        Use::ConsentToFlow(flow) => {
            mandate.terms.is_for_one_task() && names_source(mandate, flow, facts)
        }
        _ => mandate.terms.is_for_one_task(),
    };

    if !signed.any(holds) {
        return Outside::because("it does not answer for a person here");
    }
    Ok(())
}

fn names_source(mandate: &Mandate, flow: &Flow, facts: &CallFacts<'_>) -> bool {
    let mut flows = mandate.terms.flows.iter().flatten();
    flows.any(|allowed| allowed.from.is_some() && allowed.covers(flow, facts.contract.is_read()))
}

fn match_one(
    mandate: &Mandate,
    facts: &CallFacts<'_>,
    asked: Use<'_>,
) -> Result<Vec<usize>, Outside> {
    let terms = &mandate.terms;
    if terms.has_expired(facts.now_ms) {
        return Outside::because("it has expired");
    }

    let mut admitting = Vec::new();
    let mut first_refusal = None;
    for (index, allowance) in terms.allowances.iter().enumerate() {
        if !is_about(allowance, facts, asked) {
            continue;
        }
        match check_arguments(allowance, facts.arguments, &facts.contract.input_schema) {
            Ok(()) => admitting.push(index),
            Err(why) => first_refusal = first_refusal.or(Some(Outside(why))),
        }
    }
    if admitting.is_empty() {
        let unnamed = || Outside(format!("it does not allow {}", facts.contract.capability_id));
        return Err(first_refusal.unwrap_or_else(unnamed));
    }

    check_flows(mandate, facts, asked)?;
    check_reach(terms, facts)?;

    let least = terms.min_reputation.as_ref().and_then(|least| least.as_f64());
    if let Some(least) = least.filter(|least| facts.reputation < *least) {
        return Outside::because(format!("the connector's reputation is below {least}"));
    }
    Ok(admitting)
}

/// Whether `allowance` selects `contract`.
#[doc(hidden)]
pub fn names_contract(allowance: &Allowance, contract: &CapabilityContract) -> bool {
    allowance.capability.matches(&contract.capability_id, &contract.provider.connector_id)
        && (contract.is_read() || !allowance.reads_only)
}

/// Whether `allowance` has a say in what is `asked` about this contract, whatever the arguments.
fn is_about(allowance: &Allowance, facts: &CallFacts<'_>, asked: Use<'_>) -> bool {
    let contract = facts.contract;
    if !names_contract(allowance, contract) {
        return false;
    }

    // Consent was given for contracts as they were. A fence holds whatever becomes of them.
    let is_as_signed = || {
        allowance.contracts.as_ref().is_none_or(|contracts| {
            contracts.get(&contract.route()).is_some_and(|lineage| lineage == facts.lineage)
        })
    };
    match asked {
        Use::Fence => !allowance.flows_only,
        Use::ConsentToCall => !allowance.flows_only && is_as_signed(),
        Use::ConsentToFlow(_) => is_as_signed(),
    }
}

fn check_flows(mandate: &Mandate, facts: &CallFacts<'_>, asked: Use<'_>) -> Result<(), Outside> {
    let flows = match asked {
        Use::Fence if mandate.terms.flows.is_some() => facts.flows,
        Use::ConsentToFlow(flow) => std::slice::from_ref(flow),
        _ => &[],
    };

    for flow in flows {
        if !covers_flow(&mandate.terms, flow, facts.contract) {
            return Outside::because(format!("it does not allow {flow}"));
        }
    }
    Ok(())
}

pub(super) fn covers_flow(
    terms: &MandateTerms,
    flow: &Flow,
    contract: &CapabilityContract,
) -> bool {
    terms.flows.iter().flatten().any(|allowed| allowed.covers(flow, contract.is_read()))
}
