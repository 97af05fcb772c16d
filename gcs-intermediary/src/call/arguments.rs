//! Bringing a model's arguments into the one form that is validated, planned and approved.

use std::sync::Arc;

use gcs_contract::{Digest, Error, ErrorKind, Problems, Result, canonical, json};
use serde_json::{Map, Value};

use crate::catalog::Route;
use crate::limits::Limits;
use crate::sanitize::REDACTION_MARKER;

/// Up to here a double holds every integer.
const MAX_EXACT_DOUBLE: f64 = 9_007_199_254_740_992.0;
/// How many subschemas are looked at for one value. Past that it is left to the validator.
const MAX_ALTERNATIVES: usize = 64;
/// How many of the nulls that were left out are named to the model.
const MAX_NAMED_NULLS: usize = 20;

/// Valid arguments of one route.
pub(super) struct Normalised {
    pub(super) value: Arc<Value>,
    pub(super) hash: Digest,
    /// The names of those that were given as null and cannot be, and so are left out.
    pub(super) dropped_nulls: Vec<String>,
}

pub(super) fn normalise(
    mut given: Arc<Value>,
    route: &Route,
    limits: &Limits,
) -> Result<Normalised> {
    // Copying recurses, so the depth is checked first.
    check_depth(&given, limits)?;
    let (arguments, contract) = (Arc::make_mut(&mut given), &route.contract);
    let mut dropped_nulls = Vec::new();
    if arguments.is_null() {
        *arguments = Value::Object(Map::new());
    }
    // OpenAI's API hands the arguments over as text.
    if let Value::String(text) = arguments
        && text.len() <= limits.max_argument_bytes
        && let Ok(decoded) =
            json::parse(if text.is_empty() { b"{}" } else { text.as_bytes() }, limits.max_nesting)
    {
        *arguments = decoded;
    }
    if let Value::Object(members) = arguments {
        route.member.iter().for_each(|member| member.adapt(members));
        contract.argument_names.restore(members);
    }
    let mut bytes = bounded_bytes(arguments, limits)?;
    let validator = contract.input_validator();
    // Arguments that fit are never reinterpreted.
    if !validator.accepts(arguments) {
        let schema = &contract.input_schema;
        let mut repair = Repair { root: schema, dropped_nulls: Vec::new() };
        repair.apply(arguments, &[schema], limits.max_nesting);
        dropped_nulls = repair.dropped_nulls;
        bytes = bounded_bytes(arguments, limits)?;
        let problems = Problems::from(validator.problems(arguments));
        if !problems.is_empty() {
            let message =
                format!("the arguments do not fit {}: {problems}", contract.capability_id);
            return Err(invalid(contract.argument_names.explain(message)));
        }
    }
    settle_integers(arguments, Some(&contract.input_schema))?;
    if !contract.is_read() && memchr::memmem::find(&bytes, REDACTION_MARKER.as_bytes()).is_some() {
        return Err(invalid(format!(
            "the arguments contain {REDACTION_MARKER}, which would overwrite a real value"
        )));
    }
    Ok(Normalised { value: given, hash: Digest::blake3(&bytes), dropped_nulls })
}

fn check_depth(arguments: &Value, limits: &Limits) -> Result<()> {
    if json::is_deeper_than(arguments, limits.max_nesting) {
        return Err(Error::limit(
            "the arguments are nested too deeply",
            "max_nesting",
            limits.max_nesting,
        ));
    }
    Ok(())
}

fn bounded_bytes(arguments: &Value, limits: &Limits) -> Result<Vec<u8>> {
    let bytes = canonical::to_vec(arguments)?;
    if bytes.len() > limits.max_argument_bytes {
        return Err(Error::limit(
            "the arguments are too large",
            "max_argument_bytes",
            limits.max_argument_bytes,
        ));
    }
    Ok(bytes)
}

