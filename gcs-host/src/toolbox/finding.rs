//! `search_tools` and `describe_tool`, which stand in for a list that is too long.

use gcs_contract::{Caller, Result, SourceKind};
use gcs_intermediary::{SearchRequest, Tool, ToolIntermediary};
use serde_json::{Value, json};

use super::builtins::{DEFAULT_RESULTS, MAX_RESULTS};
use super::offer::{instructions_among, of_kind};
use super::reply::ToolReply;

const SUMMARY_CHARS: usize = 200;

pub(super) async fn search(
    tools: &dyn ToolIntermediary,
    caller: &Caller,
    arguments: &Value,
) -> Result<ToolReply> {
    let Some(query) = arguments["query"].as_str() else {
        return Ok(ToolReply::failure("The argument query is missing."));
    };
    let limit = arguments["limit"].as_u64().unwrap_or(DEFAULT_RESULTS).clamp(1, MAX_RESULTS);

    // More are asked for, since prompts and resources among them are then left out.
    let found =
        tools.search(SearchRequest::new(caller, query, (limit + MAX_RESULTS) as usize)).await?;

    let summaries: Vec<_> =
        of_kind(&found, SourceKind::Operation).take(limit as usize).map(summary).collect();
    Ok(ToolReply::text(json!({ "tools": summaries }).to_string()))
}

/// `adds_instructions` says that the model has not been given those of the tool's provider.
pub(super) fn describe(usable: &[Tool], arguments: &Value, adds_instructions: bool) -> ToolReply {
    let Some(name) = arguments["name"].as_str() else {
        return ToolReply::failure("The argument name is missing.");
    };
    let Some(tool) = named(usable, name) else {
        return ToolReply::failure("There is no such tool. Use search_tools.");
    };

    let mut described = tool.to_anthropic();
    if let Some(instructions) = instructions_among(usable, Some(tool)).filter(|_| adds_instructions)
    {
        described["instructions"] = instructions.into();
    }
    ToolReply::text(described.to_string())
}

pub(super) fn named<'a>(usable: &'a [Tool], name: &str) -> Option<&'a Tool> {
    of_kind(usable, SourceKind::Operation)
        .find(|tool| tool.name() == name || tool.contract().capability_id == name)
}

fn summary(tool: &Tool) -> Value {
    let contract = tool.contract();
    let first_line = tool.description().lines().next().unwrap_or_default();
    let description: String = first_line.chars().take(SUMMARY_CHARS).collect();

    json!({ "name": tool.name(), "class": contract.operation.class, "description": description })
}
