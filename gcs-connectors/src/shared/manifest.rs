//! What the manifests of commands, modules and bridges share: reading one, and its arguments.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use gcs_contract::{CapabilityContract, Error, ErrorKind, Result, json};
#[cfg(any(feature = "process", feature = "wasm"))]
use gcs_contract::{ConnectorRecord, OperationClass, PrivacyScope};
#[cfg(any(feature = "process", feature = "wasm"))]
use gcs_intermediary::ContractProposal;
use gcs_intermediary::files::{NOT_UTF_8, decode_text};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

const MAX_BYTES: u64 = 1 << 20;

/// Each argument's JSON Schema. One is required unless it has a `default` or a `flag`, or its
/// `optional` is true.
pub(crate) type Arguments = BTreeMap<String, Map<String, Value>>;

/// Reads a manifest in TOML or JSON. It blocks.
pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|error| {
        Error::new(ErrorKind::NotFound, format!("cannot read {}: {error}", path.display()))
    })?;

    let unusable =
        |error: Error| error.context(format!("{} is not a usable manifest", path.display()));
    if bytes.len() as u64 > MAX_BYTES {
        return Err(unusable(Error::invalid("it is larger than 1 MiB")));
    }
    let text = decode_text(&bytes).ok_or_else(|| unusable(Error::invalid(NOT_UTF_8)))?;
    parse(&text).map_err(unusable)
}

/// Parses a manifest in TOML or JSON.
pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    if text.trim_start().starts_with('{') {
        return json::parse_record(text.as_bytes());
    }
    toml_edit::de::from_str(text).map_err(|error| syntax_error(text, &error))
}

/// Names the line without quoting it, in case somebody pasted a secret there.
fn syntax_error(text: &str, error: &toml_edit::de::Error) -> Error {
    let message = error.message().trim();
    let Some(before) = error.span().and_then(|span| text.get(..span.start)) else {
        return Error::invalid(message);
    };

    let line = before.matches('\n').count() + 1;
    Error::invalid(format!("line {line}: {message}"))
}

/// A contract for the operation `name`. With no `class` declared, its class is `execute`.
#[cfg(any(feature = "process", feature = "wasm"))]
pub(crate) fn propose(
    record: &ConnectorRecord,
    name: &str,
    description: &str,
    class: Option<OperationClass>,
    arguments: &Arguments,
) -> Result<ContractProposal> {
    use super::classify::{Signals, classify};
    use super::naming::dotted;

    let id = format!("{}.{}", dotted(record.provider.provider_id.as_str()), dotted(name));
    let mut contract = CapabilityContract::new(record, id.parse()?, OperationClass::Execute);

    let declared = match class {
        Some(class) => (class, format!("its manifest says {class}")),
        None => (OperationClass::Execute, "its manifest names no class".into()),
    };
    let signals = Signals { declared: Some(declared), name, description, ..Signals::default() };
    let evidence = classify(signals, &mut contract);

    contract.source.name = name.into();
    contract.description = description.into();
    declare_arguments(&mut contract, arguments);

    // It is added for a model to use, so its results are private but not `local_only`.
    contract.privacy.default_scope = PrivacyScope::UserPrivate;
    Ok(ContractProposal::new(contract, evidence))
}

/// Makes `arguments` the contract's input schema, without the keywords that only manifests have.
pub(crate) fn declare_arguments(contract: &mut CapabilityContract, arguments: &Arguments) {
    let mut required = Vec::new();
    for (name, schema) in arguments {
        let mut schema = schema.clone();
        let is_optional = schema.remove("optional") == Some(true.into());
        let is_flag = schema.remove("flag").is_some();

        if !is_optional && !is_flag && !schema.contains_key("default") {
            required.push(name);
        }
        contract.input_schema["properties"][name] = schema.into();
    }
    contract.input_schema["required"] = json!(required);
}

/// The `given` arguments, with the default of each that was left out.
pub(crate) fn with_defaults(contract: &CapabilityContract, given: &Value) -> Map<String, Value> {
    let mut arguments = Map::new();
    for (name, schema) in contract.input_schema["properties"].as_object().into_iter().flatten() {
        if let Some(value) = given.get(name).or(schema.get("default")) {
            arguments.insert(name.clone(), value.clone());
        }
    }
    arguments
}
