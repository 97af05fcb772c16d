//! Statements that an administrator has fixed in a connector's settings.

use gcs_contract::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::request::{MAX_ROWS, Statement};

/// A fixed statement that is a capability of its own, `<provider>.<name>`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NamedQuery {
    /// What it answers, for a model.
    pub description: String,
    /// One statement, which runs read-only like any other.
    pub sql: String,
    /// For each placeholder in order, a JSON Schema that also has the argument's `name`. One with a
    /// `default` is optional.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub params: Vec<Map<String, Value>>,
    /// How many rows it returns at most. The default is 1,000.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

impl NamedQuery {
    /// A statement with no parameters yet.
    pub fn new(description: impl Into<String>, sql: impl Into<String>) -> Self {
        Self { description: description.into(), sql: sql.into(), params: Vec::new(), limit: None }
    }

    /// Adds the argument for the next placeholder, of a JSON type such as `string`.
    #[must_use]
    pub fn with_param(mut self, name: &str, json_type: &str) -> Self {
        self.params.push(Map::from_iter([
            ("name".into(), name.into()),
            ("type".into(), json_type.into()),
        ]));
        self
    }

    /// The input schema of its capability. Fails if its limit or a parameter is malformed.
    pub(super) fn input_schema(&self) -> Result<Value> {
        if self.limit.is_some_and(|limit| !(1..=MAX_ROWS).contains(&limit)) {
            return Err(Error::invalid(format!("limit must be from 1 to {MAX_ROWS}")));
        }

        let mut properties = Map::new();
        let mut required = Vec::new();
        for mut schema in self.params.iter().cloned() {
            let Some(Value::String(name)) = schema.remove("name") else {
                return Err(Error::invalid("each of params needs a name"));
            };

            // One argument may fill several placeholders.
            if !schema.contains_key("default") && !required.contains(&name) {
                required.push(name.clone());
            }
            properties.insert(name, schema.into());
        }

        Ok(json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        }))
    }

    /// The statement, with each placeholder's value taken from `arguments` or its default.
    pub(super) fn into_statement(self, arguments: &Value) -> Statement {
        let value_of = |param: &Map<String, Value>| {
            let name = param.get("name")?.as_str()?;
            arguments.get(name).or(param.get("default")).cloned()
        };

        let params = self.params.iter().map(|param| value_of(param).unwrap_or_default()).collect();
        Statement { sql: self.sql, params, limit: self.limit }
    }
}
