//! The tool with which a model asks for a whole task at once.

use gcs_contract::{OperationClass, Result};
use serde_json::json;

use super::tool::Tool;

pub(crate) const REQUEST_MANDATE: &str = "request_mandate";
pub(crate) const DEFAULT_MINUTES: u64 = 60;

const DESCRIPTION: &str = "Asks the user once for all the changes that a task needs, so that each \
    call does not wait for them. Use it before a task that makes more than one change. Ask for no \
    more than you need: the user reads it, and may narrow it. Calls inside the mandate then run \
    unasked; any other still asks.";

const BOUNDS: &str = "By argument, what it will be: a value, a list of possible values, or \
    {\"under\": FOLDER_OR_URL}, {\"min\": N, \"max\": N} or {\"max_length\": N}. Nest objects and \
    lists of them as the tool does. Give every argument that you will use, but leave out free text.";

impl Tool {
    /// The tool `request_mandate`, which the intermediary answers itself.
    ///
    /// Offer it beside a caller's own tools, and pass its calls on like theirs.
    pub fn request_mandate() -> Result<Self> {
        let schema = json!({
            "type": "object",
            "properties": {
                "purpose": { "type": "string", "minLength": 1, "description": "The task, in a sentence for the user." },
                "allow": {
                    "type": "array",
                    "minItems": 1,
                    "maxItems": 32,
                    "description": "The kinds of call that you will make.",
                    "items": {
                        "type": "object",
                        "properties": {
                            "tool": { "type": "string", "description": "The tool's name." },
                            "calls": { "type": "integer", "minimum": 1, "maximum": 1000, "default": 1, "description": "How many calls at most." },
                            "arguments": { "type": "object", "properties": {}, "additionalProperties": true, "description": BOUNDS },
                        },
                        "required": ["tool"],
                        "additionalProperties": false,
                    },
                },
                "reads": {
                    "type": "array",
                    "maxItems": 32,
                    "items": { "type": "string" },
                    "description": "The names of the tools that you will only read with during the task.",
                },
                "minutes": { "type": "integer", "minimum": 1, "maximum": 1440, "default": DEFAULT_MINUTES, "description": "How long the task may take." },
            },
            "required": ["purpose", "allow"],
            "additionalProperties": false,
        });

        Self::builtin(REQUEST_MANDATE, OperationClass::Write, DESCRIPTION, schema)
    }
}
