//! From a document's operations to proposed contracts.

use std::collections::HashMap;

use gcs_contract::{
    CapabilityContract, CapabilityId, ConnectorRecord, Digest, NetworkAccess, OperationClass,
    OutputSchema, Result,
};
use gcs_intermediary::{ContractProposal, Discovery, HttpResponse, Limits, Skipped};
use serde_json::{Value, json};

use super::arguments::Arguments;
use super::binding::{Binding, Encoding, Hints};
use super::operation::{self, Operation};
use super::security::Security;
use super::settings::OpenApiSettings;
use super::{body, merge_patch, parameters, servers, swagger};
use crate::shared::api::response::is_json;
use crate::shared::room::Room;
use crate::shared::schema::{Converter, Direction, Document, References};
use crate::shared::text::essence;
use crate::shared::{api, classify};

const MAX_RESPONSE_HEADERS: usize = 32;

struct Translator<'a> {
    document: &'a Document,
    record: &'a ConnectorRecord,
    settings: &'a OpenApiSettings,
    security: Security<'a>,
    credential_keys: Vec<parameters::Key>,
    /// Whether the API changes things mostly by `GET`, so that the method says nothing.
    is_all_get: bool,
    inputs: Converter<'a>,
    outputs: Converter<'a>,
    /// By their roots, since many operations return the same.
    output_schemas: HashMap<(String, References), Option<OutputSchema>>,
}

pub(super) fn translate(
    document: &Document,
    record: &ConnectorRecord,
    settings: &OpenApiSettings,
    limits: &Limits,
) -> Result<Discovery> {
    let mut discovery = Discovery::default();
    let operations = operation::all(document, &mut discovery.skipped);
    let selected = api::select(
        operations.iter().collect(),
        |it| (it.dotted_name(), it.source()),
        |it| settings.admits(&it.method, it.path, &it.declared["tags"]),
        record,
        limits,
    )?;
    let (safe, others): (Vec<_>, Vec<_>) =
        operations.iter().partition(|it| classify::by_method(&it.method).0 == OperationClass::Read);
    let changing =
        safe.iter().filter(|it| classify::says_it_changes(it.name_with_verb(), &it.prose()));
    let security = Security::new(document, settings);
    let room = Room::new(limits);
    let mut translator = Translator {
        document,
        record,
        settings,
        credential_keys: security.parameters(),
        security,
        // One misread name among many does not condemn a document that only reads.
        is_all_get: changing.count() > others.len().max(safe.len() / 10),
        inputs: Converter::new(document, Direction::Input, &room),
        outputs: Converter::new(document, Direction::Output, &room),
        output_schemas: HashMap::new(),
    };
    for (operation, id) in selected {
        let outcome = id.and_then(|id| translator.propose(operation, id));
        room.keep(&outcome)?;
        match outcome {
            Ok(proposal) => discovery.proposals.push(proposal),
            Err(error) => discovery.skipped.push(Skipped::new(operation.source(), error)),
        }
    }
    Ok(discovery)
}

impl<'a> Translator<'a> {
    fn propose(&mut self, operation: &Operation<'a>, id: CapabilityId) -> Result<ContractProposal> {
        let (document, root) = (self.document, self.document.root());
        let mut contract = CapabilityContract::new(self.record, id, OperationClass::Write);
        let prose = operation.prose();
        let mut evidence = self.classify(operation, &prose, &mut contract);
        contract.description = if prose.is_empty() { operation.source() } else { prose };
        contract.source.name = operation.source();

        let upgraded = swagger::is_swagger(root)
            .then(|| swagger::upgrade(document, operation.item, operation.declared))
            .transpose()?;
        let (item, declared) =
            upgraded.as_ref().map_or((operation.item, operation.declared), |it| (&Value::Null, it));
        let successes = successes(document, declared);
        let mut arguments = Arguments::new(&mut self.inputs);
        let (path, in_query) = parameters::plain_path(document, [item, declared], operation.path);
        let mut binding = Binding {
            method: operation.method.clone(),
            path: path.clone(),
            parameters: parameters::bind(
                document,
                [item, declared],
                (&path, &in_query),
                &self.credential_keys,
                &mut arguments,
            )?,
            body: body::bind(document, declared, &mut arguments)?,
            hints: Hints {
                accept: accept_header(&successes),
                merge_patch_type: None,
                response_headers: Vec::new(),
                greedy: Vec::new(),
            },
        };
        contract.binding = json!(binding);
        contract.input_schema = arguments.into_schema()?;
        contract.output_schema = self.output_schema(&successes);
        if operation.declared["deprecated"] == true {
            contract.policy_tags.insert("deprecated_by_provider".parse()?);
        }
        // This covers what the provider declared, and nothing that an administrator configured.
        contract.manifest_hash = Digest::sha256_of(&(
            &contract.description,
            &contract.binding,
            &contract.input_schema,
            &contract.output_schema,
            &contract.policy_tags,
            servers::listed(&[declared, item, root]).collect::<std::collections::BTreeSet<_>>(),
            self.security.requirements(operation.declared),
        ))?;
        binding.hints.response_headers = response_headers(document, operation.declared);
        binding.hints.greedy =
            parameters::greedy(document, [operation.item, operation.declared], operation.path);
        let versioned = accept_with_parameters(document, declared, binding.hints.accept.as_deref());
        if !binding.hints.response_headers.is_empty()
            || !binding.hints.greedy.is_empty()
            || versioned.is_some()
        {
            binding.hints.accept = versioned.or(binding.hints.accept.take());
            contract.binding = json!(binding);
        }
        if let Some(body) = binding.body.as_ref().filter(|body| body.encoding == Encoding::Json)
            && let Some(media_type) =
                merge_patch::media_type_in(document.follow(&declared["requestBody"])?)
        {
            merge_patch::allow_removal(&mut contract, body);
            binding.hints.merge_patch_type =
                Some(media_type).filter(|own| *own != body.content_type);
            contract.binding = json!(binding);
        }
        contract.provider_signature =
            crate::shared::settings::signature(&operation.declared["x-gcs-signature"]);

        contract.use_network(NetworkAccess::Declared);
        contract.execution.timeout_ms =
            self.settings.timeout_ms.unwrap_or(contract.execution.timeout_ms);
        let [server, main] = [&[declared, item, root][..], &[root]]
            .map(|owners| servers::choose(owners, self.settings));
        let needs = self.security.apply(
            operation.declared,
            server.as_ref(),
            main.as_ref(),
            &mut contract,
        )?;
        if let Some(server) = server {
            contract.use_destination(server);
            if needs.is_none() && contract.execution.credential_uses.is_empty() {
                contract.mark_anonymous();
            }
        }
        evidence.extend(needs);
        Ok(ContractProposal::new(contract, evidence))
    }

