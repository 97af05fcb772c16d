//! From a server's lists to proposed contracts.

use std::collections::HashSet;

use gcs_contract::{
    CapabilityContract, CapabilityId, ConnectorRecord, Digest, Error, OperationClass, Result,
    SideEffectClass, SourceKind,
};
use gcs_intermediary::{ContractProposal, Discovery, Limits, Skipped};
use serde_json::{Map, Value, json};

use super::listing::Listing;
use super::settings::McpSettings;
use super::task_support;
use crate::shared::classify::{Signals, classify, is_named_for_adding, takes_only_numbers};
use crate::shared::room::Room;
use crate::shared::{naming, schema};

pub(super) fn translate(
    mut listing: Listing,
    record: &ConnectorRecord,
    settings: &McpSettings,
    limits: &Limits,
) -> Result<Discovery> {
    // A page that a server sent twice lists nothing new.
    let mut seen = HashSet::new();
    listing.retain(|(kind, item)| seen.insert((*kind, Digest::sha256_of(item).ok())));
    let names: Vec<_> = listing
        .iter()
        .map(|(kind, item)| (dotted_name(*kind, item), source_name(*kind, item).to_owned()))
        .collect();
    let ids = naming::assign_ids(&record.provider.provider_id, &names);
    let mut discovery = Discovery::default();
    let room = Room::new(limits);
    for (((kind, item), id), (_, source)) in listing.iter().zip(ids).zip(names) {
        let is_off = *kind == SourceKind::Operation && settings.disables(&source);
        if is_off || id.as_ref().is_ok_and(|id| !record.includes(id)) {
            continue;
        }
        let outcome = id.and_then(|id| propose(*kind, item, id, record, settings, &room));
        room.keep(&outcome)?;
        match outcome {
            Ok(proposal) => discovery.proposals.push(proposal),
            Err(error) => discovery.skipped.push(Skipped::new(source, error)),
        }
    }
    Ok(discovery)
}

fn source_name(kind: SourceKind, item: &Value) -> &str {
    let field = match kind {
        SourceKind::Resource => "uri",
        SourceKind::ResourceTemplate => "uriTemplate",
        _ => "name",
    };
    item[field].as_str().unwrap_or_default()
}

fn dotted_name(kind: SourceKind, item: &Value) -> String {
    let name = item["name"].as_str().unwrap_or_default();
    let flat = |text: &str| naming::dotted(&text.replace(['.', '/'], " "));
    let label = || {
        [flat(name), flat(source_name(kind, item))]
            .into_iter()
            .find(|it| !it.is_empty())
            .unwrap_or("unnamed".into())
    };
    match kind {
        SourceKind::Resource => format!("resource.{}", label()),
        SourceKind::ResourceTemplate => format!("template.{}", label()),
        SourceKind::Prompt => format!("prompt.{}", label()),
        // No tool that is named `instructions` has to give up its id.
        SourceKind::Instructions => "server.instructions".into(),
        _ => naming::dotted(name),
    }
}

fn propose(
    kind: SourceKind,
    item: &Value,
    id: CapabilityId,
    record: &ConnectorRecord,
    settings: &McpSettings,
    room: &Room,
) -> Result<ContractProposal> {
    let name = source_name(kind, item);
    if name.is_empty() {
        return Err(Error::invalid("it has no name"));
    }
    let mut contract = CapabilityContract::new(record, id, OperationClass::Read);
    (contract.source.name, contract.source.kind) = (name.to_owned(), kind);
    let texts =
        [&item["description"], &item["title"], &item["annotations"]["title"], &item["name"]];
    let description =
        texts.into_iter().filter_map(Value::as_str).map(str::trim).find(|text| !text.is_empty());
    contract.description = description.unwrap_or(name).to_owned();
    let mut binding = Map::new();
    let mut evidence = match kind {
        SourceKind::Operation => as_tool(item, &mut contract, room)?,
        SourceKind::Instructions => vec!["the server wants every model to read this text".into()],
        _ => {
            if kind == SourceKind::Prompt {
                contract.input_schema = prompt_arguments(item);
            } else if kind == SourceKind::ResourceTemplate {
                let uri = json!({ "type": "string", "description": format!("A URI of the form {name}"), "pattern": template_pattern(name) });
                contract.input_schema = json!({ "type": "object", "properties": { "uri": uri }, "required": ["uri"], "additionalProperties": false });
            }
            binding.insert(
                "hints".into(),
                json!({ "media_type": item["mimeType"].as_str(), "title": item["name"].as_str() }),
            );
            vec![format!("the server offers it as a {}", kind.as_str().replace('_', " "))]
        }
    };
    let hints = ["readOnlyHint", "destructiveHint"].map(|hint| item["annotations"][hint].as_bool());
    contract.manifest_hash = Digest::sha256_of(&(
        &contract.source,
        &contract.description,
        &contract.input_schema,
        &contract.output_schema,
        hints,
        &binding,
    ))?;

    contract.provider_signature =
        crate::shared::settings::signature(&item["_meta"]["gcs/signature"]);

    let authority = &record.authority;
    // A server is added for a model to use, so even one with no network is not `local_only`.
    contract.privacy.default_scope = gcs_contract::PrivacyScope::UserPrivate;
    authority
        .programs
        .iter()
        .for_each(|(name, program)| contract.use_program(name.clone(), program));
    if let (Some(url), Some(endpoint)) = (&settings.url, authority.destinations.first()) {
        contract.use_destination(endpoint.clone());
        authority
            .credentials
            .keys()
            .for_each(|name| contract.use_credential(name.clone(), endpoint.clone()));
        // A query or header can choose another account, so an approval covers them too.
        if url.contains('?') || !settings.headers.is_empty() {
            binding.insert("endpoint".into(), json!(Digest::sha256_of(&(url, &settings.headers))?));
        } else if authority.credentials.is_empty() {
            contract.mark_anonymous();
        }
    }
    if kind == SourceKind::Operation && is_destructive_by_default(item, &contract) {
        contract.operation.side_effect_class = SideEffectClass::Destructive;
        evidence.push("the server does not say that it only adds".into());

        let hints = json!({ "edition": 2, "revised": ["/operation/side_effect_class"] });
        binding.insert("hints".into(), hints);
    }
    contract.binding = binding.into();
    if let Some(timeout_ms) = settings.timeout_ms {
        contract.execution.timeout_ms = timeout_ms;
    }
    let mut proposal = ContractProposal::new(contract, evidence);
    proposal.tool_name = item["name"].as_str().filter(|_| settings.keep_names).map(Into::into);
    Ok(proposal)
}

