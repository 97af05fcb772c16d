//! What a model gets for one call, with the evidence behind it.

use gcs_intermediary::{CallOutcome, ToolResult};

/// The answer to one [`Toolbox::call`](crate::Toolbox::call).
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub struct ToolReply {
    /// What to give the model.
    pub result: ToolResult,
    /// How the call ended, with its whole result. `None` if none was made, as for a search.
    pub outcome: Option<CallOutcome>,
    /// The part or selection that `result` has, unless it has the whole. It has an attestation of its own,
    /// which [names the call's](CallOutcome::verify_part_of).
    pub part: Option<CallOutcome>,
    /// Whether `result` has the text of the outcome's result, and all of it.
    #[cfg_attr(
        not(feature = "mcp-server"),
        expect(dead_code, reason = "only the server reads it")
    )]
    pub(crate) is_whole: bool,
}

impl ToolReply {
    pub(crate) fn text(text: String) -> Self {
        Self {
            result: ToolResult::of_text(text, false),
            outcome: None,
            part: None,
            is_whole: false,
        }
    }

    pub(crate) fn failure(why: impl Into<String>) -> Self {
        Self {
            result: ToolResult::of_text(why.into(), true),
            outcome: None,
            part: None,
            is_whole: false,
        }
    }

    /// `outcome` as it is, cut if it has more than `max_bytes`.
    pub(crate) fn of(outcome: CallOutcome, max_bytes: usize) -> Self {
        let result = ToolResult::new(&outcome, max_bytes);
        Self { is_whole: !result.is_cut, result, outcome: Some(outcome), part: None }
    }

    /// Adds a line to what stands beside the text.
    pub(super) fn note(&mut self, line: &str) {
        if !line.is_empty() {
            let before = self.result.caution.take().map(|before| before + "\n");
            self.result.caution = Some(before.unwrap_or_default() + line);
        }
    }
}
