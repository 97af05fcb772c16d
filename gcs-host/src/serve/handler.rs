//! Answering one caller's MCP requests.
#![expect(deprecated, reason = "clients of the older revisions still set a log level")]

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{Caller, Error, ToolProposal};
use gcs_intermediary::Tool;
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, GetPromptRequestParams, GetPromptResponse,
    Implementation, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ServerConfig, ServerNotification, SetLevelRequestParams, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;

use super::backend::Backend;
use super::call::{CallDriver, CallProgress, Continuation};
use super::catalog::{Catalog, describe_tool, qualifier};
use super::content::typed;
use super::gathering::Gathering;
use super::parking::ParkedCalls;
use super::{reply, search};

/// How often the catalog is looked at. Another process may have changed it, and tells nobody.
const WATCH_INTERVAL: Duration = Duration::from_millis(250);

type Context = rmcp::service::RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

/// One connection of one caller.
pub(super) struct Handler {
    backend: Backend,
    caller: Arc<Caller>,
    parked: ParkedCalls,
    gathering: Gathering,
    log_level: Mutex<Option<String>>,
}

impl Handler {
    pub(super) fn new(backend: Backend, mut caller: Caller) -> Self {
        if let Some(location) = backend.settings.model_location {
            caller.model_location = location;
        }
        Self {
            backend,
            caller: Arc::new(caller),
            parked: ParkedCalls::default(),
            gathering: Gathering::default(),
            log_level: Mutex::default(),
        }
    }

    /// A handler for another connection of the same caller, which can continue this one's calls.
    pub(super) fn sibling(&self) -> Self {
        Self {
            backend: self.backend.clone(),
            caller: Arc::clone(&self.caller),
            parked: self.parked.clone(),
            gathering: Gathering::default(),
            log_level: Mutex::default(),
        }
    }

    async fn catalog(&self) -> Result<Catalog, ErrorData> {
        let tools = self.backend.tools.tools(&self.caller).await.map_err(internal)?;
        Ok(Catalog::new(tools, self.backend.settings.tools))
    }

