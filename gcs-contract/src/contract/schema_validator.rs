//! Checking values against a contract's JSON Schemas, with no way to fetch a reference.

use std::sync::OnceLock;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::{Value, json};

use crate::base::error::{Error, Result};
use crate::contract::validation_report::Problem;

/// Enough to correct a call, without flooding a model's context.
const MAX_PROBLEMS: usize = 20;
const MAX_MESSAGE_CHARS: usize = 300;
/// Bounds the work that a provider's pattern can demand for one string.
const MAX_BACKTRACKING: usize = 100_000;

const UNIONS: [&str; 2] = ["anyOf", "oneOf"];
const NO_FIT: &str = "the value has none of the forms that the schema allows";

/// A compiled JSON Schema 2020-12. `format` is an annotation and is not checked.
#[derive(Debug)]
pub struct SchemaValidator {
    validator: Validator,
    /// Explaining a failed union explains each alternative, which through references takes
    /// exponential time. Such a schema is explained by a copy whose unions only say yes or no.
    terse: Option<(Value, OnceLock<Option<Validator>>)>,
}

impl SchemaValidator {
    /// Compiles `schema`. Fails if it is malformed or refers to anything outside itself.
    pub fn compile(schema: &Value) -> Result<Self> {
        let branches = has_key(schema, &UNIONS) && has_key(schema, &["$ref", "$dynamicRef"]);
        let terse = branches.then(|| (schema.clone(), OnceLock::new()));
        Ok(Self { validator: build(schema)?, terse })
    }

    /// Whether a schema may use `pattern` as a regular expression.
    pub fn supports_pattern(pattern: &str) -> bool {
        Self::compile(&json!({ "pattern": pattern })).is_ok()
    }

    /// Whether `value` fits.
    pub fn accepts(&self, value: &Value) -> bool {
        self.validator.is_valid(value)
    }

    /// The first twenty ways in which `value` does not fit. They name its keys but not its values.
    pub fn problems(&self, value: &Value) -> Vec<Problem> {
        if self.accepts(value) {
            return Vec::new();
        }
        let explainer = match &self.terse {
            None => Some(&self.validator),
            Some((schema, terse)) => {
                terse.get_or_init(|| build(&with_terse_unions(schema)).ok()).as_ref()
            }
        };
        let errors = explainer.into_iter().flat_map(|explainer| explainer.iter_errors(value));
        let mut problems: Vec<_> = errors
            .take(MAX_PROBLEMS)
            .map(|error| {
                let message = match error.kind() {
                    ValidationErrorKind::FalseSchema => NO_FIT.to_owned(),
                    _ => shorten(error.masked_with("the value").to_string()),
                };
                Problem::new(shorten(error.instance_path().to_string()), message)
            })
            .collect();
        if problems.is_empty() {
            problems.push(Problem::new("", NO_FIT));
        }
        problems
    }
}

fn build(schema: &Value) -> Result<Validator> {
    jsonschema::options()
        .with_draft(Draft::Draft202012)
        .offline()
        .should_validate_formats(false)
        .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKING))
        .build(schema)
        .map_err(|error| match error.instance_path().as_str() {
            "" => Error::invalid(shorten(error.to_string())),
            path => Error::invalid(shorten(format!("at {path}: {error}"))),
        })
}

fn has_key(value: &Value, keys: &[&str]) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_key(item, keys)),
        Value::Object(members) => {
            members.iter().any(|(key, member)| keys.contains(&&**key) || has_key(member, keys))
        }
        _ => false,
    }
}

fn with_terse_unions(schema: &Value) -> Value {
    let members = match schema {
        Value::Array(items) => return items.iter().map(with_terse_unions).collect(),
        Value::Object(members) => members,
        _ => return schema.clone(),
    };
    let (mut terse, mut all) = (serde_json::Map::new(), Vec::new());
    for (key, member) in members {
        match (key.as_str(), with_terse_unions(member)) {
            ("anyOf" | "oneOf", options @ Value::Array(_)) => {
                all.push(json!({ "if": { key: options }, "else": false }));
            }
            ("allOf", Value::Array(parts)) => drop(all.splice(..0, parts)),
            (_, member) => drop(terse.insert(key.clone(), member)),
        }
    }
    if !all.is_empty() {
        terse.insert("allOf".into(), all.into());
    }
    terse.into()
}

fn shorten(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(MAX_MESSAGE_CHARS) {
        text.truncate(end);
        text.push('…');
    }
    text
}
