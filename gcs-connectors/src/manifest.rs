//! What the manifests of commands, modules and bridges share: reading one, and its typed arguments.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use gcs_contract::{
    CapabilityContract, ConnectorRecord, Error, ErrorKind, OperationClass, PrivacyScope, Result,
    json,
};
use gcs_intermediary::ContractProposal;
use gcs_intermediary::files::{NOT_UTF_8, decode_text};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::classify::{Signals, classify};

const MAX_BYTES: u64 = 1 << 20;

/// Each argument's JSON Schema. One is required unless it has a `default`, or `optional` is true.
pub(crate) type Arguments = BTreeMap<String, Map<String, Value>>;

/// TOML or JSON. It blocks.
pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let mut bytes = Vec::new();
    let reading =
        std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    reading.map_err(|error| {
        Error::new(ErrorKind::NotFound, format!("cannot read {}: {error}", path.display()))
    })?;
    let parsed = match decode_text(&bytes) {
        _ if bytes.len() as u64 > MAX_BYTES => Err(Error::invalid("it is larger than 1 MiB")),
        None => Err(Error::invalid(NOT_UTF_8)),
        Some(text) => parse(&text),
    };
    parsed.map_err(|error| error.context(format!("{} is not a usable manifest", path.display())))
}

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    if text.trim_start().starts_with('{') {
        return json::parse_record(text.as_bytes());
    }
    toml_edit::de::from_str(text)
        .map_err(|error| crate::text::syntax_error(text, error.span(), error.message()))
}

/// A contract for the operation `name`. With no `class` declared, it executes.
#[cfg_attr(
    not(any(feature = "process", feature = "wasm")),
    expect(dead_code, reason = "a bridge makes its own")
)]
pub(crate) fn propose(
    record: &ConnectorRecord,
    name: &str,
    description: &str,
    class: Option<OperationClass>,
    arguments: &Arguments,
) -> Result<ContractProposal> {
    let id = format!(
        "{}.{}",
        crate::naming::dotted(record.provider.provider_id.as_str()),
        crate::naming::dotted(name)
    );
    let mut contract = CapabilityContract::new(record, id.parse()?, OperationClass::Execute);
    let declared = class
        .map_or((OperationClass::Execute, "its manifest names no class".into()), |it| {
            (it, format!("its manifest says {it}"))
        });
    let evidence = classify(
        Signals { declared: Some(declared), name, description, ..Signals::default() },
        &mut contract,
    );
    (contract.source.name, contract.description) = (name.into(), description.into());
    declare_arguments(&mut contract, arguments);
    // It is added for a model to use, so its results are private but not `local_only`.
    contract.privacy.default_scope = PrivacyScope::UserPrivate;
    Ok(ContractProposal::new(contract, evidence))
}

pub(crate) fn declare_arguments(contract: &mut CapabilityContract, arguments: &Arguments) {
    let mut required = Vec::new();
    for (name, schema) in arguments {
        let mut schema = schema.clone();
        let is_optional = [
            schema.remove("optional") == Some(true.into()),
            schema.remove("flag").is_some(),
            schema.contains_key("default"),
        ];
        required.extend((!is_optional.contains(&true)).then_some(name));
        contract.input_schema["properties"][name] = schema.into();
    }
    contract.input_schema["required"] = json!(required);
}

/// The `given` arguments, with the default of each that was left out.
pub(crate) fn with_defaults(contract: &CapabilityContract, given: &Value) -> Map<String, Value> {
    let declared = contract.input_schema["properties"].as_object().into_iter().flatten();
    declared
        .filter_map(|(name, schema)| {
            Some((name.clone(), given.get(name).or(schema.get("default"))?.clone()))
        })
        .collect()
}
