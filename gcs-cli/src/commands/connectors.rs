//! `add`, `inspect`, `sign` and `remove`.

use std::process::ExitCode;

use gcs_capability::{
    Builder, Connector, ConnectorConfig, ConnectorId, ConnectorKinds, CredentialReference,
    DiscoveryReport, ErrorKind, Result, Skipped, kinds_of,
};
use serde_json::json;

use super::settings::{absolute_source, configuration, for_inspecting, grpc_address};
use crate::arguments::{Add, Api, Filters};
use crate::failure::{Failure, Outcome};
use crate::host::{Host, Location, configured};
use crate::terminal::Ui;
use crate::terminal::text::table;
use crate::words::contract::tally;
use crate::words::{count, headline};

/// More than this would bury the result; `--json` has them all.
const MAX_SKIPPED_SHOWN: usize = 10;

pub(super) async fn add(home: &Location, ui: &Ui, mut add: Add) -> Outcome {
    if let Add::Wasm { trust_key, .. } = &mut add
        && trust_key.is_empty()
    {
        trust_key.push(home.open()?.tools.public_key());
    }
    let (name, config) = configuration(ui, add)?;
    let _alone = home.lock_connectors()?;
    let host = home.open()?;
    host.check_free(&name)?;
    let report = enrol(&host, ui, &name, config).await?;
    host.admin.shut_down().await;
    let Some(report) = report else {
        let waiting =
            json!({ "connector_id": name, "status": "authorization_needed", "proposed": [] });
        ui.result(&waiting, || format!("Added {name}, which shows what it offers only after `gcs login {name}` or `gcs credentials set {name}`."));
        return Ok(ExitCode::SUCCESS);
    };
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

/// Discovers a connector, and writes it to the configuration. There is no report if it first needs a credential.
pub(super) async fn enrol(
    host: &Host,
    ui: &Ui,
    name: &ConnectorId,
    mut config: ConnectorConfig,
) -> Result<Option<DiscoveryReport>> {
    config.tenant = host.tenant.clone();
    let connector = ConnectorKinds::builtin().make(name, &config)?;
    let is_anonymous = connector.record().authority.credentials.is_empty();
    let report = match ui
        .busy(&format!("Discovering {name}"), host.admin.add_connector(connector))
        .await
    {
        Err(error) if error.kind() == ErrorKind::AuthorizationNeeded => None,
        Err(error)
            if error.kind() == ErrorKind::Unauthorized && is_anonymous && config.kind == "mcp" =>
        {
            config.set("credential", &CredentialReference::brokered()).map(|()| None)?
        }
        report => Some(report?),
    };
    host.file.add_connector(name, &config).map(|()| report)
}

pub(super) async fn inspect(
    home: &Location,
    ui: &Ui,
    source: String,
    api: Api,
    filters: Filters,
) -> Outcome {
    let source = absolute_source(&grpc_address(&source))?;
    let name: ConnectorId = name_after(&source).parse()?;
    let (_, admin) = configured(Builder::new(), &home.config()?)?.build()?;
    let translating = async {
        let mut likeliest = None;
        for kind in kinds_of(&admin, &source, api.remote.allow_private_network).await? {
            let config = for_inspecting(
                ui,
                kind,
                name.clone(),
                source.clone(),
                api.clone(),
                filters.clone(),
            )?;
            match async { admin.inspect(ConnectorKinds::builtin().make(&name, &config)?).await }
                .await
            {
                Ok(inspection) => return Ok(inspection),
                Err(error) => likeliest = likeliest.or(Some(error)),
            }
        }
        Err(likeliest.map_or_else(|| Failure::usage("its format is not known"), Failure::from))
    };
    let inspection = ui.busy("Translating", translating).await?;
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
    let classes = Some(tally(contracts.iter().copied())).filter(|tally| !tally.is_empty());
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
        .trim_end_matches('/')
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

pub(super) fn sign(home: &Location, ui: &Ui, module: &std::path::Path) -> Outcome {
    let bytes = std::fs::read(module)
        .map_err(|error| Failure::io(format_args!("cannot read {}", module.display()), &error))?;
    if !bytes.starts_with(b"\0asm") {
        return Err(Failure::usage(format!("{} is not a WASM module", module.display())));
    }
    let (host, hash) = (home.open()?, gcs_capability::Digest::sha256(&bytes));
    let (signature, key) = (host.admin.sign_module(&hash)?, host.tools.public_key());
    ui.result(&json!({ "hash": hash, "signature": signature, "public_key": key }), || {
        format!("hash = \"{hash}\"\nsignature = \"{signature}\"")
    });
    ui.note(&format!("Others trust it with --trust-key {key}"));
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn remove(home: &Location, ui: &Ui, name: &ConnectorId) -> Outcome {
    let _alone = home.lock_connectors()?;
    let host = home.open()?;
    // Either half may be missing, if somebody edited the configuration by hand.
    let catalogued = match host.admin.remove_connector(name, &host.reviewer()).await {
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        removed => removed.map(|()| true)?,
    };
    let configured =
        host.config.connectors.contains_key(name) && host.file.remove_connector(name)?;
    if !configured && !catalogued {
        return Err(host.unknown_connector(name).into());
    }
    ui.result(&json!({ "removed": name }), || format!("Removed {name}."));
    Ok(ExitCode::SUCCESS)
}

pub(super) fn report_skipped(ui: &Ui, skipped: &[Skipped]) {
    for Skipped { source, reason, .. } in skipped.iter().take(MAX_SKIPPED_SHOWN) {
        ui.warn(&format!("skipped {source}: {reason}"));
    }
    if skipped.len() > MAX_SKIPPED_SHOWN {
        ui.warn(&format!("skipped {} more, which --json lists", skipped.len() - MAX_SKIPPED_SHOWN));
    }
}
