//! `mandate`.

use std::path::Path;
use std::process::ExitCode;

use gcs_capability::admin::MandateStatus;
use gcs_capability::{Clock, Host, MandateFile, MandateId, SystemClock};
use serde_json::json;

use super::paging::part_of;
use crate::arguments::Mandate;
use crate::failure::Outcome;
use crate::format::mandate::{authority, holder_and_end, limits, spent};
use crate::format::time;
use crate::home::Location;
use crate::terminal::Ui;
use crate::terminal::text::{Fields, one_line, table};

pub(super) async fn run(home: &Location, ui: &Ui, action: Mandate) -> Outcome {
    let host = home.open_with_connectors(ui).await?;

    match action {
        Mandate::Create { file, fence } => create(&host, ui, &file, fence).await?,
        Mandate::List(paging) => {
            let all = host.admin().mandates().list().await?;
            let shown = part_of(&all, paging, ui)?;
            ui.result(&shown, || listing(shown));
        }
        Mandate::Show { id } => {
            let status = host.admin().mandates().get(&id).await?;
            ui.result(&status, || details(&status));
            ui.hint(&format!("`gcs audit list --mandate {id}` shows what was done under it"));
        }
        Mandate::Revoke { id } => revoke(&host, ui, &id).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn create(host: &Host, ui: &Ui, file: &Path, is_fence: bool) -> Outcome<()> {
    let terms = MandateFile::load(file)?.terms(Some(host.user()), SystemClock.now_ms());
    let mandates = host.admin().mandates();
    mandates.check(&terms).await.map_err(|error| error.context(file.display()))?;

    let mandate = if is_fence {
        mandates.fence(terms, &host.reviewer()).await?
    } else {
        mandates.sign(terms, &host.reviewer()).await?
    };

    let status = mandates.get(&mandate.mandate_id).await?;
    ui.result(&status, || details(&status));
    Ok(())
}

pub(super) async fn revoke(host: &Host, ui: &Ui, id: &MandateId) -> Outcome<()> {
    let mandates = host.admin().mandates();
    let is_fence = mandates.get(id).await.is_ok_and(|status| status.mandate.signed_by.is_none());
    mandates.revoke(id, &host.reviewer()).await?;

    ui.result(&json!({ "revoked": id }), || format!("Revoked the mandate {id}."));
    if is_fence {
        ui.note(
            "It was a fence, so those who carry it are stopped. A server that starts again makes a new \
             one; to end what runs unasked, revoke the signed mandate too.",
        );
    }
    Ok(())
}

pub(super) fn listing(all: &[MandateStatus]) -> String {
    if all.is_empty() {
        return "No mandate stands.".into();
    }

    // Each further limit has a row of its own, under the first.
    let mut rows = Vec::new();
    for status in all {
        let mandate = &status.mandate;
        let mut about = [
            mandate.mandate_id.to_string(),
            holder_and_end(mandate),
            authority(mandate),
            spent(status),
        ];

        for line in limits(mandate) {
            let [id, holder, by, spent] = std::mem::take(&mut about);
            rows.push([id, holder, by, spent, line]);
        }
    }
    table(["ID", "HOLDS", "BY", "SPENT", "ALLOWS"], rows)
}

fn details(status: &MandateStatus) -> String {
    let mandate = &status.mandate;

    let mut fields = Fields::default();
    fields.add("purpose", one_line(&json!(mandate.terms.purpose).to_string()));
    fields.add("holds", one_line(&holder_and_end(mandate)));
    fields.add("signed by", one_line(&authority(mandate)));
    fields.add("made", time(mandate.created_at_ms));
    for line in limits(mandate) {
        fields.add("allows", one_line(&line));
    }
    fields.add("spent", spent(status));
    format!("Mandate {}\n{}", mandate.mandate_id, fields.finish())
}