/// `5.0` and `5` have one hash, so they must give one plan; and an integer that was too long to
/// parse exactly must not go out as a different one.
fn settle_integers(value: &mut Value, schema: Option<&Value>) -> Result<()> {
    match value {
        Value::Number(number) if number.is_f64() => {
            let float = number.as_f64().unwrap_or_default();
            if float.abs() <= MAX_EXACT_DOUBLE && float.fract() == 0.0 {
                *value = Value::from(float as i64);
            } else if schema.is_some_and(|schema| {
                names_type(schema, "integer") && !names_type(schema, "number")
            }) {
                return Err(invalid(
                    "an integer argument has too many digits to be read exactly".into(),
                ));
            }
            Ok(())
        }
        Value::Array(items) => items
            .iter_mut()
            .try_for_each(|item| settle_integers(item, schema.and_then(|it| it.get("items")))),
        Value::Object(members) => members.iter_mut().try_for_each(|(name, member)| {
            settle_integers(member, schema.and_then(|it| it.get("properties")?.get(name)))
        }),
        _ => Ok(()),
    }
}

/// Undoes two habits of model clients: JSON wrapped in a string, and null for "not given".
struct Repair<'a> {
    root: &'a Value,
    dropped_nulls: Vec<String>,
}

impl<'a> Repair<'a> {
    fn apply(&mut self, value: &mut Value, schemas: &[&'a Value], levels: usize) {
        let Some(options) = self.alternatives(schemas).filter(|_| levels > 0) else { return };
        if let Value::String(text) = value
            && excludes(&options, "string")
            && let Ok(decoded) = json::parse(text.as_bytes(), levels)
        {
            *value = decoded;
        }
        let children = |child: &dyn Fn(&'a Value) -> Option<&'a Value>| -> Vec<_> {
            options.iter().filter_map(|option| child(option)).collect()
        };
        match value {
            Value::Array(items) => {
                let schemas = children(&|option| option.get("items"));
                items.iter_mut().for_each(|item| self.apply(item, &schemas, levels - 1));
            }
            Value::Object(members) => members.retain(|name, member| {
                let schemas = children(&|option| option.get("properties")?.get(name));
                self.apply(member, &schemas, levels - 1);
                let is_dropped = member.is_null()
                    && self.alternatives(&schemas).is_some_and(|all| excludes(&all, "null"));
                if is_dropped
                    && self.dropped_nulls.len() < MAX_NAMED_NULLS
                    && !self.dropped_nulls.contains(name)
                {
                    self.dropped_nulls.push(name.clone());
                }
                !is_dropped
            }),
            _ => {}
        }
    }

    /// The schemas with all that they refer to or combine, or `None` if there are none or too many.
    fn alternatives(&self, schemas: &[&'a Value]) -> Option<Vec<&'a Value>> {
        let mut found = schemas.to_vec();
        let mut next = 0;
        while let Some(&schema) = found.get(next) {
            let reference = schema.get("$ref").and_then(Value::as_str);
            found.extend(reference.and_then(|to| self.root.pointer(to.strip_prefix('#')?)));
            let combined = COMBINATORS.iter().filter_map(|keyword| schema.get(keyword)?.as_array());
            found.extend(combined.flatten());
            next += 1;
            if found.len() > MAX_ALTERNATIVES {
                return None;
            }
        }
        (!found.is_empty()).then_some(found)
    }
}

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// Whether none of the alternatives can be of the type `name`.
fn excludes(options: &[&Value], name: &str) -> bool {
    options.iter().all(|option| {
        match (option.get("type"), option.get("enum").and_then(Value::as_array)) {
            (Some(_), _) => !names_type(option, name),
            (None, Some(values)) => !values
                .iter()
                .any(|value| if name == "null" { value.is_null() } else { value.is_string() }),
            (None, None) => {
                COMBINATORS.iter().chain(&["$ref"]).any(|keyword| option.get(keyword).is_some())
            }
        }
    })
}

fn names_type(schema: &Value, name: &str) -> bool {
    match schema.get("type") {
        Some(Value::Array(names)) => names.iter().any(|named| named == name),
        named => named.is_some_and(|named| named == name),
    }
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidArguments, message)
}
