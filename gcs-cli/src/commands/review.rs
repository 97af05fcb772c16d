//! `review`.

use std::collections::BTreeMap;
use std::process::ExitCode;

use gcs_capability::host::ReviewGroups;
use gcs_capability::{
    CatalogEntry, ConnectorId, Correction, ErrorKind, Host, OpenAiAssistant, Pattern, Shown,
};

use super::selection::matching;
use crate::arguments::Review;
use crate::failure::{Failure, Outcome};
use crate::format::contract::{WithReviewHash, cautions, tally};
use crate::format::group::by_connector;
use crate::format::{count, headline};
use crate::home::Location;
use crate::terminal::text::{Fields, table};
use crate::terminal::{Ui, contract, diff, groups};

pub(super) async fn review(home: &Location, ui: &Ui, arguments: Review) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let pattern = arguments.pattern.unwrap_or_else(Pattern::all);
    let mut selection = matching(&host, ui, &pattern).await?;

    if arguments.assist {
        assist(&host, ui, &mut selection.entries).await?;
    }
    if arguments.undo_assist {
        undo_assist(&host, &mut selection.entries).await?;
    }

    let grouped = ReviewGroups::of(&selection.entries)?;
    if let Some(name) = &arguments.group {
        // Nothing is marked as shown: the rest of the selection was not, and a group has its hash.
        let group = grouped.named(name)?;
        list(ui, &group.entries)?;
        ui.hint(&format!("`{}` approves these", groups::approval_command(group, &pattern)));
        return Ok(ExitCode::SUCCESS);
    }

    // Also those that need no review: that they had not changed is part of what the person saw.
    host.reviews().mark_shown(&selection).await?;

    let mut entries = selection.entries;
    entries.retain(|entry| entry.needs_review);

    // What a program reads must not change its shape with the number of contracts.
    let is_grouped = arguments.groups || (grouped.are_many() && !arguments.list && !ui.json);
    if is_grouped {
        show_groups(ui, &grouped, &pattern);
    } else {
        list(ui, &entries)?;
    }

    if entries.is_empty() {
        ui.note("Nothing waits for review.");
    } else if is_grouped {
        let narrowed =
            if pattern.to_string() == "*" { String::new() } else { format!(" '{pattern}'") };
        ui.hint(&format!(
            "`gcs review --group NAME{narrowed}` lists a group's contracts, and `gcs review --list{narrowed}` all"
        ));
    } else {
        ui.hint("`gcs show ID` has the details; decide with `gcs approve PATTERN` or `gcs reject PATTERN`");
    }
    Ok(ExitCode::SUCCESS)
}

fn list(ui: &Ui, entries: &[CatalogEntry]) -> Outcome<()> {
    let reviewed = entries.iter().map(WithReviewHash::new).collect::<Result<Vec<_>, _>>()?;
    ui.result(&reviewed, || proposals(entries));
    Ok(())
}

/// What needs attention comes last and in full, where a scrolled terminal shows it.
fn show_groups(ui: &Ui, grouped: &ReviewGroups, pattern: &Pattern) {
    ui.result(grouped, || {
        let pattern = ui.gives_hints().then_some(pattern);
        let mut parts: Vec<_> = by_connector(&grouped.groups)
            .map(|of_one| groups::of_connector(of_one, pattern))
            .collect();

        if !grouped.set_apart.is_empty() {
            let how_many = count(grouped.set_apart.len(), "contract");
            parts.push(format!("In no group, to be looked at singly: {how_many}"));
            parts.push(proposals(&grouped.set_apart));
        }
        parts.join("\n\n")
    });
}

fn proposals(entries: &[CatalogEntry]) -> String {
    let mut by_connector = BTreeMap::<_, Vec<_>>::new();
    for entry in entries {
        by_connector.entry(&entry.contract.provider.connector_id).or_default().push(entry);
    }

    let parts = by_connector.into_iter().map(|(name, entries)| proposals_of(name, entries));
    parts.collect::<Vec<_>>().join("\n\n")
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

async fn undo_assist(host: &Host, entries: &mut [CatalogEntry]) -> Outcome<()> {
    for entry in entries {
        if entry.assisted_by.is_some() && entry.review.is_none() {
            let catalog = host.admin().catalog();
            *entry = catalog.correct(entry, Correction::default(), &host.reviewer()).await?;
        }
    }
    Ok(())
}
