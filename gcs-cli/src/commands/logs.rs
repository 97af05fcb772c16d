//! `logs`.

use std::process::ExitCode;

use gcs_capability::ConnectorId;
use gcs_capability::admin::LogLine;
use serde_json::json;

use crate::failure::Outcome;
use crate::format::time;
use crate::home::Location;
use crate::terminal::Ui;
use crate::terminal::text::one_line;

pub(super) async fn show(
    home: &Location,
    ui: &Ui,
    only: Option<ConnectorId>,
    limit: usize,
) -> Outcome {
    let host = home.open_existing().await?;
    let names = only
        .clone()
        .map_or_else(|| host.config().connectors.keys().cloned().collect(), |name| vec![name]);

    let mut lines = Vec::new();
    for name in &names {
        lines.extend(
            host.admin().connectors().log(name).await?.into_iter().map(|line| (name, line)),
        );
    }
    // A connector that could not be added has a log too, so only an empty one makes its name a mistake.
    if let Some(name) = only.as_ref().filter(|_| lines.is_empty()) {
        host.connectors().config(name)?;
    }
    lines.sort_by_key(|(_, line)| line.timestamp_ms);
    lines.drain(..lines.len().saturating_sub(limit));

    let as_json = |(name, line): &(&ConnectorId, LogLine)| {
        let mut item = json!(line);
        item["connector_id"] = json!(name);
        item
    };
    // A bar marks a program's own words, so that they cannot pass for ours.
    let as_text = |(name, line): &(&ConnectorId, LogLine)| {
        format!(
            "{}  {name}{} {}\n",
            time(line.timestamp_ms),
            if line.is_output { " |" } else { ":" },
            one_line(&line.text)
        )
    };
    ui.result(&lines.iter().map(as_json).collect::<Vec<_>>(), || {
        lines.iter().map(as_text).collect()
    });

    if lines.is_empty() {
        ui.note("Nothing was logged on this machine.");
    }
    Ok(ExitCode::SUCCESS)
}
