//! From a document's operations to proposed contracts.

use gcs_contract::{
    CapabilityContract, CapabilityId, ConnectorRecord, Destination, Error, NetworkAccess,
    PrivacyScope, Reach, Result,
};
use gcs_intermediary::{Discovery, Limits, Proposal, Skipped};
use serde_json::Value;

use super::arguments::Arguments;
use super::binding::{Binding, Hints};
use super::response::{essence, is_json};
use super::settings::OpenApiSettings;
use super::{body, parameters, servers};
use crate::schema::Document;
use crate::schema::{Converter, Direction, References};
use crate::settings::CREDENTIAL;
use crate::{classify, naming};

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "query"];

struct Operation<'a> {
    method: String,
    path: &'a str,
    item: &'a Value,
    declared: &'a Value,
}

struct Translator<'a> {
    document: &'a Document,
    record: &'a ConnectorRecord,
    settings: &'a OpenApiSettings,
    credential_keys: Vec<parameters::Key>,
    inputs: Converter<'a>,
    outputs: Converter<'a>,
}

pub(super) fn translate(
    document: &Document,
    record: &ConnectorRecord,
    settings: &OpenApiSettings,
    limits: &Limits,
) -> Result<Discovery> {
    let mut discovery = Discovery::default();
    let operations = operations_of(document, &mut discovery.skipped);
    let names: Vec<_> =
        operations.iter().map(|operation| (operation.dotted_name(), operation.source())).collect();
    let mut selected: Vec<_> =
        operations.iter().zip(naming::assign_ids(&record.provider.provider_id, &names)).collect();
    selected.retain(|(_, id)| id.as_ref().map_or(true, |id| record.includes(id)));
    if selected.len() > limits.max_operations {
        let what = format!("the description has {} operations", selected.len());
        return Err(Error::limit(&what, "max_operations", limits.max_operations));
    }
    let placement = settings.credential.as_ref().map(|credential| &credential.placement);
    let mut translator = Translator {
        document,
        record,
        settings,
        credential_keys: parameters::credential_keys(document, placement),
        inputs: Converter::new(document, Direction::Input),
        outputs: Converter::new(document, Direction::Output),
    };
    for (operation, id) in selected {
        match id.and_then(|id| translator.propose(operation, id)) {
            Ok(proposal) => discovery.proposals.push(proposal),
            Err(error) => discovery.skipped.push(Skipped::new(operation.source(), error)),
        }
    }
    Ok(discovery)
}

fn operations_of<'a>(document: &'a Document, skipped: &mut Vec<Skipped>) -> Vec<Operation<'a>> {
    let mut operations = Vec::new();
    let paths = document.root()["paths"].as_object().into_iter().flatten();
    for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-")) {
        let item = match document.follow(item) {
            Ok(item) => item,
            Err(error) => {
                skipped.push(Skipped::new(path, error));
                continue;
            }
        };
        for (method, declared) in item.as_object().into_iter().flatten() {
            let operation = Operation { method: method.to_ascii_uppercase(), path, item, declared };
            match document.follow(declared) {
                _ if method == "trace" => {
                    skipped.push(Skipped::new(operation.source(), "TRACE would echo credentials"))
                }
                _ if !METHODS.contains(&method.as_str()) => {}
                Ok(declared) if declared.is_object() => {
                    operations.push(Operation { declared, ..operation })
                }
                Ok(_) => skipped.push(Skipped::new(operation.source(), "it is not an object")),
                Err(error) => skipped.push(Skipped::new(operation.source(), error)),
            }
        }
    }
    operations
}

impl Operation<'_> {
    fn source(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    fn text(&self, field: &str) -> &str {
        self.declared[field].as_str().or(self.item[field].as_str()).unwrap_or_default().trim()
    }

    /// Its `operationId`; or, for `GET /items/{id}` without one, `get_items_by_id`.
    fn dotted_name(&self) -> String {
        let named = naming::dotted(self.text("operationId"));
        if !named.is_empty() {
            return named;
        }
        naming::dotted(&format!(
            "{} {}",
            self.method,
            self.path.replace('{', " by ").replace(['/', '.'], " ")
        ))
    }

    /// The name that may hold a verb: its `operationId`, or else its path's last fixed segment.
    fn telling_name(&self) -> &str {
        let in_path =
            || self.path.rsplit('/').find(|segment| !segment.is_empty() && !segment.contains('{'));
        Some(self.text("operationId"))
            .filter(|name| !name.is_empty())
            .or_else(in_path)
            .unwrap_or_default()
    }

    fn description(&self) -> String {
        match (self.text("summary"), self.text("description")) {
            ("", "") => self.source(),
            (summary, details) if details.starts_with(summary) => details.to_owned(),
            (summary, details) => format!("{summary}\n\n{details}").trim_end().to_owned(),
        }
    }

    /// The media types of its successful responses, each with its schema.
    fn successes<'d>(&'d self, document: &'d Document) -> Vec<(String, &'d Value)> {
        let responses = self.declared["responses"].as_object().into_iter().flatten();
        let successes = responses.filter(|(status, _)| status.starts_with('2'));
        let contents = successes
            .filter_map(|(_, response)| document.follow(response).ok()?["content"].as_object());
        let mut found: Vec<_> = contents
            .flatten()
            .map(|(media_type, media)| (essence(media_type), &media["schema"]))
            .collect();
        found.sort_by(|a, b| a.0.cmp(&b.0));
        found
    }
}

