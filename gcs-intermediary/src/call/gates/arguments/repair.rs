//! Undoing what model clients do to arguments, where the schema shows what was meant.

use gcs_contract::{Error, ErrorKind, Result, json};
use serde_json::{Map, Value};

use crate::base::Limits;

/// Up to here a double holds every integer.
const MAX_EXACT_DOUBLE: f64 = 9_007_199_254_740_992.0;
/// How many subschemas are looked at for one value. Past that it is left to the validator.
const MAX_ALTERNATIVES: usize = 64;
/// How many of the nulls that were left out are named to the model.
const MAX_NAMED_NULLS: usize = 20;
const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// Undoes two habits: JSON wrapped in a string, and null for "not given".
///
/// Returns the names of the nulls that it left out.
pub(super) fn repair(arguments: &mut Value, schema: &Value, limits: &Limits) -> Vec<String> {
    let room = limits.max_structure_bytes.saturating_mul(4);
    let mut repair = Repair { root: schema, dropped_nulls: Vec::new(), room };
    repair.value(arguments, &[schema], limits.max_nesting);
    repair.dropped_nulls
}

/// Writes whole numbers as integers. `5.0` and `5` have one hash, so they must give one plan.
///
/// Fails on an integer that was too long to parse exactly, which would go out as a different one.
pub(super) fn settle_integers(value: &mut Value, schema: Option<&Value>) -> Result<()> {
    match value {
        Value::Number(number) if number.is_f64() => {
            let float = number.as_f64().unwrap_or_default();
            let must_be_integer =
                |schema| names_type(schema, "integer") && !names_type(schema, "number");

            if float.abs() <= MAX_EXACT_DOUBLE && float.fract() == 0.0 {
                *value = Value::from(float as i64);
            } else if schema.is_some_and(must_be_integer) {
                let message = "an integer argument has too many digits to be read exactly";
                return Err(Error::new(ErrorKind::InvalidArguments, message));
            }
        }
        Value::Array(items) => {
            for item in items {
                settle_integers(item, schema.and_then(|schema| schema.get("items")))?;
            }
        }
        Value::Object(members) => {
            for (name, member) in members {
                settle_integers(member, schema.and_then(|schema| property(schema, name)))?;
            }
        }
        _ => {}
    }
    Ok(())
}

struct Repair<'a> {
    /// The whole schema, in which references are looked up.
    root: &'a Value,
    dropped_nulls: Vec<String>,
    /// How much memory the JSON that is taken out of strings may still take.
    room: usize,
}

impl<'a> Repair<'a> {
    /// Repairs a value that one of `schemas` describes, down to `levels` deep.
    fn value(&mut self, value: &mut Value, schemas: &[&'a Value], levels: usize) {
        if levels == 0 {
            return;
        }
        let Some(alternatives) = self.alternatives(schemas) else { return };

        if let Value::String(text) = value
            && excludes(&alternatives, "string", Value::is_string)
            && let Some(room) = self.room.checked_sub(json::parsed_overhead(text.as_bytes()))
            && let Ok(decoded) = json::parse(text.as_bytes(), levels)
        {
            self.room = room;
            *value = decoded;
        }

        match value {
            Value::Array(items) => {
                let schemas: Vec<_> =
                    alternatives.iter().filter_map(|schema| schema.get("items")).collect();
                for item in items {
                    self.value(item, &schemas, levels - 1);
                }
            }
            Value::Object(members) => self.members(members, &alternatives, levels - 1),
            _ => {}
        }
    }

    fn members(&mut self, members: &mut Map<String, Value>, parents: &[&'a Value], levels: usize) {
        members.retain(|name, member| {
            let schemas: Vec<_> =
                parents.iter().filter_map(|parent| property(parent, name)).collect();
            self.value(member, &schemas, levels);

            let cannot_be_null =
                |alternatives: Vec<&Value>| excludes(&alternatives, "null", Value::is_null);
            let is_dropped =
                member.is_null() && self.alternatives(&schemas).is_some_and(cannot_be_null);
            if is_dropped
                && self.dropped_nulls.len() < MAX_NAMED_NULLS
                && !self.dropped_nulls.contains(name)
            {
                self.dropped_nulls.push(name.clone());
            }
            !is_dropped
        });
    }

    /// The schemas with all that they refer to or combine, or `None` if there are none or too many.
    fn alternatives(&self, schemas: &[&'a Value]) -> Option<Vec<&'a Value>> {
        let mut found = schemas.to_vec();

        // The list grows while it is read. The bound also ends a cycle of references.
        let mut next = 0;
        while let Some(&schema) = found.get(next) {
            if let Some(reference) = schema.get("$ref").and_then(Value::as_str)
                && let Some(target) =
                    reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer))
            {
                found.push(target);
            }
            for keyword in COMBINATORS {
                if let Some(Value::Array(combined)) = schema.get(keyword) {
                    found.extend(combined);
                }
            }

            next += 1;
            if found.len() > MAX_ALTERNATIVES {
                return None;
            }
        }
        (!found.is_empty()).then_some(found)
    }
}

/// Whether none of the alternatives can be of the type `name`, which `is_of_type` recognises.
fn excludes(alternatives: &[&Value], name: &str, is_of_type: fn(&Value) -> bool) -> bool {
    alternatives.iter().all(|schema| {
        if schema.get("type").is_some() {
            return !names_type(schema, name);
        }
        if let Some(Value::Array(allowed)) = schema.get("enum") {
            return !allowed.iter().any(is_of_type);
        }

        // One that only points to others is judged by those. Any other takes anything.
        schema.get("$ref").is_some()
            || COMBINATORS.iter().any(|keyword| schema.get(keyword).is_some())
    })
}

fn property<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema.get("properties")?.get(name)
}

fn names_type(schema: &Value, name: &str) -> bool {
    match schema.get("type") {
        Some(Value::Array(names)) => names.iter().any(|named| named == name),
        Some(named) => named == name,
        None => false,
    }
}
