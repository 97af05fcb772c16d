//! `add`, `inspect`, `refresh` and `remove`.

use std::path::{Path, absolute};
use std::process::ExitCode;

use gcs_capability::{
    Builder, ConnectorConfig, ConnectorId, ConnectorKinds, CredentialReference, DiscoveryReport,
    ErrorKind, FilesSettings, OpenApiConnector, OpenApiSettings, Skipped,
};
use serde_json::json;

use crate::arguments::{Add, Api};
use crate::failure::{Failure, Outcome};
use crate::host::Location;
use crate::terminal::text::{count, headline, table};
use crate::terminal::{Ui, contract};

/// More than this would bury the result; `--json` has them all.
const MAX_SKIPPED_SHOWN: usize = 10;

pub(super) async fn add(home: &Location, ui: &Ui, add: Add) -> Outcome {
    let (name, config) = configuration(ui, add)?;
    let _alone = home.lock_connectors()?;
    let host = home.open()?;
    if host.config.connectors.contains_key(&name) {
        let message =
            format!("there is already a connector {name}; remove it first, or choose another name");
        return Err(Failure::new(ErrorKind::Conflict, message));
    }
    let connector = ConnectorKinds::builtin().make(&name, &config)?;
    let report =
        ui.busy(&format!("Discovering {name}"), host.admin.add_connector(connector)).await?;
    host.file.add_connector(&name, &config)?;
    report_skipped(ui, &report.skipped);
    let entries = host.admin.proposed(&gcs_capability::Pattern::connector(&name)).await?;
    let has_nowhere_to_go = |entry: &gcs_capability::CatalogEntry| {
        let execution = &entry.contract.execution;
        execution.network == gcs_capability::NetworkAccess::Declared
            && execution.destinations.is_empty()
    };
    if entries.iter().any(has_nowhere_to_go) {
        ui.warn("the description names no usable server, so calls will fail until base_url is set");
    }
    let proposed = report.proposed.len() + report.changed.len();
    ui.result(&report, || format!("Added {name} and proposed {}.", count(proposed, "contract")));
    match proposed + report.unchanged {
        0 => ui.warn("it offers no operations"),
        _ => ui.hint(&format!(
            "nothing runs yet; see `gcs review`, then `gcs approve '*@{name}' --reads-only`"
        )),
    }
    Ok(ExitCode::SUCCESS)
}

fn configuration(ui: &Ui, add: Add) -> Outcome<(ConnectorId, ConnectorConfig)> {
    match add {
        Add::Openapi { name, source, api, bearer_env, trust } => {
            let mut settings = api_settings(source, api)?;
            settings.trust = trust.unwrap_or_default();
            settings.credential = bearer_env.map(|variable| bearer(ui, variable)).transpose()?;
            Ok((name, ConnectorConfig::new("openapi", &settings)?))
        }
        Add::Files { name, path, show_hidden, provider } => {
            let mut settings = FilesSettings::new(absolute_text(&path)?);
            (settings.show_hidden, settings.provider) = (show_hidden, provider);
            Ok((name, ConnectorConfig::new("files", &settings)?))
        }
    }
}

fn api_settings(source: String, api: Api) -> Outcome<OpenApiSettings> {
    let mut settings = OpenApiSettings::new(source);
    if !settings.source_is_url() {
        settings.source = absolute_text(Path::new(&settings.source))?;
    }
    settings.base_url = api.base_url;
    settings.provider = api.provider;
    settings.include = api.include;
    settings.allow_plain_http = api.allow_plain_http;
    settings.allow_private_network = api.allow_private_network;
    Ok(settings)
}

fn absolute_text(path: &Path) -> Outcome<String> {
    let absolute = absolute(path).map_err(|error| Failure::io(path.display(), &error))?;
    absolute
        .into_os_string()
        .into_string()
        .map_err(|_| Failure::usage(format!("{} is not Unicode", path.display())))
}

/// `--bearer-env $TOKEN` is an easy slip, and would store the secret as if it were a name.
fn bearer(ui: &Ui, variable: String) -> Outcome<CredentialReference> {
    let is_set = std::env::var_os(&variable).is_some();
    let is_name = !variable.is_empty()
        && variable.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_value = std::env::vars_os().any(|(_, value)| value == variable.as_str());
    let is_upper_case = !variable.bytes().any(|byte| byte.is_ascii_lowercase());
    if !is_name || (!is_set && (is_value || !is_upper_case)) {
        return Err(Failure::usage(
            "--bearer-env takes the name of an environment variable, not its value",
        ));
    }
    if !is_set {
        ui.warn("the variable named by --bearer-env is not set now; calls will need it");
    }
    Ok(CredentialReference::bearer_env(variable))
}

