//! One kind of call that a model asks for, as an allowance.

use std::collections::BTreeMap;

use gcs_contract::{Allowance, ArgumentRole, Bound, Error, Pattern, Result};
use gcs_policy::{Action, Stake, Stakes};
use serde_json::{Map, Value};

use super::written::{collect, example_of};
use crate::catalog::Route;

/// The allowance for calls of `route` within the bounds that a model has `written`, and what they do.
///
/// Free text and details are free unless it bounds them. Fails if it leaves a target, a path or an
/// amount open: a person grants that deliberately, or not at all.
pub(super) fn for_route(
    route: &Route,
    mut written: Map<String, Value>,
) -> Result<(Allowance, Action)> {
    let contract = &route.contract;
    if let Some(member) = &route.member {
        member.adapt(&mut written);
    }
    contract.argument_names.restore(&mut written);

    let mut bounds = BTreeMap::new();
    for (name, value) in written {
        collect(Allowance::path_of(&name), value, &mut bounds)?;
    }
    let stakes = Stakes::of_call(contract, &example_of(&bounds));

    let mut allowance = Allowance::new(Pattern::from(&contract.route()));
    allowance.other_arguments = Some(false);
    allowance.contracts = Some([(contract.route(), contract.review().lineage.clone())].into());
    for stake in &stakes.arguments {
        apply(stake, &mut bounds, &mut allowance)?;
    }

    let addressees: Vec<_> = stakes.arguments.iter().filter(|stake| stake.is_addressee).collect();
    let is_named = |stake: &&Stake| allowance.arguments.contains_key(&stake.name);
    if let Some(first) = addressees.first()
        && stakes.action == Action::Sends
        && !bounds.values().any(is_exact)
        && !addressees.iter().any(is_named)
    {
        return Err(Error::invalid(advice(first)));
    }

    // What is left is about a whole object, or lies deeper than the stakes are looked into.
    for (name, bound) in bounds {
        if is_exact(&bound) {
            allowance.free.retain(|free| !is_inside(free, &name));
        } else if !allowance
            .arguments
            .keys()
            .chain(&allowance.free)
            .any(|inner| is_inside(inner, &name))
        {
            return Err(Error::invalid(format!("say what {name} will be")));
        }
        allowance.arguments.insert(name, bound);
    }

    for stake in &stakes.arguments {
        if stake.role == ArgumentRole::Amount || stakes.action == Action::Pays {
            bound_lengths(stake, &mut allowance);
        }
    }
    Ok((allowance, stakes.action))
}

/// Moves the bound on `stake` into `allowance`, or leaves the argument free if that is harmless.
fn apply(
    stake: &Stake,
    bounds: &mut BTreeMap<String, Bound>,
    allowance: &mut Allowance,
) -> Result<()> {
    let name = &stake.name;
    let may_be_free = matches!(stake.role, ArgumentRole::Free | ArgumentRole::Detail);
    let is_inside_bound =
        bounds.iter().any(|(outer, bound)| is_exact(bound) && is_inside(name, outer));

    let Some(mut bound) = bounds.remove(name) else {
        if may_be_free {
            allowance.free.insert(name.clone());
        } else if stake.is_required && !is_inside_bound {
            return Err(Error::invalid(advice(stake)));
        }
        return Ok(());
    };

    // Free text is the model's to word, and a secret must not be stored.
    let is_exact = is_exact(&bound);
    if stake.role == ArgumentRole::Free && is_exact {
        allowance.free.insert(name.clone());
        return Ok(());
    }

    if bound.max.is_some() && bound.min.is_none() {
        // A negative amount may reverse a payment.
        bound.min = Some(0.into());
    }
    if !may_be_free && !is_exact && bound.under.is_none() && bound.max.is_none() {
        return Err(Error::invalid(advice(stake)));
    }
    allowance.arguments.insert(name.clone(), bound);
    Ok(())
}

/// A ceiling on each item of a list is none on their sum, unless the list's length has one too.
fn bound_lengths(stake: &Stake, allowance: &mut Allowance) {
    let Some(own) = allowance.arguments.get(&stake.name) else { return };
    let listed = own.one_of.as_ref().map_or(1, Vec::len) as u64;

    for list in &stake.lists {
        let bound = allowance.arguments.entry(list.clone()).or_default();
        if bound.equals.is_none() {
            bound.max_length.get_or_insert(listed);
        }
    }
}

fn is_exact(bound: &Bound) -> bool {
    bound.equals.is_some() || bound.one_of.is_some()
}

fn is_inside(inner: &str, outer: &str) -> bool {
    inner != outer && Allowance::path_of(inner).starts_with(&Allowance::path_of(outer))
}

fn advice(stake: &Stake) -> String {
    let name = &stake.name;
    match stake.role {
        ArgumentRole::Amount => format!("give {name} a ceiling, as {{\"max\": N}}"),
        ArgumentRole::Path => {
            format!("say what {name} will be, or where, as {{\"under\": FOLDER}}")
        }
        _ => format!("say what {name} will be, or list its values"),
    }
}
