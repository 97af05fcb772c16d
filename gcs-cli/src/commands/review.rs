//! `review`.

use std::collections::BTreeMap;
use std::process::ExitCode;

use gcs_capability::{
    CatalogEntry, ConnectorId, Correction, ErrorKind, Host, OpenAiAssistant, Pattern, Shown,
};

use super::selection::matching;
use crate::failure::{Failure, Outcome};
use crate::format::contract::{WithReviewHash, cautions, tally};
use crate::format::{count, headline};
use crate::home::Location;
use crate::terminal::text::{Fields, table};
use crate::terminal::{Ui, contract, diff};

pub(super) async fn review(
    home: &Location,
    ui: &Ui,
    pattern: &Pattern,
    assisted: bool,
    undo: bool,
) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let mut selection = matching(&host, ui, pattern).await?;
    if assisted {
        assist(&host, ui, &mut selection.entries).await?;
    }
    for entry in selection
        .entries
        .iter_mut()
        .filter(|entry| undo && entry.assisted_by.is_some() && entry.review.is_none())
    {
        *entry =
            host.admin().catalog().correct(entry, Correction::default(), &host.reviewer()).await?;
    }

    // Also those that need no review: that they had not changed is part of what the person saw.
    host.reviews().mark_shown(&selection).await?;

    let mut entries = selection.entries;
    entries.retain(|entry| entry.needs_review);
    let reviewed = entries.iter().map(WithReviewHash::new).collect::<Result<Vec<_>, _>>()?;
    ui.result(&reviewed, || {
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
    let rows = entries.iter().map(|entry| {
        let contract = &entry.contract;
        [
            contract.capability_id.to_string(),
            contract.operation.class.to_string(),
            Shown::contract(entry).map(|shown| shown.fingerprint.short()).unwrap_or_default(),
            headline(&contract.description),
        ]
    });
    let mut fields = Fields::default();
    contract::add_reach(&mut fields, &entries);
    let mut noted = BTreeMap::<_, Vec<_>>::new();
    for entry in &entries {
        for caution in cautions(entry) {
            noted.entry(caution).or_default().push(entry.contract.capability_id.as_str());
        }
    }
    for (caution, ids) in noted {
        let whom = if ids.len() <= 5 { ids.join(", ") } else { count(ids.len(), "contract") };
        fields.add("note", format!("{whom}: {caution}"));
    }
    let changed = entries.iter().filter(|entry| !entry.drift.changes.is_empty()).map(|entry| {
        let status =
            if entry.state.runs() { "still runs as it was approved" } else { "is suspended" };
        format!("\n\n{} {status}\n{}", entry.contract.route(), diff::changes(&entry.drift))
    });
    let changed: String = changed.collect();
    format!(
        "{}{changed}\n\n{connector} proposes {}: {}\n{}",
        table(["CAPABILITY", "CLASS", "HASH", "DESCRIPTION"], rows),
        count(entries.len(), "contract"),
        tally(entries.iter().map(|entry| &*entry.contract)),
        fields.finish()
    )
}

async fn assist(host: &Host, ui: &Ui, entries: &mut [CatalogEntry]) -> Outcome<()> {
    let missing =
        || Failure::usage("name a model first: in gcs.toml, under [assistant], set url and model");
    let assistant =
        OpenAiAssistant::new(host.admin(), host.config().assistant.clone().ok_or_else(missing)?)
            .await?;
    for entry in entries
        .iter_mut()
        .filter(|it| it.needs_review && it.review.is_none() && it.amendment.is_none())
    {
        let id = entry.contract.capability_id.clone();
        match ui
            .busy(
                &format!("Asking about {id}"),
                host.admin().catalog().assist(entry, &assistant, &host.reviewer()),
            )
            .await
        {
            Ok(assisted) => *entry = assisted,
            Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Conflict) => {
                ui.warn(&format!("{id} stays as it was: {error}"))
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
