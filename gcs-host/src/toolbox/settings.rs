//! How tools and results are given to a model.

use gcs_intermediary::{Limits, ToolResult};
use serde::{Deserialize, Serialize};

/// How a caller's tools are offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolMode {
    /// Listed if there are at most 100 and they fit the budget of tokens, and otherwise searched for.
    Auto,
    /// All are listed.
    All,
    /// `search_tools`, `describe_tool` and `call_tool` are listed in their place.
    Search,
}

/// How a [`Toolbox`](crate::Toolbox) behaves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ToolboxSettings {
    /// Whether tools are listed or searched for.
    pub tools: ToolMode,
    /// What the list may cost before tools are searched for instead: 20,000 tokens.
    pub max_list_tokens: usize,
    /// The most text in one reply: 100 KiB, and at least 1 KiB. A longer result comes in parts.
    pub max_result_bytes: usize,
    /// Whether `run_script` is offered. It is by default, with the feature `scripts`, on Unix.
    pub scripts: bool,
    /// The bounds on held results and scripts. Give it the intermediary's.
    pub limits: Limits,
}

impl Default for ToolboxSettings {
    fn default() -> Self {
        Self {
            tools: ToolMode::Auto,
            max_list_tokens: 20_000,
            max_result_bytes: ToolResult::DEFAULT_MAX_BYTES,
            scripts: true,
            limits: Limits::default(),
        }
    }
}

impl ToolboxSettings {
    pub(super) fn has_scripts(&self) -> bool {
        self.scripts && cfg!(all(feature = "scripts", unix))
    }

    pub(super) fn result_bytes(&self) -> usize {
        self.max_result_bytes.max(1024)
    }
}
