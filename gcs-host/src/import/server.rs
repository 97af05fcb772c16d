//! One server of a client's settings, as a connector.

use std::collections::{BTreeMap, BTreeSet};

use gcs_connectors::McpSettings;
use gcs_contract::{ConnectorId, Name};
use secrecy::SecretString;
use serde_json::Value;

/// One server, as a connector with a proposed sandbox.
#[derive(Debug)]
#[non_exhaustive]
pub struct ImportedServer {
    /// Its name in the client's file.
    pub source: String,
    /// The nearest name that a connector can have.
    pub name: ConnectorId,
    /// Its settings, which hold no secret. Their `sandbox` is [a proposal](super::propose_sandbox)
    /// for a person to confirm.
    pub settings: McpSettings,
    /// The credentials that the broker must be given, each with its secret if the file had it.
    pub secrets: BTreeMap<Name, Option<SecretString>>,
    /// The environment variables that it takes secrets from.
    pub variables: BTreeSet<String>,
    /// What a person should know of it.
    pub notes: Vec<String>,
    /// The client's file, if it was read from one.
    pub(crate) file: Option<std::path::PathBuf>,
    /// Its entry there as JSON, with the member that lists it around it.
    pub(crate) original: SecretString,
}

impl ImportedServer {
    pub(super) fn new(source: &str, name: ConnectorId) -> Self {
        Self {
            source: source.into(),
            name,
            settings: McpSettings::default(),
            secrets: BTreeMap::new(),
            variables: BTreeSet::new(),
            notes: Vec::new(),
            file: None,
            original: SecretString::default(),
        }
    }
}

/// A value as text. People also write numbers and booleans where a client expects strings.
pub(super) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// The members of `table` that are not `null`, as text. Anything but a table has none.
pub(super) fn pairs(table: &Value) -> Vec<(String, String)> {
    let Some(members) = table.as_object() else { return Vec::new() };

    let given = members.iter().filter(|(_, value)| !value.is_null());
    given.map(|(name, value)| (name.clone(), text_of(value))).collect()
}

/// The items of `list`. Anything but a list has none.
pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}
