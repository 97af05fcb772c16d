//! The tools that the toolbox answers itself.

use std::sync::LazyLock;

use gcs_contract::OperationClass::{Read, Write};
use gcs_contract::Result;
use gcs_intermediary::Tool;
use serde_json::{Value, json};

/// How many tools a search gives.
pub(super) const DEFAULT_RESULTS: u64 = 10;
pub(super) const MAX_RESULTS: u64 = 50;

/// It goes in front of a name that one of the caller's own tools has.
const PREFIX: &str = "gcs_";

const RUN_SCRIPT: &str = "Runs JavaScript that calls your tools, so that you read only what it returns or logs. \
    Use it to go through many results, or to pass data from one tool to another. The code is the body of an async \
    function: `await tools.NAME(arguments)` gives a result, parsed if it is JSON, and throws if the call fails; \
    `tools.NAME.all(arguments)` gives the items of all pages as one list; `tools.NAME.raw(arguments)` gives \
    {data, headers, notes}. There is nothing else: no fetch, files, timers or locales. If a call waits for the user, repeat this \
    call with the same code, and it goes on where it was. A script may use private data on the user's device that \
    you may not see; you are then told only whether it finished.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Builtin {
    SearchTools,
    DescribeTool,
    CallTool,
    ReadResult,
    NextPage,
    RunScript,
}

/// The built-in tools whose names a caller's own listed tools have.
#[derive(Clone, Debug, Default)]
pub(super) struct Shadowed(pub(super) Vec<Builtin>);

impl Builtin {
    pub(super) const ALL: [Self; 6] = [
        Self::SearchTools,
        Self::DescribeTool,
        Self::CallTool,
        Self::ReadResult,
        Self::NextPage,
        Self::RunScript,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::SearchTools => "search_tools",
            Self::DescribeTool => "describe_tool",
            Self::CallTool => "call_tool",
            Self::ReadResult => "read_result",
            Self::NextPage => "next_page",
            Self::RunScript => "run_script",
        }
    }

    /// The one that `name` could mean, for some caller.
    pub(super) fn perhaps(name: &str) -> Option<Self> {
        let plain = name.strip_prefix(PREFIX).unwrap_or(name);
        Self::ALL.into_iter().find(|builtin| builtin.name() == plain)
    }

    fn define(self) -> Result<Tool> {
        let text = |description: &str| json!({ "type": "string", "description": description });
        let name = || text("A name that search_tools gave.");

        let (class, description, properties, required) = match self {
            Self::SearchTools => {
                let limit = json!({ "type": "integer", "minimum": 1, "maximum": MAX_RESULTS, "default": DEFAULT_RESULTS });
                let properties =
                    json!({ "query": text("A few words on what you want to do."), "limit": limit });
                (
                    Read,
                    "Finds the tools that you can use, best first. Start here.",
                    properties,
                    json!(["query"]),
                )
            }
            Self::DescribeTool => {
                let description =
                    "Gives one tool's full description and the schema of its arguments.";
                (Read, description, json!({ "name": name() }), json!(["name"]))
            }
            Self::CallTool => {
                let arguments = json!({ "type": "object", "properties": {}, "additionalProperties": true, "description": "As describe_tool says." });
                let description =
                    "Calls one tool. A call that changes something may wait for a person.";
                (
                    Write,
                    description,
                    json!({ "name": name(), "arguments": arguments }),
                    json!(["name"]),
                )
            }
            Self::ReadResult => {
                let filter = text("A jq filter, which is applied to the whole result.");
                let description =
                    "Gives the next part of a long result, or what a filter selects from it.";
                (
                    Read,
                    description,
                    json!({ "cursor": text("As a reply gave it."), "filter": filter }),
                    json!(["cursor"]),
                )
            }
            Self::NextPage => {
                let description = "Fetches the page that a result's Link header names as the next.";
                (
                    Read,
                    description,
                    json!({ "cursor": text("As a reply gave it.") }),
                    json!(["cursor"]),
                )
            }
            Self::RunScript => {
                let description =
                    "In place of code: the tools whose TypeScript declarations you want.";
                let declare = json!({ "type": "array", "items": { "type": "string" }, "description": description });
                (
                    Write,
                    RUN_SCRIPT,
                    json!({ "code": { "type": "string" }, "declare": declare }),
                    Value::Array(Vec::new()),
                )
            }
        };

        let schema = json!({ "type": "object", "properties": properties, "required": required });
        let tool = Tool::builtin(self.name(), class, description, schema)?;
        Ok(if matches!(self, Self::CallTool | Self::NextPage) { tool.filterable() } else { tool })
    }
}

impl Shadowed {
    /// What the caller knows `builtin` by.
    pub(super) fn name_of(&self, builtin: Builtin) -> String {
        let prefix = if self.0.contains(&builtin) { PREFIX } else { "" };
        format!("{prefix}{}", builtin.name())
    }

    pub(super) fn tool(&self, builtin: Builtin) -> Result<Tool> {
        static DEFINED: LazyLock<[Result<Tool>; 6]> =
            LazyLock::new(|| Builtin::ALL.map(Builtin::define));

        let tool = DEFINED[builtin as usize].clone()?;
        Ok(if self.0.contains(&builtin) { tool.renamed(self.name_of(builtin)) } else { tool })
    }
}
