//! `refresh`.

use std::process::ExitCode;

use gcs_capability::admin::DiscoveryReport;
use gcs_capability::{ConnectorId, Host};
use serde_json::json;

use super::connectors::report_skipped;
use crate::failure::Outcome;
use crate::format::contract::changes;
use crate::home::Location;
use crate::terminal::Ui;

pub(super) async fn refresh(home: &Location, ui: &Ui, only: Option<ConnectorId>) -> Outcome {
    let host = home.open().await?;
    let mut enabled = host.config().connectors.clone();
    enabled.retain(|_, connector| !connector.disabled);
    let names = only.map_or_else(|| enabled.into_keys().collect(), |name| vec![name]);

    let (mut reports, mut failed) = (Vec::new(), Vec::new());
    for name in &names {
        match discover(&host, ui, name).await {
            Ok(report) => reports.push(report),
            Err(error) => failed.push(json!({ "connector_id": name, "error": error })),
        }
    }
    host.admin().shut_down().await;
    ui.result(&json!({ "connectors": reports, "failed": failed }), || {
        reports.iter().map(|it| changes(it) + "\n").collect()
    });
    if reports.iter().any(|report| !report.proposed.is_empty() || !report.changed.is_empty()) {
        ui.hint("new and changed contracts wait in `gcs review`");
    }
    Ok(if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub(super) async fn discover(
    host: &Host,
    ui: &Ui,
    name: &ConnectorId,
) -> gcs_capability::Result<DiscoveryReport> {
    let found = ui.busy(&format!("Discovering {name}"), host.connectors().refresh(name)).await;

    match &found {
        Ok(report) => report_skipped(ui, &report.skipped),
        Err(error) => {
            ui.error(&format!("{name}: {error}"));
            if let Some(advice) = crate::advice::on(error, Some(name)) {
                ui.note(&advice);
            }
        }
    }
    found
}
