//! MCP servers, over stdio, Streamable HTTP, or the HTTP+SSE transport of 2024.

mod changes;
mod content;
mod endpoint;
mod events;
mod exchange;
mod http;
mod large;
mod lenient;
mod lines;
mod listener;
mod listing;
mod opening;
mod session;
mod settings;
mod sse;
mod task_support;
mod translate;

use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{ConnectorRecord, Error, ErrorKind, Plan, Result, SourceKind, Step, json};
use gcs_intermediary::files::{NOT_UTF_8, decode_text};
use gcs_intermediary::{
    Connection, Connector, Discovery, Grant, Health, Output, Permit, PlanRequest, blocking,
};
use serde_json::json;

use session::Session;
pub use settings::McpSettings;

/// Offers an MCP server's tools, resources, resource templates and prompts as capabilities.
///
/// ```
/// use gcs_connectors::{McpConnector, McpSettings};
///
/// let remote = McpConnector::new("wiki", McpSettings::url("https://wiki.example/mcp"))?;
/// let local = McpConnector::new("git", McpSettings::command(["uvx", "mcp-server-git"]))?;
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct McpConnector {
    record: ConnectorRecord,
    settings: McpSettings,
}

impl McpConnector {
    /// Fails if `name` is no connector name, or `settings` do not name exactly one server.
    pub fn new(name: &str, settings: McpSettings) -> Result<Self> {
        Ok(Self { record: settings.record(name)?, settings })
    }
}

#[async_trait]
impl Connector for McpConnector {
    fn record(&self) -> ConnectorRecord {
        self.record.clone()
    }

    async fn connect(&self, grant: Grant) -> Result<Option<Arc<dyn Connection>>> {
        if self.settings.listing.is_some() {
            return Ok(None);
        }
        Ok(Some(Arc::new(opening::open(&grant, &self.settings).await?)))
    }

    async fn discover(&self, grant: Grant) -> Result<Discovery> {
        let mut skipped = Vec::new();
        let listing = match self.settings.listing {
            None => listing::fetch(&*grant.connection()?, grant.limits(), &mut skipped).await?,
            Some(_) => {
                let bytes = grant.read_document(&settings::SERVER.parse()?).await?;
                let text = decode_text(&bytes).ok_or_else(|| {
                    Error::invalid(format!("the saved list of tools cannot be read: {NOT_UTF_8}"))
                })?;
                listing::saved(json::parse(text.as_bytes(), grant.limits().max_nesting)?)?
            }
        };
        let settings = self.settings.clone();
        let mut discovery = blocking(move || {
            translate::translate(listing, grant.record(), &settings, grant.limits())
        })
        .await?;
        discovery.skipped.extend(skipped);
        Ok(discovery)
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        let (source, arguments) = (&request.contract.source, request.arguments);
        let (summary, method, params) = match source.kind {
            SourceKind::Resource => {
                ("read the resource", "resources/read", json!({ "uri": source.name }))
            }
            SourceKind::ResourceTemplate => {
                refuse_climbing(arguments["uri"].as_str().unwrap_or_default())?;
                ("read a resource of", "resources/read", json!({ "uri": arguments["uri"] }))
            }
            SourceKind::Instructions => return Ok(Plan::exact([])),
            SourceKind::Prompt => (
                "get the prompt",
                "prompts/get",
                json!({ "name": source.name, "arguments": arguments }),
            ),
            _ => (
                "call the tool",
                "tools/call",
                json!({ "name": source.name, "arguments": arguments }),
            ),
        };
        let summary =
            format!("{summary} {} of the MCP server {}", source.name, self.record.connector_id);
        Ok(Plan::exact([Step::Payload {
            summary,
            payload: json!({ "method": method, "params": params }),
        }]))
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        if permit.contract().source.kind == SourceKind::Instructions {
            return Ok(Output::text(&permit.contract().description));
        }
        if self.settings.listing.is_some() {
            permit.confirm_not_sent();
            return Err(Error::new(
                ErrorKind::Unsupported,
                "a saved list of tools has no server to call",
            ));
        }
        exchange::execute(&*permit.connection()?, permit).await
    }

    async fn health(&self, grant: Grant) -> Result<Health> {
        grant.connection::<Session>()?.probe().await.map(|()| Health::Healthy)
    }
}

/// A template's fixed beginning is what was approved, and `..` would lead out of it.
fn refuse_climbing(uri: &str) -> Result<()> {
    let decoded = percent_encoding::percent_decode_str(uri).decode_utf8_lossy();
    if decoded.split(['/', '\\', '?', '#']).any(|segment| segment == "..") {
        return Err(Error::new(ErrorKind::OutOfBounds, "a resource's URI cannot contain `..`"));
    }
    Ok(())
}
