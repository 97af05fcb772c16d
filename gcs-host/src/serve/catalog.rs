//! A caller's capabilities as MCP lists them.

use std::collections::HashMap;

use gcs_contract::{
    Digest, NetworkAccess, OperationClass, Result, SchemaValidator, SideEffectClass, SourceKind,
};
use gcs_intermediary::{Tool, blocking};
use rmcp::model::{ListToolsResult, ToolAnnotations};
use serde_json::{Value, json};

use crate::toolbox::Offer;

/// Fewer tools are not worth a thread of their own.
const MIN_SHARE: usize = 100;
const MAX_DESCRIPTION_CHARS: usize = 8192;
const LISTING_THREADS: usize = 4;

/// What one caller may use at one moment.
pub(super) struct Catalog {
    tools: Vec<Tool>,
}

/// The result of `tools/list`.
pub(super) async fn list_of(tools: &[Tool], is_for_gemini: bool) -> Result<ListToolsResult> {
    // A large catalog's schemas take long to write out, so that is shared among threads.
    let share_size = tools.len().div_ceil(LISTING_THREADS).max(MIN_SHARE);
    let describing = tools.chunks(share_size).map(|share| {
        let share = share.to_vec();
        let describe = move |tool: &Tool| describe_tool(tool, is_for_gemini);
        blocking(move || Ok(share.iter().map(describe).collect::<Vec<_>>()))
    });

    let described = futures::future::try_join_all(describing).await?;
    Ok(ListToolsResult::with_all_items(described.into_iter().flatten().collect()))
}

impl Catalog {
    pub(super) fn new(tools: Vec<Tool>) -> Self {
        Self { tools }
    }

    /// The result of `prompts/list`.
    pub(super) fn prompts(&self) -> Value {
        let prompts: Vec<_> = self.of_kind(SourceKind::Prompt).map(describe_prompt).collect();
        json!({ "prompts": prompts })
    }

    pub(super) fn has_prompt(&self, name: &str) -> bool {
        self.of_kind(SourceKind::Prompt).any(|tool| tool.name() == name)
    }

    /// The result of `resources/list`.
    pub(super) fn resources(&self) -> Value {
        json!({ "resources": self.describe_resources(SourceKind::Resource, "uri") })
    }

    /// The result of `resources/templates/list`.
    pub(super) fn resource_templates(&self) -> Value {
        let templates = self.describe_resources(SourceKind::ResourceTemplate, "uriTemplate");
        json!({ "resourceTemplates": templates })
    }

    /// The capabilities that could read `uri`, one for each connector, with their arguments.
    pub(super) fn readers_of(&self, uri: &str) -> Vec<(&Tool, Value)> {
        let unqualified = |tool: &Tool| uri.strip_prefix(&qualifier(tool)).unwrap_or(uri);

        let mut readers: Vec<_> = self
            .of_kind(SourceKind::Resource)
            .filter(|tool| tool.contract().source.name == unqualified(tool))
            .map(|tool| (tool, json!({})))
            .collect();

        // A template's schema accepts exactly the URIs that the template could give.
        if readers.is_empty() {
            for tool in self.of_kind(SourceKind::ResourceTemplate) {
                let arguments = json!({ "uri": unqualified(tool) });
                let schema = SchemaValidator::compile(&tool.contract().input_schema);
                if schema.is_ok_and(|schema| schema.accepts(&arguments)) {
                    readers.push((tool, arguments));
                }
            }
        }

        let is_named = |tool: &Tool| uri.starts_with(&qualifier(tool));
        if readers.iter().any(|(tool, _)| is_named(tool)) {
            readers.retain(|(tool, _)| is_named(tool));
        }

        readers.sort_by_key(|(tool, _)| qualifier(tool));
        readers.dedup_by_key(|(tool, _)| qualifier(tool));
        readers
    }

    /// Changes whenever any of the lists could.
    pub(super) fn hash(&self) -> Option<Digest> {
        hash_of(self.tools.iter())
    }

