//! The fields of an execution plan. An unknown one may be a constraint, so it is refused.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Number;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Fields {
    pub(super) request_id: String,
    #[serde(default)]
    pub(super) selected_elms: Vec<Expert>,
    pub(super) constraints: Constraints,
    pub(super) privacy_mode: PrivacyMode,
    #[serde(default)]
    pub(super) attestation_requirements: AttestationRequirements,
    pub(super) tool_policy: ToolPolicy,
    pub(super) sandbox_profile: Option<SandboxProfile>,

    // These concern the runtime's models and memory.
    #[serde(default, rename = "query_hash")]
    _query_hash: IgnoredAny,
    #[serde(default, rename = "selected_core")]
    _selected_core: IgnoredAny,
    #[serde(default, rename = "execution_graph")]
    _execution_graph: IgnoredAny,
    #[serde(default, rename = "memory_mode")]
    _memory_mode: IgnoredAny,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Expert {
    pub(super) elm_id: String,
    #[serde(default)]
    pub(super) capabilities: Vec<String>,
    #[serde(default, rename = "version")]
    _version: IgnoredAny,
    #[serde(default, rename = "role")]
    _role: IgnoredAny,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Constraints {
    pub(super) max_wall_ms: u64,
    pub(super) max_spend: Option<f64>,
    #[serde(default, rename = "max_tokens")]
    _max_tokens: IgnoredAny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum PrivacyMode {
    Plaintext,
    Restricted,
    PrivateBoundary,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AttestationRequirements {
    pub(super) min_reputation: Option<Number>,
    /// Every call is attested, whatever this says.
    #[serde(rename = "require_tool_attestation")]
    _of_tools: bool,
    #[serde(rename = "require_task_attestation")]
    _of_task: bool,
}

/// A list that is left out allows nothing.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ToolPolicy {
    pub(super) human_approval: bool,
    pub(super) capability_whitelist: Vec<String>,
    pub(super) allowlisted_domains: Vec<String>,
    pub(super) allowlisted_paths: Vec<String>,
    /// Every call has a dry run, whatever this says.
    #[serde(rename = "require_dry_run")]
    _dry_run: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SandboxProfile {
    pub(super) default_deny: Option<bool>,
    pub(super) platform: Option<String>,
}
