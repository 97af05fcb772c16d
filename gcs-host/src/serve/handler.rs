//! Answering one caller's MCP requests.
#![expect(deprecated, reason = "clients of the older revisions still set a log level")]

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{Caller, SourceKind, ToolProposal};
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, GetPromptRequestParams, GetPromptResponse,
    Implementation, InputResponses, ListPromptsResult, ListResourceTemplatesResult,
    ListResourcesResult, ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ServerConfig, ServerNotification, SetLevelRequestParams,
    SubscriptionFilter,
};
use rmcp::service::{NotificationContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;

use super::catalog::{Catalog, qualifier};
use super::reply::typed;
use super::running::{Parking, Turn, Visit};
use super::{McpServer, finder, reply};

/// How often the catalog is looked at. Another process may have changed it, and tells nobody.
const WATCH_INTERVAL: Duration = Duration::from_millis(250);

type Context = rmcp::service::RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

pub(super) struct Handler {
    server: McpServer,
    caller: Arc<Caller>,
    parking: Parking,
    log_level: Mutex<Option<String>>,
}

impl Handler {
    pub(super) fn new(server: McpServer, mut caller: Caller) -> Self {
        caller.model_location = server.settings.model_location.unwrap_or(caller.model_location);
        Self {
            server,
            caller: Arc::new(caller),
            parking: Parking::default(),
            log_level: Mutex::default(),
        }
    }

    /// For another connection of the same caller.
    pub(super) fn sibling(&self) -> Self {
        let (server, caller, parking) =
            (self.server.clone(), Arc::clone(&self.caller), self.parking.clone());
        Self { server, caller, parking, log_level: Mutex::default() }
    }

    async fn catalog(&self) -> Result<Catalog, ErrorData> {
        let tools = self.server.tools.tools(&self.caller).await;
        tools
            .map(|tools| Catalog(tools, self.server.settings.tools))
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn run(
        &self,
        proposal: ToolProposal,
        (state, answers): (Option<String>, Option<InputResponses>),
        context: Context,
    ) -> Result<Turn, ErrorData> {
        let log_level = self.log_level.lock().clone();
        let (server, caller, parking) = (&self.server, &*self.caller, &self.parking);
        Visit {
            server,
            caller,
            parking,
            context,
            log_level,
            state,
            answers: answers.unwrap_or_default(),
        }
        .drive(proposal)
        .await
    }

    /// Tells of each list whose content changed for this caller, for as long as `is_open`.
    async fn watch<F: Future<Output = ()>>(
        &self,
        is_open: impl Fn() -> bool,
        send: impl Fn(ServerNotification) -> F,
    ) {
        let mut seen = None;
        while is_open() {
            if let Ok(catalog) = self.catalog().await {
                let now = catalog.fingerprints();
                let before = seen.replace(now).unwrap_or(now);
                for (index, list) in ["tools", "prompts", "resources"].into_iter().enumerate() {
                    if before[index] != now[index]
                        && let Ok(notice) =
                            typed(json!({ "method": format!("notifications/{list}/list_changed") }))
                    {
                        send(notice).await;
                    }
                }
            }
            tokio::time::sleep(WATCH_INTERVAL).await;
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let changing = json!({ "listChanged": true });
        let features = json!({ "tools": changing, "prompts": changing, "resources": changing, "logging": {}, "completions": {} });
        let mut info = ServerConfig::new(typed(features).unwrap_or_default());
        info.server_info = Implementation::new("gcs", env!("CARGO_PKG_VERSION"));
        info
    }

    async fn list_tools(&self, _: Page, _: Context) -> Result<ListToolsResult, ErrorData> {
        let catalog = self.catalog().await?;
        if catalog.is_searched() {
            return typed(finder::tools());
        }
        catalog.tools().await.map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Result<ListPromptsResult, ErrorData> {
        typed(self.catalog().await?.prompts())
    }

    async fn list_resources(&self, _: Page, _: Context) -> Result<ListResourcesResult, ErrorData> {
        typed(self.catalog().await?.resources(SourceKind::Resource, "resources", "uri"))
    }

    async fn list_resource_templates(
        &self,
        _: Page,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        typed(self.catalog().await?.resources(
            SourceKind::ResourceTemplate,
            "resourceTemplates",
            "uriTemplate",
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut proposal =
            ToolProposal::new(request.name, request.arguments.unwrap_or_default().into());
        if [finder::SEARCH, finder::DESCRIBE, finder::CALL].contains(&&*proposal.tool_name)
            && self.catalog().await?.is_searched()
        {
            if proposal.tool_name != finder::CALL {
                let answer = finder::answer(&*self.server.tools, &self.caller, &proposal).await;
                return typed(
                    answer.map_err(|error| ErrorData::internal_error(error.to_string(), None))?,
                )
                .map(CallToolResponse::Complete);
            }
            proposal = finder::unwrap(proposal.arguments);
        }
        Ok(
            match self
                .run(proposal, (request.request_state, request.input_responses), context)
                .await?
            {
                Turn::Ended(outcome) => {
                    CallToolResponse::Complete(reply::tool(*outcome, &self.server.settings)?)
                }
                Turn::NeedsInput(input) => input.into(),
            },
        )
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let is_prompt = |tool: &gcs_intermediary::Tool| {
            tool.name() == request.name && tool.contract().source.kind == SourceKind::Prompt
        };
        if !self.catalog().await?.0.iter().any(is_prompt) {
            return Err(ErrorData::invalid_params("there is no such prompt", None));
        }
        let proposal =
            ToolProposal::new(request.name, request.arguments.unwrap_or_default().into());
        Ok(
            match self
                .run(proposal, (request.request_state, request.input_responses), context)
                .await?
            {
                Turn::Ended(outcome) => {
                    GetPromptResponse::Complete(typed(reply::prompt(&outcome)?)?)
                }
                Turn::NeedsInput(input) => input.into(),
            },
        )
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let (catalog, uri) = (self.catalog().await?, &request.uri);
        let proposal = match &catalog.readers_of(uri)[..] {
            [] => {
                return Err(ErrorData::resource_not_found(
                    "there is no such resource",
                    Some(json!({ "uri": uri })),
                ));
            }
            [(tool, arguments)] => ToolProposal::new(tool.name(), arguments.clone()),
            several => {
                let choices: Vec<_> =
                    several.iter().map(|(tool, _)| qualifier(tool) + uri).collect();
                return Err(ErrorData::invalid_params(
                    format!("several connectors offer it; name one: {}", choices.join(", ")),
                    None,
                ));
            }
        };
        Ok(
            match self
                .run(proposal, (request.request_state, request.input_responses), context)
                .await?
            {
                Turn::Ended(outcome) => {
                    ReadResourceResponse::Complete(typed(reply::resource(&outcome, uri)?)?)
                }
                Turn::NeedsInput(input) => input.into(),
            },
        )
    }

    async fn set_level(&self, request: SetLevelRequestParams, _: Context) -> Result<(), ErrorData> {
        *self.log_level.lock() = json!(request.level).as_str().map(Into::into);
        Ok(())
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (this, peer) = (self.sibling(), context.peer);
        tokio::spawn(async move {
            let peer = &peer;
            this.watch(
                || !peer.is_transport_closed(),
                |notice| async move { drop(peer.send_notification(notice).await) },
            )
            .await;
        });
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        // The sink refuses a notice that the client did not ask for.
        let sink = context.sink();
        tokio::select! {
            () = context.cancelled() => {}
            () = self.watch(|| true, |notice| async move { drop(sink.send(notice).await) }) => {}
        }
        Ok(())
    }
}
