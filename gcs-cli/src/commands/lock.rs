//! `lock` and `check`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use gcs_capability::{
    CapabilityContract, CatalogEntry, Correction, Drift, ErrorKind, Grade, Lockfile, Pattern,
    ReviewState,
};
use serde_json::json;

use super::audit::read_text;
use super::drift::discover;
use crate::failure::{Failure, Outcome};
use crate::host::{Host, Location};
use crate::terminal::text::Fields;
use crate::terminal::{Ui, confirm, contract, diff};
use crate::words::contract::tally;
use crate::words::count;

pub(super) async fn lock(home: &Location, ui: &Ui, path: &Path) -> Outcome {
    if home.holds(path) && path.extension().is_none_or(|it| it != "lock") {
        return Err(Failure::usage("inside the home, a lock's name must end in .lock"));
    }
    let host = home.open_existing()?;
    host.attach_all(ui).await?;
    let lock = host.admin.lock().await?;
    let (text, partial) = (lock.to_text()?, path.with_added_extension("partial"));
    let written =
        std::fs::File::create(&partial).and_then(|mut file| file.write_all(text.as_bytes()));
    written
        .and_then(|()| std::fs::rename(&partial, path))
        .map_err(|error| Failure::io(format_args!("cannot write {}", path.display()), &error))?;
    let locked = lock.contracts.len();
    ui.result(&json!({ "path": path, "contracts": locked }), || {
        format!("Locked {} in {}.", count(locked, "contract"), path.display())
    });
    Ok(ExitCode::SUCCESS)
}

fn read_lock(path: &Path) -> Outcome<Lockfile> {
    Ok(Lockfile::parse(&read_text(path)?)
        .map_err(|error| error.context(format!("{} is not a usable lock", path.display())))?)
}

pub(super) async fn check(home: &Location, ui: &Ui, path: &Path) -> Outcome {
    let (lock, host) = (read_lock(path)?, home.open()?);
    for (name, config) in &host.config.connectors {
        host.attach_or_warn(ui, name, config).await;
    }
    let check = ui.busy("Checking", host.admin.check_lock(&lock)).await;
    host.admin.shut_down().await;
    let material =
        check.drifted.values().filter(|drift| drift.grade() == Some(Grade::Material)).count();
    ui.result(&check, || {
        let drifted: String = check.drifted.iter().map(|(route, drift)| format!("{route}\n{}\n\n", diff::changes(drift))).collect();
        let gone: String = check.vanished.iter().map(|route| format!("{route} is no longer offered\n")).collect();
        let (minor, vanished) = (check.drifted.len() - material, check.vanished.len());
        format!("{drifted}{gone}{material} changed materially, {vanished} gone, {minor} with minor changes, {} unchanged.", check.unchanged)
    });
    for (name, error) in &check.unchecked {
        let why = if host.config.connectors.contains_key(name) {
            error.to_string()
        } else {
            "it is not in gcs.toml".into()
        };
        ui.error(&format!("{name} could not be checked: {why}"));
    }
    Ok(ExitCode::from(if material + check.vanished.len() > 0 {
        3
    } else {
        u8::from(!check.unchecked.is_empty())
    }))
}

/// An entry that waits, and that is as the lock has it once it is corrected.
struct Adoption<'a> {
    entry: CatalogEntry,
    locked: &'a CapabilityContract,
    correction: Option<&'a Correction>,
}

pub(super) async fn adopt(home: &Location, ui: &Ui, path: &Path, yes: bool) -> Outcome {
    let (lock, host) = (read_lock(path)?, home.open()?);
    for name in lock.contracts.values().map(|it| &it.provider.connector_id).collect::<BTreeSet<_>>()
    {
        // What could not be discovered is reported, and is then among the contracts left out.
        drop(discover(&host, ui, name).await);
    }
    let (adoptions, left_out) = matching(&host, &lock).await?;
    let mut fields = Fields::default();
    contract::add_reach(&mut fields, &adoptions.iter().map(|it| &it.entry).collect::<Vec<_>>());
    for Adoption { entry, locked, correction } in &adoptions {
        for what in correction.iter().flat_map(|it| it.lowers(&entry.contract)) {
            fields.add("note", format!("{}: THE LOCK LOWERS {what}", locked.route()));
        }
    }
    let (number, classes) =
        (count(adoptions.len(), "contract"), tally(adoptions.iter().map(|it| it.locked)));
    ui.note(&format!("The lock has {number} to approve here: {classes}\n{}", fields.finish()));
    left_out.iter().for_each(|(route, why)| ui.warn(&format!("{route} is left out: {why}")));
    let question = "Approve them with these folders, credentials and commands?";
    if !(yes || adoptions.is_empty() || (ui.is_interactive() && confirm(question).await)) {
        return Err(Failure::new(
            ErrorKind::Cancelled,
            "nothing was approved; without a terminal, confirm with --yes",
        ));
    }
    let (admin, by, mut approved) = (&host.admin, &host.reviewer(), Vec::new());
    for Adoption { mut entry, locked, correction } in adoptions {
        if let Some(correction) = correction {
            entry = admin.correct(&entry, correction.clone(), by).await?;
        }
        admin.adopt(&entry, locked, by).await?;
        if let Some(successor) = lock.deprecated.get(&locked.route()) {
            admin
                .deprecate(
                    &admin.list(&locked.route().parse()?).await?.entries,
                    successor.as_ref(),
                    by,
                )
                .await?;
        }
        approved.push(json!({ "route": locked.route(), "resources": entry.resources }));
    }
    admin.shut_down().await;
    ui.result(&json!({ "approved": approved, "left_out": left_out }), || {
        format!("Approved {number}.")
    });
    Ok(if left_out.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// What can be adopted, and why the lock's other contracts cannot. It changes nothing.
async fn matching<'a>(
    host: &Host,
    lock: &'a Lockfile,
) -> Outcome<(Vec<Adoption<'a>>, Vec<(String, &'static str)>)> {
    let entries = host.admin.list(&Pattern::all()).await?.entries;
    let key = |it: &CapabilityContract| {
        (it.provider.connector_id.clone(), it.source.kind, it.source.name.clone())
    };
    let mut offered: BTreeMap<_, _> =
        entries.into_iter().filter(|it| it.available).map(|it| (key(&it.contract), it)).collect();
    let (mut adoptions, mut left_out) = (Vec::new(), Vec::new());
    for (route, locked) in &lock.contracts {
        let mut leave = |why| left_out.push((route.clone(), why));
        let Some(entry) = offered.remove(&key(locked)) else {
            leave("it is not offered here");
            continue;
        };
        let correction = lock
            .corrections
            .get(route)
            .filter(|(class, _)| *class == entry.contract.operation.class)
            .map(|it| &it.1);
        let mut corrected = CapabilityContract::clone(&entry.contract);
        correction.inspect(|it| it.apply(&mut corrected));
        if matches!(entry.state, ReviewState::Revoked | ReviewState::Rejected) {
            leave("it was turned down on this machine");
        } else if Drift::between(locked, &corrected, &entry.findings).grade()
            == Some(Grade::Material)
        {
            leave("it differs from the lock, as `gcs check` shows");
        } else if entry
            .running()
            .is_none_or(|running| running.contract_hash != locked.contract_hash)
        {
            adoptions.push(Adoption { entry, locked, correction });
        }
    }
    Ok((adoptions, left_out))
}