    fn driver(&self, context: Context) -> CallDriver<'_> {
        CallDriver {
            backend: &self.backend,
            caller: &self.caller,
            parked: &self.parked,
            gathering: &self.gathering,
            context,
            log_level: self.log_level.lock().clone(),
        }
    }

    /// The call that reads `uri`. Fails unless exactly one connector offers it.
    async fn proposal_to_read(&self, uri: &str) -> Result<ToolProposal, ErrorData> {
        match &self.catalog().await?.readers_of(uri)[..] {
            [(tool, arguments)] => Ok(ToolProposal::new(tool.name(), arguments.clone())),
            [] => {
                let details = json!({ "uri": uri });
                Err(ErrorData::resource_not_found("there is no such resource", Some(details)))
            }
            several => {
                let choices: Vec<_> =
                    several.iter().map(|(tool, _)| qualifier(tool) + uri).collect();
                let why = format!("several connectors offer it; name one: {}", choices.join(", "));
                Err(ErrorData::invalid_params(why, None))
            }
        }
    }

    /// Tells of each list whose content changed for this caller, for as long as `is_open`.
    async fn watch<F: Future<Output = ()>>(
        &self,
        is_open: impl Fn() -> bool,
        send: impl Fn(ServerNotification) -> F,
    ) {
        let mut last_hashes = None;
        while is_open() {
            if let Ok(catalog) = self.catalog().await {
                let now = catalog.list_hashes();
                let before = last_hashes.replace(now).unwrap_or(now);

                for (list, _) in now.into_iter().filter(|hash| !before.contains(hash)) {
                    let method = format!("notifications/{list}/list_changed");
                    if let Ok(notification) = typed(json!({ "method": method })) {
                        send(notification).await;
                    }
                }
            }
            tokio::time::sleep(WATCH_INTERVAL).await;
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = json!({
            "tools": { "listChanged": true },
            "prompts": { "listChanged": true },
            "resources": { "listChanged": true },
            "logging": {},
            "completions": {},
        });

        let mut info = ServerConfig::new(typed(capabilities).unwrap_or_default());
        info.server_info = Implementation::new("gcs", env!("CARGO_PKG_VERSION"));
        info
    }

    async fn list_tools(&self, _: Page, _: Context) -> Result<ListToolsResult, ErrorData> {
        let catalog = self.catalog().await?;
        let mut listed: ListToolsResult = if catalog.is_searched() {
            typed(search::tools())?
        } else {
            catalog.tools().await.map_err(internal)?
        };

        // A fenced caller could not get more than it has, and is usually unattended.
        if catalog.has_changes() && self.caller.mandate.is_none() {
            listed.tools.push(describe_tool(&Tool::request_mandate().map_err(internal)?));
        }
        Ok(listed)
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Result<ListPromptsResult, ErrorData> {
        typed(self.catalog().await?.prompts())
    }

    async fn list_resources(&self, _: Page, _: Context) -> Result<ListResourcesResult, ErrorData> {
        typed(self.catalog().await?.resources())
    }

    async fn list_resource_templates(
        &self,
        _: Page,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        typed(self.catalog().await?.resource_templates())
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut proposal =
            ToolProposal::new(request.name, request.arguments.unwrap_or_default().into());

        // The name is compared first, so that an ordinary call does not load the catalog.
        let stand_ins = [search::SEARCH, search::DESCRIBE, search::CALL];
        if stand_ins.contains(&proposal.tool_name.as_str()) && self.catalog().await?.is_searched() {
            if proposal.tool_name != search::CALL {
                let answer = search::answer(&*self.backend.tools, &self.caller, &proposal).await;
                return typed(answer.map_err(internal)?).map(CallToolResponse::Complete);
            }
            proposal = search::inner_proposal(proposal.arguments);
        }

        let continuation = Continuation::new(request.request_state, request.input_responses);
        match self.driver(context).drive(proposal, continuation).await? {
            CallProgress::Ended(outcome) => {
                reply::tool(*outcome, &self.backend.settings).map(CallToolResponse::Complete)
            }
            CallProgress::NeedsInput(input) => Ok(input.into()),
        }
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        if !self.catalog().await?.has_prompt(&request.name) {
            return Err(ErrorData::invalid_params("there is no such prompt", None));
        }
        let proposal =
            ToolProposal::new(request.name, request.arguments.unwrap_or_default().into());

        let continuation = Continuation::new(request.request_state, request.input_responses);
        match self.driver(context).drive(proposal, continuation).await? {
            CallProgress::Ended(outcome) => {
                typed(reply::prompt(&outcome)?).map(GetPromptResponse::Complete)
            }
            CallProgress::NeedsInput(input) => Ok(input.into()),
        }
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let proposal = self.proposal_to_read(&request.uri).await?;

        let continuation = Continuation::new(request.request_state, request.input_responses);
        match self.driver(context).drive(proposal, continuation).await? {
            CallProgress::Ended(outcome) => {
                typed(reply::resource(&outcome, &request.uri)?).map(ReadResourceResponse::Complete)
            }
            CallProgress::NeedsInput(input) => Ok(input.into()),
        }
    }

    async fn set_level(&self, request: SetLevelRequestParams, _: Context) -> Result<(), ErrorData> {
        *self.log_level.lock() = json!(request.level).as_str().map(Into::into);
        Ok(())
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let handler = self.sibling();

        tokio::spawn(async move {
            let peer = &context.peer;
            let send =
                |notification| async move { drop(peer.send_notification(notification).await) };
            handler.watch(|| !peer.is_transport_closed(), send).await;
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
        let send = |notification| async move { drop(sink.send(notification).await) };

        tokio::select! {
            () = context.cancelled() => {}
            () = self.watch(|| true, send) => {}
        }
        Ok(())
    }
}

fn internal(error: Error) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}
