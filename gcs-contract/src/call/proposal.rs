//! The call that a model proposes.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// A call that a model would like to make. All of it is untrusted.
///
/// ```
/// use gcs_contract::ToolProposal;
/// use serde_json::json;
///
/// let proposal = ToolProposal::new("mail.search", json!({ "query": "invoice" })).with_id("call_1");
/// assert_eq!(proposal.tool_call_id, "call_1");
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolProposal {
    /// The model's own name for this call. If it is empty, the request id stands in.
    #[serde(default)]
    pub tool_call_id: String,
    /// A capability id, `capability@connector`, or the name under which a model was offered it.
    pub tool_name: String,
    /// A JSON object that fits the contract's `input_schema`.
    #[serde(default)]
    pub arguments: Value,
    /// Why the model wants the call, shown to the person who is asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What the model expects the call to change, shown to the person who is asked. One text is
    /// read as a list of one.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "texts")]
    #[schemars(with = "Option<Texts>")]
    pub expected_side_effects: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a text, or a list of texts")]
enum Texts {
    One(String),
    Several(Vec<String>),
}

fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(match Option::deserialize(deserializer)? {
        None => Vec::new(),
        Some(Texts::One(text)) => vec![text],
        Some(Texts::Several(texts)) => texts,
    })
}

impl ToolProposal {
    /// Proposes calling `tool_name` with `arguments`.
    pub fn new(tool_name: impl Into<String>, arguments: Value) -> Self {
        Self {
            tool_call_id: String::new(),
            tool_name: tool_name.into(),
            arguments,
            reason: None,
            expected_side_effects: Vec::new(),
        }
    }

    /// Sets the model's name for the call.
    #[must_use]
    pub fn with_id(mut self, tool_call_id: impl Into<String>) -> Self {
        self.tool_call_id = tool_call_id.into();
        self
    }

    /// Sets the model's stated reason.
    #[must_use]
    pub fn with_reason(mut self, reason: impl Into<String>) -> Self {
        self.reason = Some(reason.into());
        self
    }
}
