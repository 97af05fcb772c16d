//! Checking values against a contract's JSON Schemas, with no way to fetch a reference.

use std::sync::OnceLock;
use std::time::Duration;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, Keyword, PatternOptions, ValidationError};
use serde_json::{Value, json};

use super::meter::{self, Allowance};
use super::metered_value::{Metered, MeteredJson};
use super::pattern::Pattern;
use crate::base::error::{Error, Result};
use crate::contract::validation_report::Problem;

/// Enough to correct a call, without flooding a model's context.
const MAX_PROBLEMS: usize = 20;
const MAX_MESSAGE_CHARS: usize = 300;
/// How long [`SchemaValidator::accepts`] tries.
const USUAL_TIME: Duration = Duration::from_secs(1);
/// Each step may make an error, and all of them are held until the last.
const MAX_STEPS_TO_EXPLAIN: u64 = 200_000;

// The patterns of `patternProperties` are matched by the validator itself, which the meter cannot
// interrupt. So they, and the names that they are tried on, must be small.
const MAX_BACKTRACKING: usize = 10_000;
const MAX_NAME_PATTERN_STATES: u64 = 200_000;
const MAX_MATCHED_NAME_BYTES: usize = 1024;

type Validator = jsonschema::Validator<MeteredJson>;

const UNIONS: [&str; 2] = ["anyOf", "oneOf"];
const REFERENCES: [&str; 2] = ["$ref", "$dynamicRef"];
const TOO_COSTLY: &str = "it would take too long to check the value against the schema";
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
pub struct SchemaValidator {
    validator: Validator,
    has_name_patterns: bool,
    /// Set if the schema has both unions and references.
    terse: Option<TerseExplainer>,
}

/// Explains failures with a copy of a schema whose unions only say yes or no.
///
/// Explaining a failed union explains each alternative, which through references takes exponential
/// time.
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
        let name_pattern_states = name_pattern_states(schema);
        if name_pattern_states > MAX_NAME_PATTERN_STATES {
            return Err(Error::invalid("the patterns of its patternProperties are too large"));
        }
        let validator = build(schema)?;

        let is_costly_to_explain = has_key(schema, &UNIONS) && has_key(schema, &REFERENCES);
        let terse = is_costly_to_explain
            .then(|| TerseExplainer { schema: schema.clone(), validator: OnceLock::new() });
        Ok(Self { validator, has_name_patterns: name_pattern_states > 0, terse })
    }

    /// Whether a schema may use `pattern` as a regular expression.
    pub fn supports_pattern(pattern: &str) -> bool {
        Pattern::parse(pattern).is_some_and(|pattern| pattern.is_usable())
    }

    /// Whether `value` can be shown, within a second, to fit the schema.
    pub fn accepts(&self, value: &Value) -> bool {
        self.accepts_within(value, USUAL_TIME) == Some(true)
    }

    /// Whether `value` fits the schema, or `None` if it could take longer than `time` to find out.
    pub fn accepts_within(&self, value: &Value, time: Duration) -> Option<bool> {
        if self.has_name_patterns && has_long_name(value) {
            return None;
        }
        meter::within(Allowance::of(time), || self.validator.is_valid(Metered(value)))
    }

    /// The first twenty ways in which `value` does not fit. They name its keys but not its values.
    pub fn problems(&self, value: &Value) -> Vec<Problem> {
        self.problems_within(value, USUAL_TIME)
            .unwrap_or_else(|| vec![Problem::new("", TOO_COSTLY)])
    }

    /// Like [`problems`](Self::problems), or `None` if it could take longer than `time` to find them.
    pub fn problems_within(&self, value: &Value, time: Duration) -> Option<Vec<Problem>> {
        if self.accepts_within(value, time / 2)? {
            return Some(Vec::new());
        }

        let explainer = match &self.terse {
            Some(terse) => terse.validator(),
            None => Some(&self.validator),
        };
        let mut problems = Vec::new();
        if let Some(explainer) = explainer {
            let allowance = Allowance { time: time / 4, steps: MAX_STEPS_TO_EXPLAIN };
            let all =
                || explainer.iter_errors(Metered(value)).take(MAX_PROBLEMS).map(describe).collect();
            let first = || Vec::from_iter(explainer.validate(Metered(value)).err().map(describe));
            problems = meter::within(allowance, all)
                .or_else(|| meter::within(Allowance::of(time / 4), first))?;
        }

        // The value was refused, so the list must not be empty even if nothing could be explained.
        if problems.is_empty() {
            problems.push(Problem::new("", NO_FIT));
        }
        Some(problems)
    }
}

impl std::fmt::Debug for SchemaValidator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SchemaValidator").finish_non_exhaustive()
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
    jsonschema::options_for::<MeteredJson>()
        .with_keyword("pattern", |_, pattern, _| pattern_keyword(pattern))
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

fn pattern_keyword(
    pattern: &Value,
) -> std::result::Result<Box<dyn for<'i> Keyword<'i, MeteredJson>>, ValidationError<'static>> {
    match pattern.as_str().and_then(Pattern::parse) {
        Some(parsed) => Ok(Box::new(parsed)),
        None => Err(ValidationError::custom(format!("{pattern} is not a regular expression"))),
    }
}

/// How large the matchers for the names in all of a schema's `patternProperties` are.
fn name_pattern_states(schema: &Value) -> u64 {
    let names = schema.get("patternProperties").and_then(Value::as_object).into_iter().flatten();
    let own = names.filter_map(|(name, _)| Pattern::parse(name)).map(|pattern| pattern.states());
    own.chain(children(schema).map(name_pattern_states)).fold(0, u64::saturating_add)
}

fn has_long_name(value: &Value) -> bool {
    let mut names = value.as_object().into_iter().flat_map(|members| members.keys());
    names.any(|name| name.len() > MAX_MATCHED_NAME_BYTES) || children(value).any(has_long_name)
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(|members| members.values());
    value.as_array().into_iter().flatten().chain(members)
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
