//! From root fields or saved operations to proposed contracts.

use std::path::PathBuf;

use gcs_contract::{
    CapabilityContract, CapabilityId, ConnectorRecord, Error, OperationClass, Result,
};
use gcs_intermediary::{ContractProposal, Discovery, Limits, Skipped};
use serde_json::json;

use super::request::{Binding, Selecting};
use super::schema::{Field, NO_SUBSCRIPTIONS, Schema, UNKNOWN_TYPE};
use super::settings::GraphQlSettings;
use super::shape::Shape;
use super::{saved, selection, types};
use crate::shared::classify::{Signals, classify};
use crate::shared::room::Room;
use crate::shared::{api, naming};

const MAX_LISTED_FIELDS: usize = 80;

struct Operation<'a> {
    kind: &'a str,
    name: &'a str,
    source: String,
    declared: &'a Field,
    saved: Option<&'a saved::Saved>,
}

impl Operation<'_> {
    /// The mutations that a selection from its result can run.
    fn inner_mutations<'s>(&self, schema: &'s Schema) -> Vec<&'s str> {
        let on = self.declared.type_name();
        let may_hold =
            self.kind == "mutation" || schema.roots.get("mutation").is_some_and(|root| root == on);
        let inner =
            schema.composite(on).filter(|_| may_hold && selection::holds_mutations(schema, on));
        inner.into_iter().flat_map(|it| it.fields.keys()).map(String::as_str).collect()
    }
}

pub(super) fn translate(
    schema: &Schema,
    files: Option<Vec<(PathBuf, Vec<u8>)>>,
    record: &ConnectorRecord,
    settings: &GraphQlSettings,
    limits: &Limits,
) -> Result<Discovery> {
    let (mut discovery, shape) = (Discovery::default(), Shape::whole(schema));
    let saved = files.map(|files| saved::read(&files, schema, &shape, &mut discovery.skipped));
    let mut operations = Vec::new();
    for it in saved.iter().flatten() {
        let source = format!("{} {}", it.kind, it.name);
        operations.push(Operation {
            kind: it.kind,
            name: &it.name,
            source,
            declared: &it.declared,
            saved: Some(it),
        });
    }
    for (kind, root) in schema.roots.iter().filter(|_| saved.is_none()) {
        for (name, declared) in schema.types.get(root).into_iter().flat_map(|it| &it.fields) {
            let source = format!("{root}.{name}");
            match kind.as_str() {
                "query" | "mutation" => {
                    operations.push(Operation { kind, name, source, declared, saved: None })
                }
                _ => discovery.skipped.push(Skipped::new(source, NO_SUBSCRIPTIONS)),
            }
        }
    }
    let room = Room::new(limits);
    for (operation, id) in api::select(
        operations,
        |it| (naming::dotted(it.name), it.source.clone()),
        |_| true,
        record,
        limits,
    )? {
        let outcome = id.and_then(|id| propose(&operation, id, (schema, &shape), record, settings));
        room.keep(&outcome)?;
        match outcome {
            Ok(proposal) => discovery.proposals.push(proposal),
            Err(error) => discovery.skipped.push(Skipped::new(operation.source, error)),
        }
    }
    Ok(discovery)
}

