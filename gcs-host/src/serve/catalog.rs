//! A caller's capabilities as MCP lists them.

use std::collections::HashMap;

use gcs_contract::{
    Digest, NetworkAccess, OperationClass, Result, SchemaValidator, SideEffectClass, SourceKind,
};
use gcs_intermediary::{Tool, blocking};
use rmcp::model::{ListToolsResult, ToolAnnotations};
use serde_json::{Value, json};

use super::ToolMode;

/// Beyond this many tools, a list costs a model more than it helps.
const MAX_LISTED: usize = 100;
const MAX_DESCRIPTION_CHARS: usize = 8192;
const LISTING_THREADS: usize = 4;

pub(super) struct Catalog(pub(super) Vec<Tool>, pub(super) ToolMode);

impl Catalog {
    fn of(&self, kind: SourceKind) -> impl Iterator<Item = &Tool> {
        self.0.iter().filter(move |tool| tool.contract().source.kind == kind)
    }

    pub(super) fn is_searched(&self) -> bool {
        self.1 == ToolMode::Search
            || (self.1 == ToolMode::Auto && self.of(SourceKind::Operation).count() > MAX_LISTED)
    }

    /// A large catalog's schemas take long to write out, so that is shared among threads.
    pub(super) async fn tools(&self) -> Result<ListToolsResult> {
        let tools: Vec<_> = self.of(SourceKind::Operation).cloned().collect();
        let shares = tools.chunks(tools.len().div_ceil(LISTING_THREADS).max(MAX_LISTED));
        let describing = shares
            .map(<[Tool]>::to_vec)
            .map(|share| blocking(move || Ok(share.iter().map(describe_tool).collect::<Vec<_>>())));
        let described = futures::future::try_join_all(describing).await?;
        Ok(ListToolsResult::with_all_items(described.into_iter().flatten().collect()))
    }

    pub(super) fn prompts(&self) -> Value {
        let describe = |tool: &Tool| {
            let schema = &tool.contract().input_schema;
            let arguments = schema["properties"].as_object().into_iter().flatten().map(|(name, argument)| {
                let required = schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
                json!({ "name": name, "description": argument["description"], "required": required })
            });
            json!({ "name": tool.name(), "description": tool.contract().description, "arguments": arguments.collect::<Vec<_>>() })
        };
        json!({ "prompts": self.of(SourceKind::Prompt).map(describe).collect::<Vec<_>>() })
    }

    /// A URI that several connectors offer is listed with the connector in front.
    pub(super) fn resources(&self, kind: SourceKind, list: &str, field: &str) -> Value {
        let mut claims = HashMap::<&str, usize>::new();
        self.of(kind)
            .for_each(|tool| *claims.entry(&tool.contract().source.name).or_default() += 1);
        let describe = |tool: &Tool| {
            let contract = tool.contract();
            let uri = &contract.source.name;
            json!({
                field: if claims.get(&**uri) > Some(&1) { qualifier(tool) + uri } else { uri.clone() },
                "name": contract.binding["hints"]["title"].as_str().unwrap_or(tool.name()),
                "description": contract.description,
                "mimeType": contract.binding["hints"]["media_type"].as_str(),
            })
        };
        json!({ list: self.of(kind).map(describe).collect::<Vec<_>>() })
    }

    /// The capabilities that could read `uri`, one for each connector, with their arguments.
    pub(super) fn readers_of(&self, uri: &str) -> Vec<(&Tool, Value)> {
        let own = |tool: &Tool| uri.strip_prefix(&qualifier(tool)).unwrap_or(uri);
        let exact =
            self.of(SourceKind::Resource).filter(|tool| tool.contract().source.name == own(tool));
        let mut found: Vec<_> = exact.map(|tool| (tool, json!({}))).collect();
        if found.is_empty() {
            let templates = self
                .of(SourceKind::ResourceTemplate)
                .map(|tool| (tool, json!({ "uri": own(tool) })));
            found.extend(templates.filter(|(tool, arguments)| {
                SchemaValidator::compile(&tool.contract().input_schema)
                    .is_ok_and(|schema| schema.accepts(arguments))
            }));
        }
        let named = |tool: &Tool| uri.starts_with(&qualifier(tool));
        if found.iter().any(|(tool, _)| named(tool)) {
            found.retain(|(tool, _)| named(tool));
        }
        found.sort_by_key(|(tool, _)| qualifier(tool));
        found.dedup_by_key(|(tool, _)| qualifier(tool));
        found
    }

    /// One hash each for the tools, the prompts and the resources.
    pub(super) fn fingerprints(&self) -> [Option<Digest>; 3] {
        use SourceKind::{Operation, Prompt, Resource, ResourceTemplate};
        [&[Operation][..], &[Prompt], &[Resource, ResourceTemplate]].map(|kinds| {
            if kinds == [Operation] && self.is_searched() {
                return None;
            }
            let tools = kinds.iter().flat_map(|kind| self.of(*kind));
            Digest::blake3_of(
                &tools.map(|tool| (tool.name(), tool.contract().contract_hash)).collect::<Vec<_>>(),
            )
            .ok()
        })
    }
}

/// The annotations follow from the approved contract, not from what the provider claimed. No
/// output schema is given, since clients fail a call on a result that we only flag or cut.
fn describe_tool(tool: &Tool) -> rmcp::model::Tool {
    let contract = tool.contract();
    let operation = &contract.operation;
    let only_adds = operation.class == OperationClass::Write
        && operation.side_effect_class == SideEffectClass::Communication;
    let description: String = contract.description.chars().take(MAX_DESCRIPTION_CHARS).collect();
    let schema = tool.input_schema().as_object().cloned().unwrap_or_default();
    let hints = ToolAnnotations::new()
        .read_only(contract.is_read())
        .destructive(!contract.is_read() && !only_adds)
        .idempotent(contract.is_read())
        .open_world(contract.execution.network != NetworkAccess::None);
    rmcp::model::Tool::new(tool.name().to_owned(), description, schema).annotate(hints)
}

/// What goes in front of a URI to say whose it is. A scheme may hold `+` and `.`, but no `_`.
pub(super) fn qualifier(tool: &Tool) -> String {
    format!("gcs.{}+", tool.contract().provider.connector_id.as_str().replace('_', "."))
}