    fn classify(
        &self,
        operation: &Operation<'_>,
        prose: &str,
        contract: &mut CapabilityContract,
    ) -> Vec<String> {
        let is_silent = self.is_all_get && operation.method == "GET";
        let fixed: Vec<_> =
            operation.path.split('/').filter(|segment| !segment.contains('{')).collect();
        let signals = classify::Signals {
            declared: (!is_silent).then(|| classify::by_method(&operation.method)),
            name: operation.name_with_verb(),
            subject: &fixed[fixed.len().saturating_sub(2)..].join(" "),
            description: prose,
            ..classify::Signals::default()
        };
        let mut evidence = classify::classify(signals, contract);
        evidence.extend(is_silent.then(|| "this API also changes things by GET".to_owned()));
        evidence
    }

    /// One schema for all JSON successes, if the operation declares one for each.
    fn output_schema(&mut self, successes: &[(String, &Value)]) -> Option<OutputSchema> {
        let mut schemas = successes
            .iter()
            .filter(|(media_type, _)| is_json(media_type))
            .map(|(_, schema)| *schema);
        let first = schemas.next().filter(|schema| schema.is_object())?;
        if schemas.any(|other| other != first) {
            return None;
        }
        let mut references = References::new();
        let schema = self.outputs.convert(first, &mut references);
        let closed = self.output_schemas.entry((schema.to_string(), references.clone()));
        closed
            .or_insert_with(|| {
                OutputSchema::new(&self.outputs.close(schema, references).ok()?).ok()
            })
            .clone()
    }
}

/// The media types of an operation's successful responses, each with its schema.
fn successes<'d>(document: &'d Document, operation: &'d Value) -> Vec<(String, &'d Value)> {
    let responses = operation["responses"].as_object().into_iter().flatten();
    let successes = responses.filter(|(status, _)| status.starts_with('2'));
    let contents = successes
        .filter_map(|(_, response)| document.follow(response).ok()?["content"].as_object());
    let mut found: Vec<_> = contents
        .flatten()
        .map(|(media_type, media)| {
            (essence(media_type), &document.follow(media).unwrap_or(media)["schema"])
        })
        .collect();
    found.sort_by(|a, b| a.0.cmp(&b.0));
    found
}

/// The names of the headers that an operation's successful responses are said to have.
fn response_headers(document: &Document, operation: &Value) -> Vec<String> {
    let responses = operation["responses"].as_object().into_iter().flatten();
    let successes = responses.filter(|(status, _)| status.starts_with('2') || *status == "default");
    let declared = successes
        .filter_map(|(_, response)| document.follow(response).ok()?["headers"].as_object());

    let names = declared.flatten().map(|(name, _)| name.to_ascii_lowercase());
    let names: std::collections::BTreeSet<_> =
        names.filter(|name| !HttpResponse::is_always_kept(name)).collect();
    names.into_iter().take(MAX_RESPONSE_HEADERS).collect()
}

/// Asks for JSON where the operation offers it, and still takes anything else.
fn accept_header(successes: &[(String, &Value)]) -> Option<String> {
    let offered = || successes.iter().map(|(media_type, _)| media_type.as_str());
    let json = offered()
        .find(|it| *it == "application/json")
        .or_else(|| offered().find(|it| is_json(it) && !it.contains('*')))?;
    Some(format!("{json}, */*;q=0.5"))
}

/// `accept` with the parameters that the operation's media type has, such as a `version`. A server that
/// is asked without them may refuse, or answer in another version.
fn accept_with_parameters(
    document: &Document,
    operation: &Value,
    accept: Option<&str>,
) -> Option<String> {
    let (wanted, others) = accept?.split_once(',')?;
    let responses = operation["responses"].as_object()?.iter();
    let successes = responses.filter(|(status, _)| status.starts_with('2'));
    let contents = successes
        .filter_map(|(_, response)| document.follow(response).ok()?["content"].as_object());
    let offered: Vec<_> = contents
        .flat_map(|content| content.keys())
        .filter(|name| essence(name) == wanted)
        .collect();

    let says_more = |name: &&String| {
        let mut parameters =
            name.split(';').skip(1).map(|parameter| parameter.trim().to_ascii_lowercase());
        parameters.any(|parameter| parameter.contains('=') && !parameter.starts_with("charset="))
    };
    let latest = offered.iter().max().filter(|_| offered.iter().all(says_more))?;
    (!latest.contains(char::is_control)).then(|| format!("{latest},{others}"))
}