impl Translator<'_> {
    fn propose(&mut self, operation: &Operation<'_>, id: CapabilityId) -> Result<Proposal> {
        let description = operation.description();
        let summary = if description == operation.source() { "" } else { &description };
        let mut contract =
            CapabilityContract::new(self.record, id, gcs_contract::OperationClass::Write);
        let signals = classify::Signals {
            declared: Some(classify::by_method(&operation.method)),
            name: operation.telling_name(),
            description: summary,
            arguments: Vec::new(),
        };
        let evidence = classify::classify(signals, &mut contract);
        contract.description = description;
        contract.source.name = operation.source();

        let successes = operation.successes(self.document);
        let mut arguments = Arguments::new(&mut self.inputs);
        // Some documents add a fragment to a path only to list it twice.
        let path = operation.path.split('#').next().unwrap_or_default();
        let owners = [operation.item, operation.declared];
        let binding = Binding {
            method: operation.method.clone(),
            path: path.to_owned(),
            parameters: parameters::bind(
                self.document,
                owners,
                path,
                &self.credential_keys,
                &mut arguments,
            )?,
            body: body::bind(self.document, operation.declared, &mut arguments)?,
            hints: Hints { accept: accept_header(&successes) },
        };
        contract.input_schema = arguments.into_schema()?;
        contract.binding =
            serde_json::to_value(binding).map_err(|error| Error::invalid(error.to_string()))?;
        contract.output_schema = self.output_schema(&successes);
        if operation.declared["deprecated"] == true {
            contract.policy_tags.insert("deprecated_by_provider".parse()?);
        }
        contract.manifest_hash = self.manifest_hash(operation, &contract)?;
        contract.provider_signature =
            crate::settings::signature(&operation.declared["x-gcs-signature"]);
        self.set_execution(operation, &mut contract)?;
        Ok(Proposal::new(contract, evidence))
    }

    /// Covers what the provider declared, and nothing that an administrator configured.
    fn manifest_hash(
        &self,
        operation: &Operation<'_>,
        contract: &CapabilityContract,
    ) -> Result<gcs_contract::Digest> {
        let owners = [operation.declared, operation.item, self.document.root()];
        let inherited = |field: &str| {
            owners.iter().find_map(|owner| owner.get(field).filter(|it| !it.is_null()))
        };
        gcs_contract::Digest::sha256_of(&(
            &contract.description,
            &contract.binding,
            &contract.input_schema,
            &contract.output_schema,
            &contract.policy_tags,
            inherited("servers"),
            inherited("security"),
        ))
    }

    fn set_execution(
        &self,
        operation: &Operation<'_>,
        contract: &mut CapabilityContract,
    ) -> Result<()> {
        contract.use_network(NetworkAccess::Declared);
        if let Some(timeout_ms) = self.settings.timeout_ms {
            contract.execution.timeout_ms = timeout_ms;
        }
        let root = self.document.root();
        let Some(server) =
            servers::choose(&[operation.declared, operation.item, root], self.settings)
        else {
            return Ok(());
        };
        contract.use_destination(server.clone());
        if self.sends_credential(operation, &server) {
            contract.use_credential(CREDENTIAL.parse()?, server);
        } else if server.reach() == Reach::Public {
            contract.privacy.default_scope = PrivacyScope::Public;
        }
        Ok(())
    }

    /// An operation cannot draw the credential to a server of its own, and can say that it needs none.
    fn sends_credential(&self, operation: &Operation<'_>, server: &Destination) -> bool {
        let Some(credential) = &self.settings.credential else { return false };
        let main = || servers::choose(&[self.document.root()], self.settings);
        let anonymous = operation.declared["security"].as_array().is_some_and(Vec::is_empty);
        !anonymous
            && credential
                .audience
                .clone()
                .or_else(main)
                .is_none_or(|audience| audience.covers(server))
    }

    /// One schema for all JSON successes, if the operation declares one for each.
    fn output_schema(&mut self, successes: &[(String, &Value)]) -> Option<Value> {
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
        self.outputs.close(schema, references).ok()
    }
}

/// Asks for JSON where the operation offers it, and still takes anything else.
fn accept_header(successes: &[(String, &Value)]) -> Option<String> {
    let offered = || successes.iter().map(|(media_type, _)| media_type.as_str());
    let json = offered()
        .find(|it| *it == "application/json")
        .or_else(|| offered().find(|it| is_json(it) && !it.contains('*')))?;
    Some(format!("{json}, */*;q=0.5"))
}
