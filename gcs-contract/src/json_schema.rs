//! Checking values against a contract's JSON Schemas, with no way to fetch a reference.

use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::validate::Problem;

/// Enough to correct a call, without flooding a model's context.
const MAX_PROBLEMS: usize = 20;
const MAX_MESSAGE_CHARS: usize = 300;
/// Bounds the work that a provider's pattern can demand for one string.
const MAX_BACKTRACKING: usize = 100_000;

/// A compiled JSON Schema 2020-12. `format` is an annotation and is not checked.
#[derive(Debug)]
pub struct SchemaValidator(Validator);

impl SchemaValidator {
    /// Compiles `schema`. Fails if it is malformed or refers to anything outside itself.
    pub fn compile(schema: &Value) -> Result<Self> {
        jsonschema::options()
            .with_draft(Draft::Draft202012)
            .offline()
            .should_validate_formats(false)
            .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKING))
            .build(schema)
            .map(Self)
            .map_err(|error| match error.instance_path().as_str() {
                "" => Error::invalid(shorten(error.to_string())),
                path => Error::invalid(shorten(format!("at {path}: {error}"))),
            })
    }

    /// Whether a schema may use `pattern` as a regular expression.
    pub fn supports_pattern(pattern: &str) -> bool {
        Self::compile(&json!({ "pattern": pattern })).is_ok()
    }

    /// Whether `value` fits.
    pub fn accepts(&self, value: &Value) -> bool {
        self.0.is_valid(value)
    }

    /// The first twenty ways in which `value` does not fit. They name its keys but not its values.
    pub fn problems(&self, value: &Value) -> Vec<Problem> {
        self.0
            .iter_errors(value)
            .take(MAX_PROBLEMS)
            .map(|error| {
                let message = shorten(error.masked_with("the value").to_string());
                Problem::new(shorten(error.instance_path().to_string()), message)
            })
            .collect()
    }
}

fn shorten(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(MAX_MESSAGE_CHARS) {
        text.truncate(end);
        text.push('…');
    }
    text
}
