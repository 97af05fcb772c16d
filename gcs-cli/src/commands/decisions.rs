//! `approve`, `reject`, `deprecate`, `revoke` and `rollback`.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use gcs_capability::admin::RevocationTarget;
use gcs_capability::contract::ReviewState;
use gcs_capability::host::{Decided, Reclassified};
use gcs_capability::{
    ApproveOptions, CapabilityId, CatalogEntry, ConnectorRecord, ErrorKind, Pattern,
};
use serde_json::json;

use super::recipient;
use super::selection::some_matching;
use crate::arguments::{Approve, Revoke};
use crate::failure::{Failure, Outcome};
use crate::format::contract::tally;
use crate::format::count;
use crate::home::Location;
use crate::terminal::text::Fields;
use crate::terminal::{Ui, contract, diff};

pub(super) async fn approve(home: &Location, ui: &Ui, arguments: Approve) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let pattern = arguments.pattern.unwrap_or_else(Pattern::all);
    let selection = some_matching(&host, ui, &pattern).await?;

    if let Some(name) = &arguments.group {
        let hash = arguments.hash.unwrap_or_default();
        let decided =
            ui.busy("Signing", host.reviews().approve_group(&selection, name, &hash)).await?;
        report(ui, &decided);
        return Ok(ExitCode::SUCCESS);
    }

    let sources = recipient::sources(&host, &arguments.recipient)?;

    let mut options = ApproveOptions::default();
    options.reads_only = arguments.reads_only;
    options.class = arguments.class;
    options.hash = arguments.hash;

    let decided = match ui.busy("Signing", host.reviews().approve(&selection, &options)).await {
        Ok(decided) => decided,
        // A wildcard that would lower a class is a mistake in the command line.
        Err(error)
            if options.check(&selection).is_err() && error.kind() == ErrorKind::InvalidInput =>
        {
            return Err(Failure::usage(error.message()));
        }
        Err(error) => return Err(error.into()),
    };

    for Reclassified { route, from, to, .. } in &decided.reclassified {
        ui.note(&format!("{route}: {from} → {to}"));
    }
    if options.class.is_none() {
        tell_of_changes(ui, &decided.entries);
    }
    report(ui, &decided);

    if let Some(sources) = sources {
        let connectors =
            selection.entries.iter().map(|entry| &entry.contract.provider.connector_id);
        for connector in connectors.collect::<BTreeSet<_>>() {
            recipient::trust(&host, ui, connector, &sources).await?;
        }
    }

    let first_read = decided.entries.iter().find(|entry| entry.contract.is_read());
    if let Some(entry) = first_read.or(decided.entries.first()) {
        let id = &entry.contract.capability_id;
        ui.hint(&format!(
            "`gcs show {id}` lists its arguments, and `gcs call {id} --args JSON` calls it"
        ));
    }
    Ok(ExitCode::SUCCESS)
}

/// A connector's settings change all its contracts alike, which is said once.
fn tell_of_changes(ui: &Ui, entries: &[CatalogEntry]) {
    let mut by_changes = BTreeMap::<_, Vec<_>>::new();
    for entry in entries.iter().filter(|entry| !entry.drift.changes.is_empty()) {
        by_changes
            .entry(diff::changes(&entry.drift))
            .or_default()
            .push(entry.contract.route().to_string());
    }

    for (changes, routes) in by_changes {
        ui.note(&format!("{} changed:\n{changes}", routes.join(", ")));
    }
}

