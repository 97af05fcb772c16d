//! Whether a call's arguments keep to an allowance.

use gcs_contract::{Allowance, Bound};
use serde_json::Value;

use crate::argument_paths::{Described, find};
use crate::places::is_under;

/// Says why, unless each bound holds and the call has no argument that the allowance does not expect.
pub(crate) fn check_arguments(
    allowance: &Allowance,
    arguments: &Value,
    schema: &Value,
) -> Result<(), String> {
    for (name, bound) in &allowance.arguments {
        if !holds_at(bound, &Allowance::path_of(name), arguments, schema) {
            return Err(format!("{name} must be {bound}"));
        }
    }
    if allowance.takes_other_arguments() {
        return Ok(());
    }

    let names = allowance.arguments.keys().chain(&allowance.free);
    let named = NamedPaths { paths: names.map(|name| Allowance::path_of(name)).collect(), schema };
    match named.first_unnamed(arguments, &mut Vec::new()) {
        Some(name) => Err(format!("it does not allow the argument {name}")),
        None => Ok(()),
    }
}

fn holds_at(bound: &Bound, path: &[String], arguments: &Value, schema: &Value) -> bool {
    let found = find(arguments, path);
    if !found.values.iter().all(|value| holds(bound, value)) {
        return false;
    }
    if !found.is_missing {
        return true;
    }

    // The provider fills in what is left out, so the bound is on that.
    match Described::at(schema, path).default() {
        Some(default) if !default.is_null() => holds(bound, default),
        _ => bound.optional || !bound.limits_value(),
    }
}

fn holds(bound: &Bound, value: &Value) -> bool {
    if bound.equals.as_ref().is_some_and(|expected| !is_same(expected, value)) {
        return false;
    }
    if bound.max_length.is_some_and(|most| length_of(value).is_none_or(|length| length > most)) {
        return false;
    }

    if holds_for_item(bound, value) {
        return true;
    }
    match value {
        Value::Array(items) if items.is_empty() => bound.optional,
        Value::Array(items) => items.iter().all(|item| holds_for_item(bound, item)),
        _ => false,
    }
}

fn holds_for_item(bound: &Bound, value: &Value) -> bool {
    let is_listed = |listed: &Vec<Value>| listed.iter().any(|listed| is_same(listed, value));
    let is_below = |place: &String| value.as_str().is_some_and(|path| is_under(path, place));
    let compared = |limit: &serde_json::Number| number_in(value)?.partial_cmp(&limit.as_f64()?);

    bound.one_of.as_ref().is_none_or(is_listed)
        && bound.under.as_ref().is_none_or(is_below)
        && bound.min.as_ref().is_none_or(|min| compared(min).is_some_and(|order| order.is_ge()))
        && bound.max.as_ref().is_none_or(|max| compared(max).is_some_and(|order| order.is_le()))
}

fn length_of(value: &Value) -> Option<u64> {
    match value {
        Value::String(text) => Some(text.chars().count() as u64),
        Value::Array(items) => Some(items.len() as u64),
        _ => None,
    }
}

/// The number that `value` is. Many providers take money as text, such as `"49.90"`.
pub(crate) fn number_in(value: &Value) -> Option<f64> {
    let Value::String(text) = value else { return value.as_f64() };

    // Only plain decimals, which every provider reads alike: `1.000` is a thousand to some.
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let could_be_thousands = fraction.len() == 3 && whole != "0";

    if !is_digits(whole) || !is_digits(fraction) || could_be_thousands {
        return None;
    }
    text.parse().ok()
}

/// Equality in which `1` and `1.0` are the same, and long integers are compared in full.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => {
            one.as_f64() == other.as_f64()
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len()
                && one.iter().zip(other).all(|(one, other)| is_same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one
                    .iter()
                    .all(|(name, one)| other.get(name).is_some_and(|other| is_same(one, other)))
        }
        _ => one == other,
    }
}

/// The arguments that an allowance names.
struct NamedPaths<'a> {
    paths: Vec<Vec<String>>,
    schema: &'a Value,
}

impl NamedPaths<'_> {
    /// The first argument in `value`, which is at `path`, that is not named.
    fn first_unnamed(&self, value: &Value, path: &mut Vec<String>) -> Option<String> {
        let is_named = self.paths.contains(path);
        let has_named_members = path.is_empty()
            || self.paths.iter().any(|named| named.len() > path.len() && named.starts_with(path));

        match value {
            Value::Object(members) if has_named_members => {
                members.iter().find_map(|(name, member)| {
                    path.push(name.clone());
                    let unnamed = self.first_unnamed(member, path);
                    path.pop();
                    unnamed
                })
            }
            Value::Array(items) if has_named_members => {
                items.iter().find_map(|item| self.first_unnamed(item, path))
            }
            _ if is_named && !has_named_members => None,
            // To spell out a default changes nothing.
            _ if self.is_default(value, path) => None,
            _ => Some(Allowance::name_of(path)),
        }
    }

    fn is_default(&self, value: &Value, path: &[String]) -> bool {
        Described::at(self.schema, path).default().is_some_and(|default| is_same(default, value))
    }
}
