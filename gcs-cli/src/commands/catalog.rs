//! `review`, `list` and `show`.

use std::collections::BTreeMap;
use std::process::ExitCode;

use gcs_capability::{CatalogEntry, ConnectorId, Pattern, ReviewState};
use serde_json::json;

use super::selection::{matching, refuse_ambiguity, some_matching};
use crate::failure::Outcome;
use crate::host::Location;
use crate::terminal::text::{Fields, count, headline, table};
use crate::terminal::{Ui, contract};

pub(super) async fn review(home: &Location, ui: &Ui, pattern: &Pattern) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let mut entries = matching(&host, ui, pattern).await?;
    entries.retain(|entry| entry.state == ReviewState::Proposed && entry.available);
    ui.result(&entries, || {
        let mut by_connector = BTreeMap::<_, Vec<_>>::new();
        for entry in &entries {
            by_connector.entry(&entry.contract.provider.connector_id).or_default().push(entry);
        }
        by_connector
            .into_iter()
            .map(|(name, entries)| proposals_of(name, entries))
            .collect::<Vec<_>>()
            .join("\n\n")
    });
    match entries.is_empty() {
        true => ui.note("Nothing waits for review."),
        false => ui.hint("`gcs show ID` has the details; decide with `gcs approve PATTERN` or `gcs reject PATTERN`"),
    }
    Ok(ExitCode::SUCCESS)
}

/// The most dangerous come last, and the summary after them, where a scrolled terminal shows them.
fn proposals_of(connector: &ConnectorId, mut entries: Vec<&CatalogEntry>) -> String {
    entries.sort_by_key(|entry| entry.contract.operation.class);
    let rows = entries.iter().map(|CatalogEntry { contract, .. }| {
        [
            contract.capability_id.to_string(),
            contract.operation.class.to_string(),
            contract.contract_hash.short(),
            headline(&contract.description),
        ]
    });
    let mut fields = Fields::default();
    contract::add_reach(&mut fields, &entries);
    let mut cautions = BTreeMap::<_, Vec<_>>::new();
    for entry in &entries {
        for caution in contract::cautions(entry) {
            cautions.entry(caution).or_default().push(entry.contract.capability_id.as_str());
        }
    }
    for (caution, ids) in cautions {
        let whom = if ids.len() <= 5 { ids.join(", ") } else { count(ids.len(), "contract") };
        fields.add("note", format!("{whom}: {caution}"));
    }
    format!(
        "{}\n\n{connector} proposes {}: {}\n{}",
        table(["CAPABILITY", "CLASS", "HASH", "DESCRIPTION"], rows),
        count(entries.len(), "contract"),
        contract::tally(entries.iter().map(|entry| &*entry.contract)),
        fields.finish()
    )
}

pub(super) async fn list(
    home: &Location,
    ui: &Ui,
    pattern: &Pattern,
    state: Option<ReviewState>,
) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let mut entries = matching(&host, ui, pattern).await?;
    entries.retain(|entry| state.is_none_or(|state| entry.state == state));
    let summary = |entry: &CatalogEntry| {
        json!({
            "capability_id": entry.contract.capability_id,
            "connector_id": entry.contract.provider.connector_id,
            "class": entry.contract.operation.class,
            "state": entry.state,
            "available": entry.available,
            "decided_by": entry.review.as_ref().filter(|review| review.state == entry.state).map(|review| &review.decided_by),
            "contract_hash": entry.contract.contract_hash,
            "description": entry.contract.description,
        })
    };
    ui.result(&entries.iter().map(summary).collect::<Vec<_>>(), || {
        let row = |entry: &CatalogEntry| {
            let it = &entry.contract;
            let (id, connector) =
                (it.capability_id.to_string(), it.provider.connector_id.to_string());
            [
                id,
                connector,
                it.operation.class.to_string(),
                contract::state(entry).into(),
                headline(&it.description),
            ]
        };
        let header = ["CAPABILITY", "CONNECTOR", "CLASS", "STATE", "DESCRIPTION"];
        if entries.is_empty() { String::new() } else { table(header, entries.iter().map(row)) }
    });
    if host.config.connectors.is_empty() {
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
    let entries = some_matching(&host, ui, id).await?;
    refuse_ambiguity(id, &entries)?;
    for entry in &entries {
        ui.result(entry, || contract::details(entry));
    }
    Ok(ExitCode::SUCCESS)
}
