//! Bounds as a model writes them: in the shape of the call that it means to make.

use std::collections::BTreeMap;

use gcs_contract::{Allowance, Bound, Error, Result};
use serde_json::{Map, Value};

const KEYWORDS: [&str; 7] = ["equals", "one_of", "under", "min", "max", "max_length", "optional"];

/// Adds the bound at `path`, or those inside it if it is an object as the tool takes it.
pub(super) fn collect(
    path: Vec<String>,
    written: Value,
    bounds: &mut BTreeMap<String, Bound>,
) -> Result<()> {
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
        Value::Array(items) if !items.is_empty() && items.iter().all(Value::is_object) => {
            collect_items(&path, &items, bounds)?;
            Bound::no_longer_than(items.len() as u64)
        }
        Value::Array(values) if !values.is_empty() => Bound::one_of(values),
        value => Bound::equals(value),
    };
    bounds.insert(name, bound);
    Ok(())
}

/// Adds a bound for each member of a list's `items`, which admits what any of them has there.
fn collect_items(
    path: &[String],
    items: &[Value],
    bounds: &mut BTreeMap<String, Bound>,
) -> Result<()> {
    let mut each = Vec::new();
    for item in items {
        let mut own = BTreeMap::new();
        collect(path.to_vec(), item.clone(), &mut own)?;
        each.push(own);
    }

    for (name, bound) in each.iter().flatten() {
        let joined = match bounds.remove(name) {
            Some(earlier) => either(earlier, bound).ok_or_else(|| {
                Error::invalid(format!("give {name} the same bound in each item"))
            })?,
            None => bound.clone(),
        };
        bounds.insert(name.clone(), joined);
    }
    for (name, bound) in bounds.iter_mut() {
        let having = each.iter().filter(|own| own.contains_key(name)).count();
        bound.optional |= (1..items.len()).contains(&having);
    }
    Ok(())
}

/// The bound that admits the values of both, if they are the same or only list values.
fn either(one: Bound, other: &Bound) -> Option<Bound> {
    if one == *other {
        return Some(one);
    }
    let values_of =
        |bound: &Bound| bound.one_of.clone().or_else(|| Some(vec![bound.equals.clone()?]));

    let mut values = values_of(&one)?;
    for value in values_of(other)? {
        if !values.contains(&value) {
            values.push(value);
        }
    }
    Some(Bound::one_of(values))
}

/// Arguments that keep to `bounds`, from which their roles can be told as in a call.
pub(super) fn example_of(bounds: &BTreeMap<String, Bound>) -> Value {
    let mut example = Value::Object(Map::new());

    for (name, bound) in bounds {
        let listed = bound.one_of.as_deref().and_then(one_for_all);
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
        // A bound on a list's length says nothing that those on its items' members have not.
        if !place.is_object() {
            *place = value.unwrap_or_default();
        }
    }
    example
}

/// One value that stands for `values`. Texts are joined, since any of them may say what a call does.
fn one_for_all(values: &[Value]) -> Option<Value> {
    match values.iter().map(Value::as_str).collect::<Option<Vec<_>>>() {
        Some(texts) => Some(texts.join(" ").into()),
        None => values.first().cloned(),
    }
}
