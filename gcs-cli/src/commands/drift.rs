//! `refresh`, `lock` and `check`.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use gcs_capability::{
    CatalogEntry, ConnectorId, DiscoveryReport, Drift, Grade, Lockfile, Pattern, ReviewState,
};
use serde_json::json;

use super::audit::read_text;
use super::connectors::report_skipped;
use crate::failure::{Failure, Outcome};
use crate::host::{Host, Location};
use crate::terminal::text::{Fields, count};
use crate::terminal::{Ui, confirm, contract, diff};

pub(super) async fn refresh(home: &Location, ui: &Ui, only: Option<ConnectorId>) -> Outcome {
    let host = home.open()?;
    let names =
        only.map_or_else(|| host.config.connectors.keys().cloned().collect(), |name| vec![name]);
    let (mut reports, mut failed) = (Vec::new(), Vec::new());
    for name in &names {
        match discover(&host, ui, name).await {
            Ok(report) => reports.push(report),
            Err(error) => failed.push(json!({ "connector_id": name, "error": error })),
        }
    }
    host.admin.shut_down().await;
    ui.result(&json!({ "connectors": reports, "failed": failed }), || {
        reports.iter().map(|it| changes(it) + "\n").collect()
    });
    if reports.iter().any(|report| !report.proposed.is_empty() || !report.changed.is_empty()) {
        ui.hint("new and changed contracts wait in `gcs review`");
    }
    Ok(if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn discover(
    host: &Host,
    ui: &Ui,
    name: &ConnectorId,
) -> gcs_capability::Result<DiscoveryReport> {
    let discovering = async {
        host.attach(name).await?;
        host.admin.discover(name).await
    };
    let found = ui.busy(&format!("Discovering {name}"), discovering).await;
    found
        .inspect(|report| report_skipped(ui, &report.skipped))
        .inspect_err(|error| ui.error(&format!("{name}: {error}")))
}

pub(super) fn changes(report: &DiscoveryReport) -> String {
    let DiscoveryReport { connector_id, proposed, changed, suspended, vanished, unchanged, .. } =
        report;
    let [new, changed, suspended, gone] = [proposed, changed, suspended, vanished].map(Vec::len);
    format!(
        "{connector_id}: {new} new, {changed} changed ({suspended} suspended), {gone} gone, {unchanged} unchanged"
    )
}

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

pub(super) async fn adopt(home: &Location, ui: &Ui, path: &Path, yes: bool) -> Outcome {
    let (lock, host) = (read_lock(path)?, home.open()?);
    let names: std::collections::BTreeSet<_> =
        lock.contracts.values().map(|it| &it.provider.connector_id).collect();
    for name in names {
        // What could not be discovered is reported, and is then among the contracts left out.
        drop(discover(&host, ui, name).await);
    }
    let (adopted, left_out) = matching(&host, &lock).await?;
    let mut fields = Fields::default();
    contract::add_reach(&mut fields, &adopted.iter().collect::<Vec<_>>());
    let classes = contract::tally(adopted.iter().map(|entry| &*entry.contract));
    ui.note(&format!(
        "The lock has {} to approve here: {classes}\n{}",
        count(adopted.len(), "contract"),
        fields.finish()
    ));
    left_out.iter().for_each(|(route, why)| ui.warn(&format!("{route} is left out: {why}")));
    if !yes
        && !adopted.is_empty()
        && ui.is_interactive()
        && !confirm("Approve them with these folders, credentials and commands?").await
    {
        return Err(Failure::new(gcs_capability::ErrorKind::Cancelled, "nothing was approved"));
    }
    host.admin.approve(&adopted, &host.reviewer()).await?;
    host.admin.shut_down().await;
    let item = |entry: &CatalogEntry| json!({ "route": entry.contract.route(), "resources": entry.resources });
    let value =
        json!({ "approved": adopted.iter().map(item).collect::<Vec<_>>(), "left_out": left_out });
    ui.result(&value, || format!("Approved {}.", count(adopted.len(), "contract")));
    Ok(if left_out.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The entries that wait and are as the lock has them, and why the lock's others are not.
async fn matching(
    host: &Host,
    lock: &Lockfile,
) -> Outcome<(Vec<CatalogEntry>, Vec<(String, &'static str)>)> {
    let entries = host.admin.list(&Pattern::all()).await?.entries;
    let key = |it: &gcs_capability::CapabilityContract| {
        (it.provider.connector_id.clone(), it.source.kind, it.source.name.clone())
    };
    let mut offered: std::collections::BTreeMap<_, _> =
        entries.into_iter().filter(|it| it.available).map(|it| (key(&it.contract), it)).collect();
    let (mut adopted, mut left_out) = (Vec::new(), Vec::new());
    for (route, locked) in &lock.contracts {
        let mut leave = |why| left_out.push((route.clone(), why));
        let Some(mut entry) = offered.remove(&key(locked)) else {
            leave("it is not offered here");
            continue;
        };
        if matches!(entry.state, ReviewState::Revoked | ReviewState::Rejected) {
            leave("it was turned down on this machine");
            continue;
        }
        if entry.running().is_some_and(|running| running.contract_hash == locked.contract_hash) {
            continue;
        }
        if let Some((_, correction)) = lock
            .corrections
            .get(route)
            .filter(|(class, _)| *class == entry.contract.operation.class)
        {
            entry = host.admin.correct(&entry, correction.clone(), &host.reviewer()).await?;
        }
        match Drift::between(locked, &entry.contract, &entry.findings).grade() {
            None => adopted.push(entry),
            Some(_) => leave("it differs from the lock, as `gcs check` shows"),
        }
    }
    Ok((adopted, left_out))
}
