//! Answering one caller's MCP requests.
#![expect(deprecated, reason = "clients of the older revisions still set a log level")]

use std::sync::Arc;

use gcs_contract::{Caller, Error, ToolProposal};
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CancelledNotificationParam, DiscoverResult,
    GetPromptRequestParams, GetPromptResponse, Implementation, InitializeRequestParams,
    InitializeResult, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ServerConfig, SetLevelRequestParams, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::backend::Backend;
use super::call::{CallDriver, CallProgress, Continuation};
use super::catalog::{Catalog, list_of, qualifier};
use super::client::Client;
use super::content::typed;
use super::list_watch::ListWatch;
use super::parking::ParkedCalls;
use super::reply;
use super::revision::Revision;
use super::shortcut::Shortcuts;
use super::spans::Method;
use super::tool_answer::ToolAnswer;

type Context = rmcp::service::RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

/// One connection of one caller.
pub(super) struct Handler {
    client: Arc<Client>,
    lists: Arc<ListWatch>,
    pub(super) shortcuts: Arc<Shortcuts>,
    /// Ends the notices of changed lists when the connection ends.
    following: Mutex<Option<DropGuard>>,
}

impl Handler {
    pub(super) fn new(backend: Backend, mut caller: Caller) -> Self {
        if let Some(location) = backend.settings.model_location {
            caller.model_location = location;
        }

        let caller = Arc::new(caller);
        Self {
            lists: ListWatch::new(backend.clone(), Arc::clone(&caller)),
            client: Client::new(backend, caller, ParkedCalls::default()),
            shortcuts: Arc::default(),
            following: Mutex::default(),
        }
    }

    /// A handler for another connection of the same caller, which can continue this one's calls.
    pub(super) fn sibling(&self) -> Self {
        let Client { backend, caller, parked, .. } = &*self.client;
        Self {
            client: Client::new(backend.clone(), Arc::clone(caller), parked.clone()),
            lists: Arc::clone(&self.lists),
            shortcuts: Arc::clone(&self.shortcuts),
            following: Mutex::default(),
        }
    }

    async fn catalog(&self) -> Result<Catalog, ErrorData> {
        self.lists.catalog().await.map_err(internal)
    }

    fn driver(&self, context: Context, method: Method) -> CallDriver<'_> {
        CallDriver::new(&self.client, context, method)
    }

    /// A store that fails must not keep a client from connecting, and hearing why.
    async fn instructions(&self) -> Option<String> {
        self.client.backend.toolbox.offer(&self.client.caller).await.ok()?.instructions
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

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        let mut info = self.negotiate_initialize(&request)?;
        info.instructions = self.instructions().await;
        Ok(info)
    }

    async fn discover(&self, _: Context) -> Result<DiscoverResult, ErrorData> {
        let mut info = self.get_info();
        info.instructions = self.instructions().await;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn list_tools(&self, _: Page, context: Context) -> Result<ListToolsResult, ErrorData> {
        let client = context.client_info().map(|client| client.name.to_lowercase());
        let is_for_gemini = self.client.backend.settings.gemini_schemas
            || client.is_some_and(|client| client.contains("gemini"));

        let offer =
            self.client.backend.toolbox.offer(&self.client.caller).await.map_err(internal)?;
        list_of(&offer.tools, is_for_gemini).await.map_err(internal)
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
        self.shortcuts.open(&self.client, &context);
        let proposal =
            ToolProposal::new(request.name, request.arguments.unwrap_or_default().into());

        let continuation = Continuation::new(request.request_state, request.input_responses);
        let revision = Revision::of(context.protocol_version());
        match self.driver(context, Method::CallTool).drive(proposal, continuation).await? {
            CallProgress::Ended(ended) => {
                let settings = Arc::clone(&self.client.backend.settings);
                let replying = move |ended| {
                    reply::tool(ended, &settings, revision).map(ToolAnswer::into_result)
                };
                reply::apart_if_large(ended, replying).await.map(CallToolResponse::Complete)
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
        let revision = Revision::of(context.protocol_version());
        match self.driver(context, Method::GetPrompt).drive(proposal, continuation).await? {
            CallProgress::Ended(ended) => {
                let replying =
                    move |ended| typed(reply::prompt(&reply::outcome_in(ended)?, revision)?);
                reply::apart_if_large(ended, replying).await.map(GetPromptResponse::Complete)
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
        match self.driver(context, Method::ReadResource).drive(proposal, continuation).await? {
            CallProgress::Ended(ended) => {
                let replying =
                    move |ended| typed(reply::resource(&reply::outcome_in(ended)?, &request.uri)?);
                reply::apart_if_large(ended, replying).await.map(ReadResourceResponse::Complete)
            }
            CallProgress::NeedsInput(input) => Ok(input.into()),
        }
    }

    async fn set_level(&self, request: SetLevelRequestParams, _: Context) -> Result<(), ErrorData> {
        *self.client.log_level.lock() = json!(request.level).as_str().map(Into::into);
        Ok(())
    }

    async fn on_cancelled(
        &self,
        notice: CancelledNotificationParam,
        _: NotificationContext<RoleServer>,
    ) {
        if let Some(id) = &notice.request_id {
            self.client.cancel(id);
        }
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let lists = Arc::clone(&self.lists);
        let ended = CancellationToken::new();
        *self.following.lock() = Some(ended.clone().drop_guard());

        tokio::spawn(async move {
            let peer = &context.peer;
            let send =
                |notification| async move { drop(peer.send_notification(notification).await) };
            ended.run_until_cancelled(lists.follow(send)).await;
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
            () = self.lists.follow(send) => {}
        }
        Ok(())
    }
}

fn internal(error: Error) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}
