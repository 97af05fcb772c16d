//! How an MCP server behaves.

use std::time::Duration;

use gcs_contract::ModelLocation;
use gcs_intermediary::{Limits, ToolResult};
use serde::{Deserialize, Serialize};

/// How a caller's tools are offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolMode {
    /// Listed if there are at most 100, and otherwise searched for.
    Auto,
    /// All are listed.
    All,
    /// `search_tools`, `describe_tool` and `call_tool` are listed in their place.
    Search,
}

/// How an [`McpServer`](crate::McpServer) behaves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ServeSettings {
    /// Whether tools are listed or searched for.
    pub tools: ToolMode,
    /// Where every client's model runs, in place of what its caller says.
    pub model_location: Option<ModelLocation>,
    /// Whether a server [with forms](crate::McpServer::with_forms) uses them to approve calls, and not only
    /// for providers' questions. It is on by default.
    pub approve_in_client: bool,
    /// How long any other call waits for an answer before it is reported as pending: 25 seconds,
    /// which is within the patience of common clients.
    pub approval_wait: Duration,
    /// Where a person answers waiting calls. A pending call's message gives it with the approval id appended.
    pub approval_url: Option<String>,
    /// How a person starts afresh. A form that asks about private data ends with it.
    pub reset_advice: Option<String>,
    /// Whether a form shows a file that would be replaced as a diff against what it holds now. Set
    /// it only if the clients' users may read this machine's files.
    pub shows_local_files: bool,
    /// The most text in one tool result. The rest is cut.
    pub max_result_bytes: usize,
    /// The largest message that a client may send.
    pub max_request_bytes: usize,
    /// The bounds on connections, requests and sessions. Give it the intermediary's.
    pub limits: Limits,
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
            shows_local_files: false,
            max_result_bytes: ToolResult::DEFAULT_MAX_BYTES,
            // As an escape, a character takes up to three times its bytes.
            max_request_bytes: Limits::default().max_argument_bytes * 3,
            limits: Limits::default(),
        }
    }
}