fn propose(
    operation: &Operation<'_>,
    id: CapabilityId,
    (schema, shape): (&Schema, &Shape),
    record: &ConnectorRecord,
    settings: &GraphQlSettings,
) -> Result<ContractProposal> {
    let Operation { kind, name, source, declared, saved } = operation;
    if declared.arguments.values().chain([*declared]).any(|field| field.type_name() == UNKNOWN_TYPE)
    {
        let why = "the server limits how deep a query may go, and so did not tell one of its types";
        return Err(Error::invalid(format!("{why}; add the API from its schema file instead")));
    }

    let mut contract = CapabilityContract::new(record, id, OperationClass::Write);
    let evidence = classify_operation(operation, schema, &mut contract);
    contract.description =
        if declared.description.is_empty() { source } else { &declared.description }.clone();
    contract.source.name.clone_from(source);
    contract.input_schema = types::input_schema(schema, &declared.arguments)?;
    let mut binding = Binding {
        operation: saved.map_or(*kind, |it| &it.document).into(),
        field: saved.is_none().then(|| (*name).into()),
        variables: declared
            .arguments
            .iter()
            .map(|(name, it)| (name.clone(), it.written_type.clone()))
            .collect(),
        ..Binding::default()
    };
    let on = declared.type_name();
    if let Some(default) = selection::default_for(schema, on) {
        let default = if operation.inner_mutations(schema).is_empty() {
            default
        } else {
            "__typename".into()
        };
        let mut argument = "selection".to_owned();
        while declared.arguments.contains_key(&argument) {
            argument.push('_');
        }
        let fields: Vec<_> = shape.field_names(on).into_iter().take(MAX_LISTED_FIELDS).collect();
        let description = format!(
            "The fields of {on} to return, in GraphQL: `a b {{ c }}`. Leave it out for the usual ones. It has: {}",
            ["__typename"].into_iter().chain(fields).collect::<Vec<_>>().join(" ")
        );
        contract.input_schema["properties"][&argument] =
            json!({ "type": "string", "description": description });
        binding.hints =
            Some(Selecting { argument, default, on: on.into(), shape: shape.around(schema, on) });
    } else if saved.is_none()
        && !schema.types.contains_key(on)
        && !["Boolean", "Float", "ID", "Int", "String"].contains(&on)
    {
        return Err(Error::invalid(format!(
            "the schema has no type {on}; perhaps it is cut short"
        )));
    }
    if declared.is_deprecated {
        contract.policy_tags.insert("deprecated_by_provider".parse()?);
    }
    contract.declared_as(&json!([
        contract.description,
        contract.input_schema,
        binding,
        contract.policy_tags
    ]))?;
    let endpoint = settings.endpoint().unwrap_or_default().split('#').next().unwrap_or_default();
    let (path, query) = endpoint.split_at(endpoint.find('?').unwrap_or(endpoint.len()));
    binding.url_tail = format!("{}{query}", if path.ends_with('/') { "/" } else { "" });
    contract.binding = json!(binding);
    api::use_endpoint(&mut contract, record, settings.timeout_ms);
    // A query in the address may choose an account.
    if !query.is_empty() {
        contract.privacy.default_scope = gcs_contract::PrivacyScope::UserPrivate;
    }
    Ok(ContractProposal::new(contract, evidence))
}

/// A saved operation is as dangerous as its own name, or the worst field that it calls.
fn classify_operation(
    operation: &Operation<'_>,
    schema: &Schema,
    contract: &mut CapabilityContract,
) -> Vec<String> {
    let leads_to_mutations =
        schema.roots.get("mutation").is_some_and(|root| root == operation.declared.type_name());
    let class = if operation.kind == "query" && !leads_to_mutations {
        OperationClass::Read
    } else {
        OperationClass::Write
    };
    let names = operation
        .saved
        .iter()
        .flat_map(|it| &it.calls)
        .map(String::as_str)
        .chain(operation.inner_mutations(schema))
        .chain([operation.name]);
    let readings = names.map(|name| {
        let signals = Signals {
            declared: Some((class, format!("it is a {}", operation.kind))),
            name,
            subject: operation.declared.type_name().trim_end_matches("Payload"),
            description: &operation.declared.description,
            ..Signals::default()
        };
        let mut reading = contract.clone();
        (classify(signals, &mut reading), reading)
    });
    let worst = readings.max_by_key(|(_, it)| (it.operation.class, it.operation.side_effect_class));
    let Some((evidence, reading)) = worst else { return Vec::new() };
    *contract = reading;
    evidence
}
