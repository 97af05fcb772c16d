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
    /// The only tools that the file allows, if it lists them.
    enabled_tools: Option<BTreeSet<String>>,
    disabled_tools: BTreeSet<String>,
}

impl ImportedServer {
    /// A server with the tools that `entry` switches on and off, and no settings yet.
    pub(super) fn new(source: &str, name: ConnectorId, entry: &Value) -> Self {
        let names = |key: &str| {
            let list = entry[key].as_array()?;
            Some(list.iter().map(text_of).collect::<BTreeSet<_>>())
        };

        Self {
            source: source.into(),
            name,
            settings: McpSettings::default(),
            secrets: BTreeMap::new(),
            variables: BTreeSet::new(),
            notes: Vec::new(),
            file: None,
            original: SecretString::default(),
            enabled_tools: names("enabled_tools"),
            disabled_tools: names("disabled_tools").or(names("disabledTools")).unwrap_or_default(),
        }
    }

    /// Whether the file switches the tool of this name off.
    pub fn disables(&self, tool: &str) -> bool {
        self.disabled_tools.contains(tool)
            || self.enabled_tools.as_ref().is_some_and(|enabled| !enabled.contains(tool))
    }

    /// Whether the file switches any of its tools off.
    pub fn disables_tools(&self) -> bool {
        !self.disabled_tools.is_empty() || self.enabled_tools.is_some()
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
