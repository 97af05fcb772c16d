//! `list`, `show` and `search`.

use std::process::ExitCode;

use gcs_capability::contract::ReviewState;
use gcs_capability::{CatalogEntry, Pattern, SearchRequest, Tool, ToolIntermediary};
use serde_json::json;

use super::paging::part_of;
use super::selection::{matching, some_matching};
use crate::arguments::Paging;
use crate::failure::Outcome;
use crate::format::contract::{WithReviewHash, state as state_of};
use crate::format::headline;
use crate::home::Location;
use crate::terminal::text::table;
use crate::terminal::{Ui, contract};

pub(super) async fn search(home: &Location, ui: &Ui, query: &str, limit: usize) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let found = host.tools().search(SearchRequest::new(&host.caller(), query, limit)).await?;
    let item = |tool: &Tool| {
        let it = tool.contract();
        json!({
            "capability_id": it.capability_id,
            "connector_id": it.provider.connector_id,
            "tool_name": tool.name(),
            "class": it.operation.class,
            "description": it.description,
        })
    };
    ui.result(&found.iter().map(item).collect::<Vec<_>>(), || {
        let rows = found.iter().map(Tool::contract).map(|it| {
            [
                it.capability_id.to_string(),
                it.provider.connector_id.to_string(),
                it.operation.class.to_string(),
                headline(&it.description),
            ]
        });
        if found.is_empty() {
            String::new()
        } else {
            table(["CAPABILITY", "CONNECTOR", "CLASS", "DESCRIPTION"], rows)
        }
    });
    if found.is_empty() {
        ui.note("No approved capability matches.");
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn list(
    home: &Location,
    ui: &Ui,
    pattern: &Pattern,
    state: Option<ReviewState>,
    paging: Paging,
) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let mut entries = matching(&host, ui, pattern).await?.entries;
    entries.retain(|entry| state.is_none_or(|state| entry.state == state));
    let entries = part_of(&entries, paging, ui)?;
    let summary = |entry: &CatalogEntry| {
        let contract = entry.running().unwrap_or(&entry.contract);
        json!({
            "needs_review": entry.needs_review,
            "capability_id": entry.contract.capability_id,
            "connector_id": entry.contract.provider.connector_id,
            "class": entry.contract.operation.class,
            "state": entry.state,
            "available": entry.available,
            "decided_by": entry.review.as_ref().filter(|review| review.state == entry.state).map(|review| &review.decided_by),
            "contract_hash": contract.contract_hash,
            "description": contract.description,
        })
    };
    ui.result(&entries.iter().map(summary).collect::<Vec<_>>(), || {
        let row = |entry: &CatalogEntry| {
            let it = entry.running().unwrap_or(&entry.contract);
            let (id, connector) =
                (it.capability_id.to_string(), it.provider.connector_id.to_string());
            [
                id,
                connector,
                it.operation.class.to_string(),
                state_of(entry).into(),
                headline(&it.description),
            ]
        };
        let header = ["CAPABILITY", "CONNECTOR", "CLASS", "STATE", "DESCRIPTION"];
        if entries.is_empty() { String::new() } else { table(header, entries.iter().map(row)) }
    });
    if host.config().connectors.is_empty() {
        ui.note("There are no connectors yet.");
        ui.hint(
            "`gcs add mcp NAME URL`, `gcs add openapi NAME FILE` or `gcs add files NAME FOLDER`",
        );
    } else if entries.is_empty() {
        ui.note("No contract matches.");
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn show(home: &Location, ui: &Ui, id: &Pattern) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let selection = some_matching(&host, ui, id).await?;
    let entry = selection.single()?;

    ui.result(&WithReviewHash::new(entry)?, || contract::details(entry));
    host.reviews().mark_shown(&selection).await?;
    Ok(ExitCode::SUCCESS)
}
