//! `undo`.

use std::process::ExitCode;

use gcs_capability::admin::{ChangesAdmin, KeptChange, Undone};
use gcs_capability::audit::LogQuery;
use gcs_capability::{Admin, ErrorKind, MandateId};
use serde_json::json;

use super::paging::part_of;
use crate::arguments::Undo;
use crate::failure::{Failure, Outcome};
use crate::format::{joined, time};
use crate::home::Location;
use crate::terminal::Ui;
use crate::terminal::text::{one_line, table};

const SHOWN_ID_CHARS: usize = 12;
/// How many of the log's latest mutations are searched for one that undo does not cover.
const CALLS_SEARCHED: usize = 10_000;

pub(super) async fn run(home: &Location, ui: &Ui, undo: Undo) -> Outcome {
    let host = home.open().await?;
    let changes = host.admin().changes();
    let mut kept = changes.list().await?;
    kept.retain(|change| !change.is_undone);

    if undo.call.is_none() && undo.mandate.is_none() && !undo.last {
        list(ui, part_of(&kept, undo.paging, ui)?);
        return Ok(ExitCode::SUCCESS);
    }

    if let Some(mandate) = &undo.mandate {
        warn_of_uncovered(host.admin(), mandate, ui).await?;
    }
    let chosen = chosen(&kept, &undo)?;
    if undo.last
        && let [last] = chosen[..]
    {
        check_is_last(&changes, last).await?;
    }

    // One file that cannot be put back does not hold up the others.
    let mut outcomes = Vec::new();
    for change in chosen {
        outcomes.push((change, changes.undo(change, &host.reviewer()).await));
    }

    let records = outcomes.iter().map(|(change, outcome)| {
        json!({ "call_id": change.call_id, "path": change.folder.join(&change.change.path), "outcome": outcome.as_ref().ok(), "error": outcome.as_ref().err() })
    });
    let lines = outcomes.iter().map(|(change, outcome)| {
        let what = one_line(&format!("{} in {}", change.change.summary(), change.folder.display()));
        match outcome {
            Ok(Undone::PutBack) => format!("Undone: {what}"),
            Ok(Undone::AlreadyBack) => format!("Already as it was: {what}"),
            Ok(_) => format!("Not undone, since the file has changed since: {what}"),
            Err(error) => format!("Not undone: {what}: {}", one_line(error.message())),
        }
    });
    ui.result(&records.collect::<Vec<_>>(), || lines.collect::<Vec<_>>().join("\n"));

    let is_whole = outcomes
        .iter()
        .all(|(_, outcome)| matches!(outcome, Ok(Undone::PutBack | Undone::AlreadyBack)));
    Ok(if is_whole { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The newest first, so that several changes to one file come undone in turn.
fn chosen<'a>(kept: &'a [KeptChange], undo: &Undo) -> Outcome<Vec<&'a KeptChange>> {
    let is_meant = |change: &&KeptChange| match (&undo.call, &undo.mandate) {
        (Some(start), _) => !start.is_empty() && change.call_id.starts_with(start),
        (_, Some(mandate)) => change.mandate_ids.contains(mandate),
        // An earlier undo is passed over, so that `--last` goes further back each time.
        _ => change.capability_id.is_some(),
    };
    let most = if undo.last { 1 } else { usize::MAX };

    let chosen: Vec<_> = kept.iter().filter(is_meant).take(most).collect();
    match chosen[..] {
        [] => Err(Failure::new(
            ErrorKind::NotFound,
            "no such change is left to undo; `gcs undo` lists those that are",
        )),
        [_, _, ..] if undo.call.is_some() => {
            Err(Failure::usage("several calls' ids start so; give more of it"))
        }
        _ => Ok(chosen),
    }
}

/// Fails if the person may mean a later call, which undo does not cover.
async fn check_is_last(changes: &ChangesAdmin, change: &KeptChange) -> Outcome<()> {
    let mut since = LogQuery::last(CALLS_SEARCHED);
    since.since_ms = Some(change.at_ms);
    let uncovered = changes.uncovered(since).await?;
    let Some(later) = uncovered.first() else { return Ok(()) };

    let message = format!(
        "nothing was undone: a later call to {later} may have changed files, and undo does not cover it; \
         `gcs undo {:.SHOWN_ID_CHARS$}` reverts what came before: {}",
        change.call_id,
        one_line(&change.change.summary()),
    );
    Err(Failure::new(ErrorKind::Unsupported, message))
}

async fn warn_of_uncovered(admin: &Admin, mandate: &MandateId, ui: &Ui) -> Outcome<()> {
    let mut under = LogQuery::last(CALLS_SEARCHED);
    under.mandate = Some(mandate.clone());
    // One that has been tidied away no longer says when it began.
    let status = admin.mandates().get(mandate).await.ok();
    under.since_ms = status.map(|status| status.mandate.created_at_ms);

    let uncovered = admin.changes().uncovered(under).await?;
    if !uncovered.is_empty() {
        let names = joined(&uncovered);
        ui.warn(&format!("this mandate also ran {names}; undo does not cover what that changed"));
    }
    Ok(())
}

fn list(ui: &Ui, kept: &[KeptChange]) {
    let row = |change: &KeptChange| {
        let by_undo = if change.capability_id.is_none() { " (an undo)" } else { "" };
        [
            change.call_id.chars().take(SHOWN_ID_CHARS).collect(),
            time(change.at_ms),
            change.connector_id.to_string(),
            format!("{}{by_undo}", change.change.summary()),
            joined(&change.mandate_ids),
        ]
    };

    ui.result(&kept, || match kept {
        [] => "No change is left to undo.".into(),
        _ => table(["CALL", "TIME", "CONNECTOR", "CHANGE", "MANDATE"], kept.iter().map(row)),
    });
    if !kept.is_empty() {
        ui.hint("`gcs undo CALL` puts one back, and `gcs undo --mandate ID` all of a mandate's");
    }
}
