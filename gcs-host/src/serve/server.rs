//! An MCP server, and its transport over a pair of streams.

use std::fmt;
use std::sync::Arc;

use futures::future::{BoxFuture, FutureExt};
use gcs_contract::{Caller, Error, ErrorKind, Result};
use gcs_intermediary::{RightToAnswer, SpanSink, ToolIntermediary};
use rmcp::service::{ServerInitializeError, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};

use super::access::EndpointAccess;
use super::backend::Backend;
use super::endpoint::McpEndpoint;
use super::handler::Handler;
use super::lines::Lines;
use super::settings::ServeSettings;
use super::stdio::{self, Input, Output};
use crate::toolbox::Toolbox;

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
    backend: Backend,
}

impl McpServer {
    /// A server of `tools` with the default settings.
    pub fn new(tools: impl ToolIntermediary + 'static) -> Self {
        let backend = Backend {
            toolbox: Toolbox::new(tools),
            settings: Arc::default(),
            right_to_answer: None,
            is_authenticated: false,
            is_over_http: false,
            spans: None,
            calls: Arc::default(),
        };
        Self { backend }
    }

    /// Trusts clients to put forms to a person: approvals of calls, and providers' questions.
    ///
    /// Without this a call waits for an answer that is given elsewhere, and questions are declined.
    #[must_use]
    pub fn with_forms(mut self, right: RightToAnswer) -> Self {
        self.backend.right_to_answer = Some(right);
        self
    }

    /// Gives `sink` a span for each call that a client makes, within the client's trace if it names one.
    #[must_use]
    pub fn with_spans(mut self, sink: Arc<dyn SpanSink>) -> Self {
        self.backend.spans = Some(sink);
        self
    }

    /// Replaces the settings.
    #[must_use]
    pub fn with_settings(mut self, settings: ServeSettings) -> Self {
        self.backend.toolbox = self.backend.toolbox.with_settings(settings.of_toolbox());
        self.backend.settings = Arc::new(settings);
        self
    }

    /// Serves `caller` on this process's standard input and output, until the input ends.
    ///
    /// Fails if the client does not begin as MCP demands.
    pub async fn serve_stdio(&self, caller: Caller) -> Result<()> {
        let (input, output) = stdio::open();
        self.serve_boxed(caller, input, output).await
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
        self.serve_boxed(caller, Box::new(input), Box::new(output)).await
    }

    /// Rust compiles a future in the crate that awaits it, and once for each type of stream. Boxed,
    /// the whole MCP server is compiled once, here, and not again in every host.
    fn serve_boxed(
        &self,
        caller: Caller,
        input: Input,
        output: Output,
    ) -> BoxFuture<'static, Result<()>> {
        let handler = Handler::new(self.backend.clone(), caller);
        let settings = Arc::clone(&self.backend.settings);
        let transport = Lines::new(input, output, settings, Arc::clone(&handler.shortcuts));

        // Inside the block below, the compiler could not prove that this future is `Send`.
        let starting = handler.serve(transport).boxed();

        Box::pin(async move {
            let service = match starting.await {
                Ok(service) => service,
                Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
                Err(_) => {
                    return Err(Error::invalid(
                        "the client did not begin with initialize or server/discover",
                    ));
                }
            };

            match service.waiting().await {
                Ok(_) => Ok(()),
                Err(_) => Err(Error::new(ErrorKind::Internal, "the server panicked")),
            }
        })
    }

    /// A Streamable HTTP endpoint, to mount in a host's router or to serve by itself.
    pub fn endpoint(&self, access: EndpointAccess) -> McpEndpoint {
        let is_authenticated = matches!(access, EndpointAccess::Token(_));
        McpEndpoint::new(
            Backend { is_authenticated, is_over_http: true, ..self.backend.clone() },
            access,
        )
    }
}

impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpServer").field(&self.backend.settings).finish()
    }
}
