//! `lock` and `check`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;

use gcs_capability::admin::{Adoption, AdoptionPlan};
use gcs_capability::contract::{Grade, Lockfile};
use gcs_capability::files::{Readers, read_text, replace_file};
use gcs_capability::{Error, ErrorKind};
use serde_json::json;

use super::drift::discover;
use crate::failure::{Failure, Outcome};
use crate::format::contract::tally;
use crate::format::count;
use crate::home::{Location, open_and_warn, warn};
use crate::terminal::text::Fields;
use crate::terminal::{Ui, confirm, contract, diff};

pub(super) async fn lock(home: &Location, ui: &Ui, path: &Path) -> Outcome {
    if home.holds(path) && path.extension().is_none_or(|it| it != "lock") {
        return Err(Failure::usage("inside the home, a lock's name must end in .lock"));
    }
    let host = open_and_warn(home.builder().must_exist(), ui).await?;
    let lock = host.admin().locks().make().await?;
    replace_file(path, lock.to_text()?.as_bytes(), Readers::Usual)
        .map_err(|error| Error::invalid(format!("cannot write {}: {error}", path.display())))?;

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
    let lock = read_lock(path)?;
    let host = home.open().await?;
    for warning in host.connectors().attach_all().await? {
        warn(ui, &warning);
    }

    let check = ui.busy("Checking", host.admin().locks().check(&lock)).await;
    host.admin().shut_down().await;
    let material =
        check.drifted.values().filter(|drift| drift.grade() == Some(Grade::Material)).count();
    ui.result(&check, || {
        let drifted: String = check.drifted.iter().map(|(route, drift)| format!("{route}\n{}\n\n", diff::changes(drift))).collect();
        let gone: String = check.vanished.iter().map(|route| format!("{route} is no longer offered\n")).collect();
        let (minor, vanished) = (check.drifted.len() - material, check.vanished.len());
        format!("{drifted}{gone}{material} changed materially, {vanished} gone, {minor} with minor changes, {} unchanged.", check.unchanged)
    });
    for (name, error) in &check.unchecked {
        let why = if host.config().connectors.contains_key(name) {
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

pub(super) async fn adopt(home: &Location, ui: &Ui, path: &Path, yes: bool) -> Outcome {
    let lock = read_lock(path)?;
    let host = home.open().await?;
    for name in lock.contracts.values().map(|it| &it.provider.connector_id).collect::<BTreeSet<_>>()
    {
        // What could not be discovered is reported, and is then among the contracts left out.
        drop(discover(&host, ui, name).await);
    }
    let AdoptionPlan { adoptions, left_out, .. } =
        host.admin().locks().plan_adoption(&lock).await?;
    let mut fields = Fields::default();
    contract::add_reach(&mut fields, &adoptions.iter().map(|it| &it.entry).collect::<Vec<_>>());
    for Adoption { entry, locked, correction, .. } in &adoptions {
        for what in correction.iter().flat_map(|it| it.lowers(&entry.contract)) {
            fields.add("note", format!("{}: THE LOCK LOWERS {what}", locked.route()));
        }
    }
    let (number, classes) =
        (count(adoptions.len(), "contract"), tally(adoptions.iter().map(|it| &it.locked)));
    ui.note(&format!("The lock has {number} to approve here: {classes}\n{}", fields.finish()));
    left_out.iter().for_each(|it| ui.warn(&format!("{} is left out: {}", it.source, it.reason)));
    let question = "Approve them with these folders, credentials and commands?";
    if !(yes || adoptions.is_empty() || (ui.is_interactive() && confirm(question).await)) {
        return Err(Failure::new(
            ErrorKind::Cancelled,
            "nothing was approved; without a terminal, confirm with --yes",
        ));
    }
    let (admin, by, mut approved) = (host.admin(), &host.reviewer(), Vec::new());
    for adoption in &adoptions {
        admin.locks().adopt(adoption, by).await?;
        approved.push(
            json!({ "route": adoption.locked.route(), "resources": adoption.entry.resources }),
        );
    }
    admin.shut_down().await;
    ui.result(&json!({ "approved": approved, "left_out": left_out }), || {
        format!("Approved {number}.")
    });
    Ok(if left_out.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
