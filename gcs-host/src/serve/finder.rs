//! Three tools that stand in for a catalog which is too large to list.

use gcs_contract::{Caller, Result, SourceKind, ToolProposal};
use gcs_intermediary::{SearchRequest, Tool, ToolIntermediary};
use serde_json::{Value, json};

pub(super) const SEARCH: &str = "search_tools";
pub(super) const DESCRIBE: &str = "describe_tool";
pub(super) const CALL: &str = "call_tool";

const MAX_RESULTS: u64 = 50;
const SUMMARY_CHARS: usize = 200;

pub(super) fn tools() -> Value {
    let name = json!({ "type": "string", "description": "A name that search_tools gave." });
    let tool = |name: &str, description: &str, properties: Value, required: &str| {
        let schema = json!({ "type": "object", "properties": properties, "required": [required] });
        let annotations = json!({ "readOnlyHint": name != CALL, "destructiveHint": name == CALL, "openWorldHint": name == CALL });
        json!({ "name": name, "description": description, "inputSchema": schema, "annotations": annotations })
    };
    let query = json!({
        "query": { "type": "string", "description": "A few words on what you want to do." },
        "limit": { "type": "integer", "minimum": 1, "maximum": MAX_RESULTS, "default": 10 },
    });
    let arguments = json!({ "type": "object", "properties": {}, "additionalProperties": true, "description": "As describe_tool says." });
    json!({ "tools": [
        tool(SEARCH, "Finds the tools that you can use, best first. Start here.", query, "query"),
        tool(DESCRIBE, "Gives one tool's full description and the schema of its arguments.", json!({ "name": name }), "name"),
        tool(CALL, "Calls one tool. A call that changes something may wait for a person.", json!({ "name": name, "arguments": arguments }), "name"),
    ] })
}

/// The call that `call_tool` was asked to make.
pub(super) fn unwrap(mut arguments: Value) -> ToolProposal {
    let inner = arguments.get_mut("arguments").map(Value::take).unwrap_or_default();
    ToolProposal::new(arguments["name"].as_str().unwrap_or_default(), inner)
}

/// The result of `search_tools` or `describe_tool`, which reach no provider.
pub(super) async fn answer(
    tools: &dyn ToolIntermediary,
    caller: &Caller,
    proposal: &ToolProposal,
) -> Result<Value> {
    let arguments = &proposal.arguments;
    let is_tool = |tool: &&Tool| tool.contract().source.kind == SourceKind::Operation;
    let found = match (
        &*proposal.tool_name,
        arguments["query"].as_str(),
        arguments["name"].as_str(),
    ) {
        (SEARCH, Some(query), _) => {
            let limit = arguments["limit"].as_u64().unwrap_or(10).clamp(1, MAX_RESULTS) as usize;
            let brief = |tool: &Tool| {
                let summary: String = tool
                    .contract()
                    .description
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .chars()
                    .take(SUMMARY_CHARS)
                    .collect();
                json!({ "name": tool.name(), "class": tool.contract().operation.class, "description": summary })
            };
            let found = tools
                .search(SearchRequest::new(caller, query, limit + MAX_RESULTS as usize))
                .await?;
            Ok(
                json!({ "tools": found.iter().filter(is_tool).take(limit).map(brief).collect::<Vec<_>>() }),
            )
        }
        (DESCRIBE, _, Some(name)) => {
            let all = tools.tools(caller).await?;
            let tool = all
                .iter()
                .filter(is_tool)
                .find(|tool| tool.name() == name || tool.contract().capability_id == name);
            tool.map(Tool::to_anthropic).ok_or("There is no such tool. Use search_tools.")
        }
        (SEARCH, ..) => Err("The argument query is missing."),
        _ => Err("The argument name is missing."),
    };
    Ok(match found {
        Ok(value) => {
            json!({ "content": [{ "type": "text", "text": value.to_string() }], "structuredContent": value })
        }
        Err(why) => json!({ "content": [{ "type": "text", "text": why }], "isError": true }),
    })
}
