//! The MCP server: a caller's approved capabilities, for any MCP client.

mod catalog;
mod finder;
mod handler;
mod http;
mod relay;
mod reply;
mod running;
mod stdio;
mod whole;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{Caller, Error, ErrorKind, ModelLocation, Result};
use gcs_intermediary::{Limits, RightToAnswer, ToolIntermediary, ToolResult};
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, AsyncWrite};

use handler::Handler;
pub use http::{EndpointAccess, McpEndpoint};

/// How a caller's tools are offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolMode {
    /// Listed if there are at most 100, and otherwise searched for.
    Auto,
    /// All are listed.
    All,
    /// `search_tools`, `describe_tool` and `call_tool` are listed in their place.
    Search,
}

/// How an [`McpServer`] behaves.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServeSettings {
    /// Whether tools are listed or searched for.
    pub tools: ToolMode,
    /// Where every client's model runs, in place of what its caller says.
    pub model_location: Option<ModelLocation>,
    /// Whether a server [with forms](McpServer::with_forms) uses them to approve calls, and not only
    /// for providers' questions. It is on by default.
    pub approve_in_client: bool,
    /// How long any other call waits for an answer before it is reported as pending: 25 seconds,
    /// which is within the patience of common clients.
    pub approval_wait: Duration,
    /// Where a person answers waiting calls. A pending call's message gives it with the approval id appended.
    pub approval_url: Option<String>,
    /// How a person starts afresh. A form that asks about private data ends with it.
    pub reset_advice: Option<String>,
    /// The most text in one tool result. The rest is cut.
    pub max_result_bytes: usize,
    /// The largest message that a client may send.
    pub max_request_bytes: usize,
}

impl Default for ServeSettings {
    fn default() -> Self {
        Self {
            tools: ToolMode::Auto,
            model_location: None,
            approve_in_client: true,
            approval_wait: Duration::from_secs(25),
            approval_url: None,
            reset_advice: None,
            max_result_bytes: ToolResult::DEFAULT_MAX_BYTES,
            max_request_bytes: Limits::default().max_argument_bytes * 2,
        }
    }
}

/// Serves MCP 2024-11-05 to 2026-07-28. It holds no [`Admin`](gcs_intermediary::Admin), so nothing
/// that a client sends can approve a contract.
///
/// ```no_run
/// use gcs_host::McpServer;
///
/// # async fn serve() -> gcs_contract::Result<()> {
/// let (tools, _admin) = gcs_intermediary::Builder::new().build()?;
/// McpServer::new(tools).serve_stdio(gcs_contract::Caller::new("agent")).await
/// # }
/// ```
#[derive(Clone)]
pub struct McpServer {
    tools: Arc<dyn ToolIntermediary>,
    settings: Arc<ServeSettings>,
    right_to_answer: Option<RightToAnswer>,
}

impl McpServer {
    /// A server of `tools` with the default settings.
    pub fn new(tools: impl ToolIntermediary + 'static) -> Self {
        Self { tools: Arc::new(tools), settings: Arc::default(), right_to_answer: None }
    }

    /// Trusts clients to put forms to a person: approvals of calls, and providers' questions.
    ///
    /// Without this a call waits for an answer that is given elsewhere, and questions are declined.
    #[must_use]
    pub fn with_forms(mut self, right: RightToAnswer) -> Self {
        self.right_to_answer = Some(right);
        self
    }

    /// Replaces the settings.
    #[must_use]
    pub fn with_settings(mut self, settings: ServeSettings) -> Self {
        self.settings = Arc::new(settings);
        self
    }

    /// Serves `caller` on this process's standard input and output, until the input ends.
    pub async fn serve_stdio(&self, caller: Caller) -> Result<()> {
        let (input, output) = stdio::open();
        self.serve(caller, input, output).await
    }

    /// Serves `caller` with one JSON message on each line, until `input` ends.
    ///
    /// Fails if the client does not begin as MCP demands.
    pub async fn serve(
        &self,
        caller: Caller,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<()> {
        let transport = AsyncRwTransport::new_server(input, output)
            .with_max_line_length(self.settings.max_request_bytes);
        match rmcp::serve_server(Handler::new(self.clone(), caller), transport).await {
            Ok(service) => service
                .waiting()
                .await
                .map(drop)
                .map_err(|_| Error::new(ErrorKind::Internal, "the server panicked")),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(_) => {
                Err(Error::invalid("the client did not begin with initialize or server/discover"))
            }
        }
    }

    /// A Streamable HTTP endpoint, to mount in a host's router or to serve by itself.
    pub fn endpoint(&self, access: EndpointAccess) -> McpEndpoint {
        McpEndpoint::new(self.clone(), access)
    }
}

impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpServer").field(&self.settings).finish()
    }
}
