//! `approve`, `reject`, `deprecate` and `revoke`.

use std::process::ExitCode;

use gcs_capability::{CatalogEntry, Pattern, ReviewState};
use serde_json::json;

use super::selection::{refuse_ambiguity, some_matching};
use crate::arguments::Approve;
use crate::failure::{Failure, Outcome};
use crate::host::Location;
use crate::terminal::text::{Fields, count};
use crate::terminal::{Ui, contract};

pub(super) async fn approve(
    home: &Location,
    ui: &Ui,
    Approve { pattern, reads_only, class }: &Approve,
) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let mut entries = some_matching(&host, ui, pattern).await?;
    let matched = entries.len();
    entries.retain(|entry| {
        let corrected = class.is_some_and(|class| class != entry.contract.operation.class);
        let wanted = match entry.state {
            ReviewState::Proposed => true,
            ReviewState::Approved => corrected,
            // A wildcard must not quietly undo what somebody decided.
            _ => pattern.is_exact(),
        };
        wanted && entry.available && (!reads_only || entry.contract.is_read())
    });
    if pattern.is_exact() {
        refuse_ambiguity(pattern, &entries)?;
    }
    let lowered =
        |entry: &&CatalogEntry| class.is_some_and(|it| it < entry.contract.operation.class);
    if let Some(entry) = entries.iter().find(lowered).filter(|_| !pattern.is_exact()) {
        let (id, was) = (&entry.contract.capability_id, entry.contract.operation.class);
        return Err(Failure::usage(format!(
            "{id} is a {was}; to lower a class, name each contract exactly"
        )));
    }
    for entry in &mut entries {
        let was = entry.contract.operation.class;
        if let Some(class) = class.filter(|class| *class != was) {
            ui.note(&format!("{}: {was} → {class}", entry.contract.route()));
            *entry = host.admin.reclassify(entry, class, &host.reviewer()).await?;
        }
    }
    ui.busy("Signing", host.admin.approve(&entries, &host.reviewer())).await?;
    report(ui, ReviewState::Approved, &entries, matched);
    if let Some(entry) = entries.iter().find(|entry| entry.contract.is_read()).or(entries.first()) {
        let id = &entry.contract.capability_id;
        ui.hint(&format!(
            "`gcs show {id}` lists its arguments, and `gcs call {id} --args JSON` calls it"
        ));
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn withdraw(
    home: &Location,
    ui: &Ui,
    pattern: &Pattern,
    state: ReviewState,
) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let mut entries = some_matching(&host, ui, pattern).await?;
    let matched = entries.len();
    entries.retain(|entry| match state {
        ReviewState::Rejected => {
            entry.state == ReviewState::Proposed || (pattern.is_exact() && entry.state.runs())
        }
        ReviewState::Deprecated => entry.state == ReviewState::Approved,
        _ => entry.state != state,
    });
    let (admin, by) = (&host.admin, &host.reviewer());
    match state {
        ReviewState::Rejected => admin.reject(&entries, by).await?,
        ReviewState::Deprecated => admin.deprecate(&entries, by).await?,
        _ => admin.revoke(&entries, by).await?,
    }
    report(ui, state, &entries, matched);
    if state == ReviewState::Rejected && entries.len() < matched {
        ui.hint("a wildcard rejects only proposals; `gcs revoke` withdraws what is approved");
    }
    Ok(ExitCode::SUCCESS)
}

fn report(ui: &Ui, state: ReviewState, entries: &[CatalogEntry], matched: usize) {
    let item = |CatalogEntry { contract, .. }: &CatalogEntry| {
        json!({
            "capability_id": contract.capability_id,
            "connector_id": contract.provider.connector_id,
            "contract_hash": contract.contract_hash,
        })
    };
    let left = matched - entries.len();
    let value = json!({ "state": state, "contracts": entries.iter().map(item).collect::<Vec<_>>(), "unchanged": left });
    ui.result(&value, || {
        let classes = contract::tally(entries.iter().map(|entry| &*entry.contract));
        let done = match entries {
            [] => format!("Nothing was {state}."),
            [entry] => format!(
                "{} ({}) is now {state}.",
                entry.contract.route(),
                entry.contract.operation.class
            ),
            _ => format!("{} contracts are now {state}: {classes}.", entries.len()),
        };
        let rest = if left == 0 {
            String::new()
        } else {
            format!(" Left as before: {}.", count(left, "matching contract"))
        };
        let mut fields = Fields::default();
        if state == ReviewState::Approved {
            contract::add_reach(&mut fields, &entries.iter().collect::<Vec<_>>());
        }
        format!("{done}{rest}\n{}", fields.finish())
    });
}
