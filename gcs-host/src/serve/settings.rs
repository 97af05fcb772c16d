//! How an MCP server behaves.

use std::time::Duration;

use gcs_contract::ModelLocation;
use gcs_intermediary::Limits;
use serde::{Deserialize, Serialize};

use crate::toolbox::{ToolMode, ToolboxSettings};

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
    /// What the list may cost before tools are searched for instead: 20,000 tokens.
    pub max_list_tokens: usize,
    /// Whether `run_script` is offered. It is by default, with the feature `scripts`, on Unix.
    pub scripts: bool,
    /// Whether a result has its JSON as `structuredContent` too, and not only as text. Some clients would
    /// give their model both, so it is off by default.
    pub repeats_structure: bool,
    /// Whether every client gets names and schemas as Gemini takes them, and not only one with Gemini in its
    /// name.
    pub gemini_schemas: bool,
    /// The most text in one tool result. A longer one comes in parts.
    pub max_result_bytes: usize,
    /// The largest message that a client may send.
    pub max_request_bytes: usize,
    /// The bounds on connections, requests and sessions. Give it the intermediary's.
    pub limits: Limits,
}

impl Default for ServeSettings {
    fn default() -> Self {
        let toolbox = ToolboxSettings::default();
        Self {
            tools: ToolMode::Auto,
            model_location: None,
            approve_in_client: true,
            approval_wait: Duration::from_secs(25),
            approval_url: None,
            reset_advice: None,
            shows_local_files: false,
            max_list_tokens: toolbox.max_list_tokens,
            scripts: toolbox.scripts,
            repeats_structure: false,
            gemini_schemas: false,
            max_result_bytes: toolbox.max_result_bytes,
            // As an escape, a character takes up to three times its bytes.
            max_request_bytes: Limits::default().max_argument_bytes * 3,
            limits: Limits::default(),
        }
    }
}

impl ServeSettings {
    pub(super) fn of_toolbox(&self) -> ToolboxSettings {
        let Self { tools, max_list_tokens, max_result_bytes, scripts, .. } = *self;
        ToolboxSettings {
            tools,
            max_list_tokens,
            max_result_bytes,
            scripts,
            limits: self.limits.clone(),
        }
    }
}
