//! The span of one request, as OpenTelemetry's conventions for MCP have it.

use gcs_contract::{CallStatus, ErrorKind};
use gcs_intermediary::{OpenSpan, SpanKind, TraceContext};
use http::request::Parts;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use serde_json::Value;

use super::backend::Backend;
use crate::toolbox::ToolReply;

/// The requests that stand for a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    CallTool,
    GetPrompt,
    ReadResource,
}

impl Method {
    fn as_str(self) -> &'static str {
        match self {
            Self::CallTool => "tools/call",
            Self::GetPrompt => "prompts/get",
            Self::ReadResource => "resources/read",
        }
    }
}

pub(super) struct RequestSpan {
    span: OpenSpan,
    method: Method,
    /// The tool or prompt, as the client wrote it.
    target: String,
}

impl RequestSpan {
    /// `None` unless the server has a sink.
    pub(super) fn begin(
        backend: &Backend,
        method: Method,
        target: &str,
        context: &RequestContext<RoleServer>,
        head: Option<&Parts>,
    ) -> Option<Self> {
        let span = OpenSpan::begin(
            backend.spans.as_ref()?,
            parent_of(context, head),
            SpanKind::Server,
            method.as_str(),
        )?;

        span.set("mcp.method.name", method.as_str());
        span.set("jsonrpc.request.id", format!("{:.64}", context.id.to_string()));
        span.set("network.transport", if backend.is_over_http { "tcp" } else { "pipe" });
        if let Some(version) = context.protocol_version() {
            span.set("mcp.protocol.version", format!("{:.16}", version.to_string()));
        }
        if method == Method::CallTool {
            span.set("gen_ai.operation.name", "execute_tool");
        }
        Some(Self { span, method, target: target.into() })
    }

    pub(super) fn context(&self) -> TraceContext {
        self.span.context()
    }

    pub(super) fn end(self, reply: &ToolReply) {
        let Self { span, method, target } = self;
        let outcome = reply.outcome.as_ref();
        if reply.result.is_error
            || outcome.is_some_and(|outcome| outcome.status != CallStatus::Completed)
        {
            span.set("error.type", "tool_error");
        }

        // A name that is no tool's is a model's own text, and a resource's URI may be an argument.
        let error = outcome.and_then(|outcome| outcome.error.as_ref());
        let is_unknown = error.is_some_and(|error| error.kind() == ErrorKind::UnknownCapability);
        let has_contract = outcome
            .and_then(|outcome| outcome.attestation.as_ref())
            .is_some_and(|attested| attested.call.capability_hash.is_some());
        let attribute = match method {
            _ if is_unknown || (reply.result.is_error && !has_contract) => return,
            Method::CallTool => "gen_ai.tool.name",
            Method::GetPrompt => "gen_ai.prompt.name",
            Method::ReadResource => return,
        };
        span.set(attribute, &target);
        span.rename(format!("{} {target}", method.as_str()));
    }
}

/// MCP has it in each message's `_meta`. A client that only traces its HTTP has it in a header.
fn parent_of(context: &RequestContext<RoleServer>, head: Option<&Parts>) -> Option<TraceContext> {
    let in_header = || head?.headers.get("traceparent")?.to_str().ok();
    TraceContext::parse(context.meta.get("traceparent").and_then(Value::as_str).or_else(in_header)?)
}
