//! `approve`, `reject`, `deprecate`, `revoke` and `rollback`.

use std::process::ExitCode;

use gcs_capability::{
    CapabilityId, CatalogEntry, Correction, Digest, Drift, ErrorKind, Pattern, ReviewState,
    Supplier,
};
use serde_json::json;

use super::selection::{refuse_ambiguity, some_matching};
use super::shown::Shown;
use crate::arguments::{Approve, Revoke};
use crate::failure::{Failure, Outcome};
use crate::host::Location;
use crate::terminal::text::Fields;
use crate::terminal::{Ui, contract, diff};
use crate::words::contract::tally;
use crate::words::count;

pub(super) async fn approve(
    home: &Location,
    ui: &Ui,
    Approve { pattern, reads_only, class, hash }: &Approve,
) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let mut entries = some_matching(&host, ui, pattern).await?;
    let matched = entries.len();
    entries.retain(|entry| {
        let corrected = class.is_some_and(|class| class != entry.contract.operation.class);
        let was_deprecated =
            entry.review.as_ref().is_some_and(|it| it.state == ReviewState::Deprecated);
        let wanted = match entry.state {
            _ if entry.needs_review && !was_deprecated => true,
            ReviewState::Approved => corrected || (pattern.is_exact() && entry.approved.is_some()),
            // A wildcard must not quietly undo what somebody decided.
            _ => pattern.is_exact(),
        };
        wanted && entry.available && (!reads_only || entry.contract.is_read())
    });
    if pattern.is_exact() {
        refuse_ambiguity(pattern, &entries)?;
    }
    let shown = Shown::load(home);
    match hash {
        None => shown.check(&entries, pattern)?,
        Some(hash) => shown.check_hash(&entries, hash)?,
    }
    if let Some(entry) =
        entries.iter().find(|entry| !entry.lowered.is_empty() && !pattern.is_exact())
    {
        let (id, what) = (&entry.contract.capability_id, entry.lowered.join(" and "));
        return Err(Failure::usage(format!(
            "a model lowered {what} of {id}; to approve that, name it exactly"
        )));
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
            let mut correction =
                entry.amendment.clone().map_or_else(Correction::default, |it| it.correction);
            correction.class = Some(class);
            *entry = host.admin.correct(entry, correction, &host.reviewer()).await?;
        }
    }
    ui.busy("Signing", host.admin.approve(&entries, &host.reviewer())).await?;
    shown.forget(&entries)?;
    for entry in entries.iter().filter(|entry| class.is_none() && !entry.drift.changes.is_empty()) {
        ui.note(&format!("{} changed:\n{}", entry.contract.route(), diff::changes(&entry.drift)));
    }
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
    successor: Option<CapabilityId>,
) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let mut entries = some_matching(&host, ui, pattern).await?;
    let matched = entries.len();
    entries.retain(|entry| match state {
        ReviewState::Rejected => entry.needs_review || (pattern.is_exact() && entry.state.runs()),
        ReviewState::Deprecated => entry.state == ReviewState::Approved,
        _ => entry.state != state,
    });
    let (admin, by) = (&host.admin, &host.reviewer());
    match state {
        ReviewState::Rejected => admin.reject(&entries, by).await?,
        ReviewState::Deprecated => {
            if let Some(id) = successor.as_ref().filter(|id| !host.config.groups.contains_key(*id))
            {
                some_matching(&host, ui, &id.as_str().parse()?).await?;
            }
            admin.deprecate(&entries, successor.as_ref(), by).await?;
        }
        _ => admin.revoke(&entries, by).await?,
    }
    report(ui, state, &entries, matched);
    if state == ReviewState::Rejected
        && entries.iter().any(|entry| entry.needs_review && entry.state.runs())
    {
        ui.note("Where only a minor change was rejected, the approved version still runs.");
    }
    if state == ReviewState::Rejected && entries.len() < matched {
        ui.hint("a wildcard rejects only proposals; `gcs revoke` withdraws what is approved");
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn revoke(home: &Location, ui: &Ui, revoke: Revoke) -> Outcome {
    let supplier = match (revoke.pattern, revoke.connector, revoke.provider) {
        (_, Some(connector), _) => Supplier::Connector(connector),
        (_, _, Some(provider)) => Supplier::Provider(provider),
        (pattern, ..) => {
            let pattern = pattern.ok_or_else(|| Failure::usage("say what to revoke"))?;
            return withdraw(home, ui, &pattern, ReviewState::Revoked, None).await;
        }
    };
    let host = home.open_with_connectors(ui).await?;
    if revoke.lift {
        host.admin.readmit_supplier(&supplier, &host.reviewer()).await?;
        ui.result(&json!({ "lifted": true }), || "What it newly offers is proposed again.".into());
        return Ok(ExitCode::SUCCESS);
    }
    let is_meant = |it: &gcs_capability::ConnectorRecord| {
        [
            Supplier::Connector(it.connector_id.clone()),
            Supplier::Provider(it.provider.provider_id.clone()),
        ]
        .contains(&supplier)
    };
    if !host.admin.connectors().await?.iter().any(is_meant) {
        return Err(Failure::new(
            ErrorKind::NotFound,
            "there is no such connector or provider; `gcs status` lists them",
        ));
    }
    let revoked = host.admin.revoke_supplier(&supplier, &host.reviewer()).await?;
    report(ui, ReviewState::Revoked, &revoked, revoked.len());
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn roll_back(
    home: &Location,
    ui: &Ui,
    id: &Pattern,
    hash: Option<&str>,
) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let entries = some_matching(&host, ui, id).await?;
    refuse_ambiguity(id, &entries)?;
    for entry in &entries {
        let running = entry.running().map(|contract| contract.contract_hash);
        let others = entry.versions.iter().filter(|version| Some(version.contract_hash) != running);
        let wanted = others.filter(|it| {
            hash.map_or(it.approved_at_ms.is_some(), |hash| starts_with(it.contract_hash, hash))
        });
        let missing = || {
            Failure::new(
                ErrorKind::NotFound,
                format!("{id} has no such other version; `gcs show {id}` lists them"),
            )
        };
        let to =
            wanted.max_by_key(|version| version.approved_at_ms).ok_or_else(missing)?.contract_hash;
        let behind =
            Drift::between(&host.admin.contract_version(entry, &to).await?, &entry.contract, &[]);
        host.admin.roll_back(entry, to, &host.reviewer()).await?;
        ui.result(&json!({ "route": entry.contract.route(), "contract_hash": to, "provider_offers": behind }), || {
            format!("{} now runs as version {}. Its provider offers:\n{}", entry.contract.route(), to.short(), diff::changes(&behind))
        });
    }
    Ok(ExitCode::SUCCESS)
}

/// Fewer than eight digits could be matched by chance, or by design.
pub(super) fn starts_with(hash: Digest, given: &str) -> bool {
    let digits = given.trim_start_matches("sha256:");
    digits.len() >= 8 && hash.to_string().trim_start_matches("sha256:").starts_with(digits)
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
        let classes = tally(entries.iter().map(|entry| &*entry.contract));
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