fn as_tool(tool: &Value, contract: &mut CapabilityContract, room: &Room) -> Result<Vec<String>> {
    if task_support::is_required(tool) {
        return Err(Error::invalid("it runs only as a task, and tasks are not supported"));
    }
    let audience = tool["_meta"]["ui"]["visibility"].as_array();
    if audience.is_some_and(|audience| !audience.iter().any(|who| who == "model")) {
        return Err(Error::invalid(
            "it is for the server's own user interface, and not for a model",
        ));
    }

    contract.input_schema = schema::standalone_input(&tool["inputSchema"], room)?;
    contract.output_schema = tool["outputSchema"]
        .is_object()
        .then(|| schema::standalone_output(&tool["outputSchema"], room))
        .flatten();
    let hint = |name: &str| tool["annotations"][name].as_bool();
    let destructive = hint("destructiveHint") == Some(true) && hint("readOnlyHint") != Some(true);
    let declared = match hint("readOnlyHint") {
        Some(true) => Some((OperationClass::Read, "the server says that it only reads".into())),
        Some(false) => {
            Some((OperationClass::Write, "the server says that it changes something".into()))
        }
        None => destructive
            .then(|| (OperationClass::Write, "the server says that it is destructive".into())),
    };
    let arguments = tool["inputSchema"]["properties"].as_object().into_iter().flat_map(Map::keys);
    let signals = Signals {
        declared,
        name: tool["name"].as_str().unwrap_or_default(),
        subject: "",
        description: tool["description"].as_str().unwrap_or_default(),
        arguments: arguments.map(String::as_str).collect(),
        takes_only_numbers: takes_only_numbers(&tool["inputSchema"]),
    };
    let evidence = classify(signals, contract);
    let effect = &mut contract.operation.side_effect_class;
    if destructive && *effect == SideEffectClass::StateChange {
        *effect = SideEffectClass::Destructive;
    }
    Ok(evidence)
}

/// In MCP a change is destructive unless its server says otherwise. A tool without annotations has said
/// nothing at all, and one that is named for adding has said it in its name.
fn is_destructive_by_default(tool: &Value, contract: &CapabilityContract) -> bool {
    let hints = &tool["annotations"];
    hints["readOnlyHint"] == false
        && hints["destructiveHint"].is_null()
        && contract.operation.side_effect_class == SideEffectClass::StateChange
        && !is_named_for_adding(&contract.source.name)
}

fn prompt_arguments(prompt: &Value) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for argument in prompt["arguments"].as_array().into_iter().flatten() {
        let Some(name) = argument["name"].as_str() else { continue };
        let description = argument["description"].as_str().unwrap_or_default();
        properties.insert(name.into(), json!({ "type": "string", "description": description }));
        required.extend((argument["required"] == true).then_some(name));
    }
    required.sort_unstable();
    required.dedup();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

/// A regular expression for the URIs that an RFC 6570 template can give.
fn template_pattern(template: &str) -> String {
    let literal = |text: &str| -> String {
        text.chars()
            .flat_map(|it| r"\.+*?()|[]{}^$".contains(it).then_some('\\').into_iter().chain([it]))
            .collect()
    };
    let (mut pattern, mut rest) = (String::from("^"), template);
    while let Some((before, (expression, after))) =
        rest.split_once('{').and_then(|(before, open)| Some((before, open.split_once('}')?)))
    {
        pattern += &literal(before);
        pattern += match expression.chars().next() {
            Some('?') => r"(?:\?[^#]*)?",
            Some('&') => "(?:&[^#]*)?",
            Some('#') => "(?:#.*)?",
            Some('/') => "(?:/[^?#]*)?",
            Some('.' | ';') => "(?:[.;][^/?#]*)?",
            _ if expression.starts_with('+') || expression.ends_with('*') => ".*",
            _ => "[^/?#]+",
        };
        rest = after;
    }
    pattern + &literal(rest) + "$"
}