    /// Each of MCP's three lists, with a hash that changes whenever the list does.
    pub(super) fn list_hashes(&self, offer: &Offer) -> [(&'static str, Option<Digest>); 3] {
        let resources =
            self.of_kind(SourceKind::Resource).chain(self.of_kind(SourceKind::ResourceTemplate));
        [
            ("tools", hash_of(offer.tools.iter())),
            ("prompts", hash_of(self.of_kind(SourceKind::Prompt))),
            ("resources", hash_of(resources)),
        ]
    }

    /// A URI that several connectors offer is listed with the connector in front.
    fn describe_resources(&self, kind: SourceKind, uri_field: &str) -> Vec<Value> {
        let mut offers = HashMap::<&str, usize>::new();
        for tool in self.of_kind(kind) {
            *offers.entry(&tool.contract().source.name).or_default() += 1;
        }

        let describe = |tool: &Tool| {
            let contract = tool.contract();
            let uri = &contract.source.name;
            let is_shared = offers.get(uri.as_str()).is_some_and(|number| *number > 1);
            let hints = &contract.binding["hints"];

            json!({
                uri_field: if is_shared { qualifier(tool) + uri } else { uri.clone() },
                "name": hints["title"].as_str().unwrap_or(tool.name()),
                "description": contract.description,
                "mimeType": hints["media_type"].as_str(),
            })
        };
        self.of_kind(kind).map(describe).collect()
    }

    fn of_kind(&self, kind: SourceKind) -> impl Iterator<Item = &Tool> {
        self.tools.iter().filter(move |tool| tool.contract().source.kind == kind)
    }
}

fn hash_of<'a>(tools: impl Iterator<Item = &'a Tool>) -> Option<Digest> {
    Digest::blake3_of(&Vec::from_iter(
        tools.map(|tool| (tool.name(), tool.contract().contract_hash)),
    ))
    .ok()
}

fn describe_prompt(tool: &Tool) -> Value {
    let contract = tool.contract();
    let schema = &contract.input_schema;
    let required = schema["required"].as_array().map(Vec::as_slice).unwrap_or_default();

    let mut arguments = Vec::new();
    for (name, argument) in schema["properties"].as_object().into_iter().flatten() {
        arguments.push(json!({
            "name": name,
            "description": argument["description"],
            "required": required.iter().any(|required| required == name),
        }));
    }
    json!({ "name": tool.name(), "description": contract.description, "arguments": arguments })
}

/// The annotations follow from the approved contract, not from what the provider claimed. No
/// output schema is given, since clients fail a call on a result that we only flag or cut.
fn describe_tool(tool: &Tool, is_for_gemini: bool) -> rmcp::model::Tool {
    let contract = tool.contract();
    let operation = &contract.operation;
    let only_adds = operation.class == OperationClass::Write
        && operation.side_effect_class == SideEffectClass::Communication;

    let description: String = tool.description().chars().take(MAX_DESCRIPTION_CHARS).collect();
    let (name, schema) = if is_for_gemini {
        (tool.gemini_name(), tool.gemini_schema().as_object().cloned())
    } else {
        (tool.name().to_owned(), tool.input_schema().as_object().cloned())
    };

    // What calls other tools reaches whatever they do.
    let calls_others = ["gcs.call_tool", "gcs.next_page", "gcs.run_script"]
        .contains(&contract.capability_id.as_str());

    let hints = ToolAnnotations::new()
        .read_only(contract.is_read())
        .destructive(!contract.is_read() && !only_adds)
        .idempotent(contract.is_read())
        .open_world(calls_others || contract.execution.network != NetworkAccess::None);
    rmcp::model::Tool::new(name, description, schema.unwrap_or_default()).annotate(hints)
}

/// What goes in front of a URI to say whose it is. A scheme may hold `+` and `.`, but no `_`.
pub(super) fn qualifier(tool: &Tool) -> String {
    format!("gcs.{}+", tool.contract().provider.connector_id.as_str().replace('_', "."))
}