pub(super) async fn inspect(home: &Location, ui: &Ui, source: String, api: Api) -> Outcome {
    let name = name_after(&source);
    let connector = OpenApiConnector::new(&name, api_settings(source, api)?)?;
    let (_, admin) = Builder::new().limits(home.config()?.limits).build()?;
    let inspection = ui.busy("Translating", admin.inspect(connector)).await?;
    let contracts: Vec<_> =
        inspection.proposals.iter().map(|proposal| &proposal.contract).collect();

    #[derive(serde::Serialize)]
    struct Report<'a> {
        contracts: &'a [&'a gcs_capability::CapabilityContract],
        skipped: &'a [Skipped],
    }
    ui.result(&Report { contracts: &contracts, skipped: &inspection.skipped }, || {
        let rows = contracts.iter().map(|it| {
            [
                it.capability_id.to_string(),
                it.operation.class.to_string(),
                headline(&it.description),
            ]
        });
        table(["CAPABILITY", "CLASS", "DESCRIPTION"], rows)
    });
    report_skipped(ui, &inspection.skipped);
    let classes =
        Some(contract::tally(contracts.iter().copied())).filter(|tally| !tally.is_empty());
    ui.note(&format!(
        "{}{}",
        count(contracts.len(), "contract"),
        classes.map(|it| format!(": {it}")).unwrap_or_default()
    ));
    Ok(ExitCode::SUCCESS)
}

/// A connector name from a file's: `github` for `GitHub.v3.yaml`.
fn name_after(source: &str) -> String {
    let file = source
        .split(['?', '#'])
        .next()
        .unwrap_or(source)
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(source);
    let stem = file.split('.').next().unwrap_or(file).to_ascii_lowercase();
    let words: Vec<_> = stem
        .split(|it: char| !it.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() { "api".into() } else { words.join("_").chars().take(40).collect() }
}

pub(super) async fn refresh(home: &Location, ui: &Ui, only: Option<ConnectorId>) -> Outcome {
    let host = home.open()?;
    let names =
        only.map_or_else(|| host.config.connectors.keys().cloned().collect(), |name| vec![name]);
    let (mut reports, mut failed) = (Vec::new(), Vec::new());
    for name in &names {
        let discovering = async {
            host.attach(name).await?;
            host.admin.discover(name).await
        };
        match ui.busy(&format!("Discovering {name}"), discovering).await {
            Ok(report) => {
                report_skipped(ui, &report.skipped);
                reports.push(report);
            }
            Err(error) => {
                ui.error(&format!("{name}: {error}"));
                failed.push(json!({ "connector_id": name, "error": error }));
            }
        }
    }
    ui.result(&json!({ "connectors": reports, "failed": failed }), || {
        reports.iter().map(changes).collect()
    });
    if reports.iter().any(|report| !report.proposed.is_empty() || !report.changed.is_empty()) {
        ui.hint("new and changed contracts wait in `gcs review`");
    }
    Ok(if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn changes(report: &DiscoveryReport) -> String {
    let DiscoveryReport { connector_id, proposed, changed, vanished, unchanged, .. } = report;
    format!(
        "{connector_id}: {} new, {} changed, {} gone, {unchanged} unchanged\n",
        proposed.len(),
        changed.len(),
        vanished.len()
    )
}

pub(super) async fn remove(home: &Location, ui: &Ui, name: &ConnectorId) -> Outcome {
    let _alone = home.lock_connectors()?;
    let host = home.open()?;
    // Either half may be missing, if somebody edited the configuration by hand.
    let catalogued = match host.admin.remove_connector(name, &host.reviewer()).await {
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        removed => removed.map(|()| true)?,
    };
    if !host.file.remove_connector(name)? && !catalogued {
        return Err(host.unknown_connector(name).into());
    }
    ui.result(&json!({ "removed": name }), || format!("Removed {name}."));
    Ok(ExitCode::SUCCESS)
}

fn report_skipped(ui: &Ui, skipped: &[Skipped]) {
    for Skipped { source, reason, .. } in skipped.iter().take(MAX_SKIPPED_SHOWN) {
        ui.warn(&format!("skipped {source}: {reason}"));
    }
    if skipped.len() > MAX_SKIPPED_SHOWN {
        ui.warn(&format!("skipped {} more, which --json lists", skipped.len() - MAX_SKIPPED_SHOWN));
    }
}
