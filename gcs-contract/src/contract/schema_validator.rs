//! Checking values against a contract's JSON Schemas, with no way to fetch a reference.

use std::sync::OnceLock;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, PatternOptions, ValidationError, Validator};
use serde_json::{Value, json};

use crate::base::error::{Error, Result};
use crate::contract::validation_report::Problem;

/// Enough to correct a call, without flooding a model's context.
const MAX_PROBLEMS: usize = 20;
const MAX_MESSAGE_CHARS: usize = 300;
/// Bounds the work that a provider's pattern can demand for one string.
const MAX_BACKTRACKING: usize = 100_000;

const UNIONS: [&str; 2] = ["anyOf", "oneOf"];
const REFERENCES: [&str; 2] = ["$ref", "$dynamicRef"];
const NO_FIT: &str = "the value has none of the forms that the schema allows";

/// A compiled JSON Schema 2020-12. `format` is an annotation and is not checked.
///
/// ```
/// use gcs_contract::SchemaValidator;
/// use serde_json::json;
///
/// let schema = json!({ "properties": { "count": { "type": "integer" } } });
/// let validator = SchemaValidator::compile(&schema)?;
///
/// assert!(validator.accepts(&json!({ "count": 2 })));
/// assert_eq!(validator.problems(&json!({ "count": "two" }))[0].path, "/count");
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Debug)]
pub struct SchemaValidator {
    validator: Validator,
    /// Set if the schema has both unions and references.
    terse: Option<TerseExplainer>,
}

/// Explains failures with a copy of a schema whose unions only say yes or no.
///
/// Explaining a failed union explains each alternative, which through references takes exponential
/// time.
#[derive(Debug)]
struct TerseExplainer {
    schema: Value,
    /// Compiled at the first failure, since most schemas never see one.
    validator: OnceLock<Option<Validator>>,
}

impl TerseExplainer {
    fn validator(&self) -> Option<&Validator> {
        self.validator.get_or_init(|| build(&with_terse_unions(&self.schema)).ok()).as_ref()
    }
}

impl SchemaValidator {
    /// Compiles `schema`.
    ///
    /// # Errors
    ///
    /// Fails if the schema is malformed, or refers to anything outside itself.
    pub fn compile(schema: &Value) -> Result<Self> {
        let validator = build(schema)?;

        let is_costly_to_explain = has_key(schema, &UNIONS) && has_key(schema, &REFERENCES);
        let terse = is_costly_to_explain
            .then(|| TerseExplainer { schema: schema.clone(), validator: OnceLock::new() });
        Ok(Self { validator, terse })
    }

    /// Whether a schema may use `pattern` as a regular expression.
    pub fn supports_pattern(pattern: &str) -> bool {
        Self::compile(&json!({ "pattern": pattern })).is_ok()
    }

    /// Whether `value` fits the schema.
    pub fn accepts(&self, value: &Value) -> bool {
        self.validator.is_valid(value)
    }

    /// The first twenty ways in which `value` does not fit. They name its keys but not its values.
    pub fn problems(&self, value: &Value) -> Vec<Problem> {
        if self.accepts(value) {
            return Vec::new();
        }

        let explainer = match &self.terse {
            Some(terse) => terse.validator(),
            None => Some(&self.validator),
        };
        let mut problems = Vec::new();
        if let Some(explainer) = explainer {
            problems.extend(explainer.iter_errors(value).take(MAX_PROBLEMS).map(describe));
        }

        // The value was refused, so the list must not be empty even if nothing could be explained.
        if problems.is_empty() {
            problems.push(Problem::new("", NO_FIT));
        }
        problems
    }
}

fn describe(error: ValidationError<'_>) -> Problem {
    let message = match error.kind() {
        // This is how a terse union fails.
        ValidationErrorKind::FalseSchema => NO_FIT.to_owned(),
        // The value may be private, so the message does not quote it.
        _ => shorten(error.masked_with("the value").to_string()),
    };
    Problem::new(shorten(error.instance_path().to_string()), message)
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

/// Whether an object anywhere in `value` has one of `keys`.
fn has_key(value: &Value, keys: &[&str]) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_key(item, keys)),
        Value::Object(members) => members
            .iter()
            .any(|(key, member)| keys.contains(&key.as_str()) || has_key(member, keys)),
        _ => false,
    }
}

/// An equivalent schema in which each union is the condition of an `if`, whose failure is not
/// explained.
fn with_terse_unions(schema: &Value) -> Value {
    let members = match schema {
        Value::Array(items) => return items.iter().map(with_terse_unions).collect(),
        Value::Object(members) => members,
        _ => return schema.clone(),
    };

    // An object has room for only one `if`, so the unions join the parts of its `allOf`.
    let mut terse = serde_json::Map::new();
    let mut all_of = Vec::new();
    for (key, member) in members {
        match (key.as_str(), with_terse_unions(member)) {
            ("anyOf" | "oneOf", options @ Value::Array(_)) => {
                all_of.push(json!({ "if": { key: options }, "else": false }));
            }
            ("allOf", Value::Array(parts)) => {
                // The original parts keep their indices, since a reference may point at one.
                all_of.splice(..0, parts);
            }
            (_, member) => {
                terse.insert(key.clone(), member);
            }
        }
    }

    if !all_of.is_empty() {
        terse.insert("allOf".into(), all_of.into());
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