pub(super) async fn reject(home: &Location, ui: &Ui, pattern: &Pattern) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let selection = some_matching(&host, ui, pattern).await?;

    let decided = host.reviews().reject(&selection).await?;
    report(ui, &decided);

    if decided.entries.iter().any(|entry| entry.needs_review && entry.state.runs()) {
        ui.note("Where only a minor change was rejected, the approved version still runs.");
    }
    if decided.unchanged > 0 {
        ui.hint("a wildcard rejects only proposals; `gcs revoke` withdraws what is approved");
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn deprecate(
    home: &Location,
    ui: &Ui,
    pattern: &Pattern,
    successor: Option<CapabilityId>,
) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let selection = some_matching(&host, ui, pattern).await?;

    // A mistyped successor would send models to a capability that does not exist.
    if let Some(id) = successor.as_ref().filter(|id| !host.config().groups.contains_key(*id)) {
        some_matching(&host, ui, &id.as_str().parse()?).await?;
    }

    report(ui, &host.reviews().deprecate(&selection, successor.as_ref()).await?);
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn revoke(home: &Location, ui: &Ui, revoke: Revoke) -> Outcome {
    let target = match (revoke.connector, revoke.provider, revoke.pattern) {
        (Some(connector), ..) => RevocationTarget::Connector(connector),
        (_, Some(provider), _) => RevocationTarget::Provider(provider),
        (.., Some(pattern)) => return revoke_matching(home, ui, &pattern).await,
        _ => return Err(Failure::usage("say what to revoke")),
    };
    let host = home.open_with_connectors(ui).await?;

    if revoke.lift {
        host.admin().catalog().readmit(&target, &host.reviewer()).await?;
        ui.result(&json!({ "lifted": true }), || "What it newly offers is proposed again.".into());
        return Ok(ExitCode::SUCCESS);
    }

    let is_meant = |record: &ConnectorRecord| {
        target == RevocationTarget::Connector(record.connector_id.clone())
            || target == RevocationTarget::Provider(record.provider.provider_id.clone())
    };
    if !host.admin().connectors().list().await?.iter().any(is_meant) {
        let message = "there is no such connector or provider; `gcs status` lists them";
        return Err(Failure::new(ErrorKind::NotFound, message));
    }

    report(ui, &host.reviews().revoke_all(&target).await?);
    Ok(ExitCode::SUCCESS)
}

async fn revoke_matching(home: &Location, ui: &Ui, pattern: &Pattern) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let selection = some_matching(&host, ui, pattern).await?;

    report(ui, &host.reviews().revoke(&selection).await?);
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn roll_back(
    home: &Location,
    ui: &Ui,
    id: &Pattern,
    hash: Option<&str>,
) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let selection = some_matching(&host, ui, id).await?;

    let rolled_back = match host.reviews().roll_back(selection.single()?, hash).await {
        Ok(rolled_back) => rolled_back,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let message = format!("{error}; `gcs show {id}` lists them");
            return Err(error.with_message(message).into());
        }
        Err(error) => return Err(error.into()),
    };

    ui.result(&rolled_back, || {
        format!(
            "{} now runs as version {}. Its provider offers:\n{}",
            rolled_back.route,
            rolled_back.contract_hash.short(),
            diff::changes(&rolled_back.provider_offers)
        )
    });
    Ok(ExitCode::SUCCESS)
}

fn report(ui: &Ui, decided: &Decided) {
    let item = |CatalogEntry { contract, .. }: &CatalogEntry| {
        json!({
            "capability_id": contract.capability_id,
            "connector_id": contract.provider.connector_id,
            "contract_hash": contract.contract_hash,
        })
    };
    let contracts: Vec<_> = decided.entries.iter().map(item).collect();

    let value =
        json!({ "state": decided.state, "contracts": contracts, "unchanged": decided.unchanged });
    ui.result(&value, || describe(decided));
}

fn describe(Decided { state, entries, unchanged, .. }: &Decided) -> String {
    let mut text = match &entries[..] {
        [] => format!("Nothing was {state}."),
        [CatalogEntry { contract, .. }] => {
            format!("{} ({}) is now {state}.", contract.route(), contract.operation.class)
        }
        _ => {
            let classes = tally(entries.iter().map(|entry| &*entry.contract));
            format!("{} contracts are now {state}: {classes}.", entries.len())
        }
    };
    if *unchanged > 0 {
        text += &format!(" Left as before: {}.", count(*unchanged, "matching contract"));
    }

    let mut fields = Fields::default();
    if *state == ReviewState::Approved {
        contract::add_reach(&mut fields, &entries.iter().collect::<Vec<_>>());
    }
    format!("{text}\n{}", fields.finish())
}
