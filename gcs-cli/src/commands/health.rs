//! `status` and `test`.

use std::process::ExitCode;

use gcs_capability::ConnectorId;
use gcs_capability::admin::ConnectorStatus;
use serde_json::json;

use super::connectors::report_skipped;
use super::list_cost::ListCost;
use crate::failure::Outcome;
use crate::format::contract::health;
use crate::format::{count, joined, time};
use crate::home::Location;
use crate::terminal::Ui;
use crate::terminal::text::{Fields, table};

/// One cause, such as a missing base URL, may fail every contract.
const MAX_PROBLEMS_SHOWN: usize = 10;

pub(super) async fn status(home: &Location, ui: &Ui) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let all = host.admin().connectors().status().await?;
    let cost = ListCost::of(&host).await?;
    let item = |status: &ConnectorStatus| {
        let mut item = json!(status);
        item["list_tokens"] = cost.tokens_of(&status.connector.connector_id).into();
        item["connector_id"] = json!(status.connector.connector_id);
        item["reputation"]["score"] = status.reputation.score().into();
        item["provider_reputation"]["score"] = status.provider_reputation.score().into();
        item
    };
    let row = |status: &ConnectorStatus| {
        let (own, provider) = (&status.reputation, &status.provider_reputation);
        let waiting =
            (status.needs_review > 0).then(|| format!("{} to review", status.needs_review));
        let health = match status.paused_until_ms {
            _ if status.is_revoked => "revoked".into(),
            Some(until) => format!("paused until {}", time(until)),
            None => health(status.health).into(),
        };
        [
            status.connector.connector_id.to_string(),
            status.connector.connector_type.to_string(),
            health,
            format!("{:.2}", own.score()),
            format!("{} {:.2}", status.connector.provider.provider_id, provider.score()),
            format!("{:.0} ok, {:.0} failed", own.successes, own.failures),
            own.latency_ms().map(|ms| format!("{ms:.0} ms")).unwrap_or_default(),
            cost.tokens_of(&status.connector.connector_id).to_string(),
            joined(
                status
                    .contracts
                    .iter()
                    .map(|(state, number)| format!("{number} {state}"))
                    .chain(waiting),
            ),
        ]
    };
    let header = [
        "CONNECTOR",
        "KIND",
        "HEALTH",
        "REPUTATION",
        "PROVIDER",
        "CALLS",
        "LATENCY",
        "TOKENS",
        "CONTRACTS",
    ];
    ui.result(&all.iter().map(item).collect::<Vec<_>>(), || {
        format!("{}\n{}", table(header, all.iter().map(row)).trim_end(), cost.summary())
    });

    let config = host.config();
    let disabled = joined(
        config.connectors.iter().filter(|(_, connector)| connector.disabled).map(|(name, _)| name),
    );
    if !disabled.is_empty() {
        ui.note(&format!("Disabled: {disabled}."));
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn test(home: &Location, ui: &Ui, name: &ConnectorId) -> Outcome {
    let host = home.open().await?;
    host.connectors().attach(name).await?;
    let trial = ui.busy(&format!("Trying {name}"), host.admin().connectors().trial(name)).await?;
    host.admin().shut_down().await;
    report_skipped(ui, &trial.skipped);
    ui.result(&trial, || {
        let mut fields = Fields::default();
        fields.add("provider", health(trial.health));
        fields.add("proposes", count(trial.contracts, "valid contract"));
        fields.add("plans", format!("{} of them, from made-up arguments", trial.planned));
        for problem in trial.problems.iter().take(MAX_PROBLEMS_SHOWN) {
            fields.add("problem", format!("{}: {}", problem.source, problem.reason));
        }
        format!(
            "{name} has {}. No operation was run, so a credential may yet be refused.\n{}",
            count(trial.problems.len(), "problem"),
            fields.finish()
        )
    });
    Ok(if trial.problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
