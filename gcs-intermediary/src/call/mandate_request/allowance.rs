//! One kind of call that a model asks for, as an allowance.

use std::collections::BTreeMap;

use gcs_contract::{Allowance, ArgumentRole, Bound, Error, Pattern, Result};
use gcs_policy::{Action, Stake, Stakes};
use serde_json::{Map, Value};

use crate::catalog::Route;

const KEYWORDS: [&str; 7] = ["equals", "one_of", "under", "min", "max", "max_length", "optional"];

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
        && bounds.is_empty()
        && !addressees.iter().any(is_named)
    {
        return Err(Error::invalid(advice(first)));
    }

    // What is left is about a whole object, or lies deeper than the stakes are looked into.
    for (name, bound) in bounds {
        if bound.equals.is_none() && bound.one_of.is_none() {
            return Err(Error::invalid(format!("say what {name} will be")));
        }
        let inside = format!("/{}/", name.trim_start_matches('/'));
        allowance.free.retain(|free| !free.starts_with(&inside));
        allowance.arguments.insert(name, bound);
    }
    Ok((allowance, stakes.action))
}

/// Adds the bound at `path`, or those inside it if it is an object as the tool takes it.
fn collect(path: Vec<String>, written: Value, bounds: &mut BTreeMap<String, Bound>) -> Result<()> {
    let name = Allowance::name_of(&path);

    let bound = match written {
        Value::Object(members) if members.keys().any(|key| !KEYWORDS.contains(&key.as_str())) => {
            for (member, value) in members {
                collect([path.clone(), vec![member]].concat(), value, bounds)?;
            }
            return Ok(());
        }
        Value::Object(_) => serde_json::from_value(written)
            .map_err(|error| Error::invalid(format!("the bound on {name}: {error}")))?,
        Value::Array(values) if !values.is_empty() => Bound::one_of(values),
        value => Bound::equals(value),
    };
    bounds.insert(name, bound);
    Ok(())
}

/// Arguments that keep to `bounds`, from which their roles can be told as in a call.
fn example_of(bounds: &BTreeMap<String, Bound>) -> Value {
    let mut example = Value::Object(Map::new());

    for (name, bound) in bounds {
        let listed = bound.one_of.clone().map(Value::Array);
        let value = bound.equals.clone().or(listed);
        let value = value.or(bound.under.clone().map(Value::String));
        let value = value.or(bound.max.clone().or(bound.min.clone()).map(Value::Number));

        let mut place = &mut example;
        for step in Allowance::path_of(name) {
            if !place.is_object() {
                *place = Value::Object(Map::new());
            }
            place = &mut place[step];
        }
        *place = value.unwrap_or_default();
    }
    example
}

/// Moves the bound on `stake` into `allowance`, or leaves the argument free if that is harmless.
fn apply(
    stake: &Stake,
    bounds: &mut BTreeMap<String, Bound>,
    allowance: &mut Allowance,
) -> Result<()> {
    let name = &stake.name;
    let may_be_free = matches!(stake.role, ArgumentRole::Free | ArgumentRole::Detail);
    let is_inside_bound = bounds
        .keys()
        .any(|outer| name.starts_with(&format!("/{}/", outer.trim_start_matches('/'))));

    let Some(mut bound) = bounds.remove(name) else {
        if may_be_free {
            allowance.free.insert(name.clone());
        } else if stake.is_required && !is_inside_bound {
            return Err(Error::invalid(advice(stake)));
        }
        return Ok(());
    };

    // Free text is the model's to word, and a secret must not be stored.
    let is_exact = bound.equals.is_some() || bound.one_of.is_some();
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
