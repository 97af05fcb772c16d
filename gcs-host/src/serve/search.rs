//! Three tools that stand in for a catalog which is too large to list.

use gcs_contract::{Caller, Result, SourceKind, ToolProposal};
use gcs_intermediary::{SearchRequest, Tool, ToolIntermediary};
use serde_json::{Value, json};

pub(super) const SEARCH: &str = "search_tools";
pub(super) const DESCRIBE: &str = "describe_tool";
pub(super) const CALL: &str = "call_tool";

const DEFAULT_RESULTS: u64 = 10;
const MAX_RESULTS: u64 = 50;
const SUMMARY_CHARS: usize = 200;

/// The three, as the result of `tools/list`.
pub(super) fn tools() -> Value {
    let name = json!({ "type": "string", "description": "A name that search_tools gave." });
    let query = json!({ "type": "string", "description": "A few words on what you want to do." });
    let limit = json!({
        "type": "integer", "minimum": 1, "maximum": MAX_RESULTS, "default": DEFAULT_RESULTS,
    });
    let arguments = json!({
        "type": "object",
        "properties": {},
        "additionalProperties": true,
        "description": "As describe_tool says.",
    });

    let search = definition(
        SEARCH,
        "Finds the tools that you can use, best first. Start here.",
        json!({ "query": query, "limit": limit }),
        "query",
    );
    let describe = definition(
        DESCRIBE,
        "Gives one tool's full description and the schema of its arguments.",
        json!({ "name": name }),
        "name",
    );
    let call = definition(
        CALL,
        "Calls one tool. A call that changes something may wait for a person.",
        json!({ "name": name, "arguments": arguments }),
        "name",
    );
    json!({ "tools": [search, describe, call] })
}

/// The call that `call_tool` was asked to make.
pub(super) fn inner_proposal(mut arguments: Value) -> ToolProposal {
    let inner = arguments.get_mut("arguments").map(Value::take).unwrap_or_default();
    ToolProposal::new(arguments["name"].as_str().unwrap_or_default(), inner)
}

/// The result of `search_tools` or `describe_tool`, which reach no provider.
pub(super) async fn answer(
    tools: &dyn ToolIntermediary,
    caller: &Caller,
    proposal: &ToolProposal,
) -> Result<Value> {
    if proposal.tool_name == SEARCH {
        search(tools, caller, &proposal.arguments).await
    } else {
        describe(tools, caller, &proposal.arguments).await
    }
}

async fn search(tools: &dyn ToolIntermediary, caller: &Caller, arguments: &Value) -> Result<Value> {
    let Some(query) = arguments["query"].as_str() else {
        return Ok(failure("The argument query is missing."));
    };
    let limit = arguments["limit"].as_u64().unwrap_or(DEFAULT_RESULTS).clamp(1, MAX_RESULTS);

    // More are asked for, since prompts and resources among them are then left out.
    let request = SearchRequest::new(caller, query, (limit + MAX_RESULTS) as usize);
    let found = tools.search(request).await?;

    let summaries: Vec<_> =
        found.iter().filter(|tool| is_operation(tool)).take(limit as usize).map(summary).collect();
    Ok(success(json!({ "tools": summaries })))
}

async fn describe(
    tools: &dyn ToolIntermediary,
    caller: &Caller,
    arguments: &Value,
) -> Result<Value> {
    let Some(name) = arguments["name"].as_str() else {
        return Ok(failure("The argument name is missing."));
    };

    let all = tools.tools(caller).await?;
    let is_named = |tool: &Tool| tool.name() == name || tool.contract().capability_id == name;

    Ok(match all.iter().find(|tool| is_operation(tool) && is_named(tool)) {
        Some(tool) => success(tool.to_anthropic()),
        None => failure("There is no such tool. Use search_tools."),
    })
}

fn definition(name: &str, description: &str, properties: Value, required: &str) -> Value {
    let makes_calls = name == CALL;
    json!({
        "name": name,
        "description": description,
        "inputSchema": { "type": "object", "properties": properties, "required": [required] },
        "annotations": {
            "readOnlyHint": !makes_calls,
            "destructiveHint": makes_calls,
            "openWorldHint": makes_calls,
        },
    })
}

fn is_operation(tool: &Tool) -> bool {
    tool.contract().source.kind == SourceKind::Operation
}

fn summary(tool: &Tool) -> Value {
    let contract = tool.contract();
    let first_line = contract.description.lines().next().unwrap_or_default();
    let description: String = first_line.chars().take(SUMMARY_CHARS).collect();

    json!({ "name": tool.name(), "class": contract.operation.class, "description": description })
}

fn success(value: Value) -> Value {
    json!({ "content": [{ "type": "text", "text": value.to_string() }], "structuredContent": value })
}

fn failure(why: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": why }], "isError": true })
}
