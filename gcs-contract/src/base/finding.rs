//! What the sanitizer noticed in a text, be it a result or a description.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::encoding::wire_enum;

wire_enum! {
    /// How much a finding matters, least first.
    Severity {
        /// Worth knowing.
        Info = "info",
        /// Unusual in honest text.
        Warning = "warning",
        /// A sign of an attack or a leak.
        Severe = "severe",
    }
}

/// Something that the sanitizer noticed. It never quotes the text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    /// A stable name for this kind of finding, such as `hidden_characters`.
    pub code: String,
    /// How much the finding matters.
    pub severity: Severity,
    /// What was noticed, for a person.
    pub message: String,
}

impl Finding {
    /// The code of a finding whose message tells a model what the result leaves out.
    pub const LEFT_OUT: &str = "left_out";
    /// The code of a finding that says what a sandbox refused the program. A model reads it.
    pub const SANDBOX_REFUSAL: &str = "sandbox_refusal";

    /// A finding of the kind `code`.
    pub fn new(code: impl Into<String>, severity: Severity, message: impl Into<String>) -> Self {
        Self { code: code.into(), severity, message: message.into() }
    }
}
