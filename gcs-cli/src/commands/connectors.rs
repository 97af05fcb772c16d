//! `add`, `inspect`, `sign` and `remove`.

use std::process::ExitCode;

use gcs_capability::connector::Skipped;
use gcs_capability::host::{Added, kinds_of};
use gcs_capability::{
    CatalogEntry, ConnectorConfig, ConnectorId, ConnectorKinds, ErrorKind, Host, McpSettings,
    NetworkAccess, Pattern, SandboxSettings,
};
use serde_json::json;

use super::recipient;
use super::sandbox::Proposer;
use super::settings::{absolute_source, configuration, for_inspecting, grpc_address};
use crate::advice;
use crate::arguments::{Add, Api, Filters, Recipient};
use crate::failure::{Failure, Outcome};
use crate::format::contract::tally;
use crate::format::{count, headline};
use crate::home::Location;
use crate::terminal::Ui;
use crate::terminal::text::table;

/// More than this would bury the result; `--json` has them all.
const MAX_SKIPPED_SHOWN: usize = 10;

pub(super) async fn add(home: &Location, ui: &Ui, mut add: Add, recipient: &Recipient) -> Outcome {
    if let Add::Wasm { trust_key, .. } = &mut add
        && trust_key.is_empty()
    {
        trust_key.push(home.open().await?.tools().public_key());
    }
    let is_sandboxed = runs_in_sandbox(&add);
    let accepts_all = matches!(&add, Add::Mcp(mcp) if mcp.yes);
    let (name, config) = configuration(ui, add)?;

    let host = home.open().await?;
    let sources = recipient::sources(&host, recipient)?;
    let added = if is_sandboxed && config.kind == "mcp" {
        add_server(&host, ui, &name, config, accepts_all).await
    } else {
        ui.busy(&format!("Discovering {name}"), host.connectors().add(&name, config)).await
    };
    let added = added.map_err(|error| {
        // A program that lacks something fails in its own words, which have no code.
        let is_about_the_program = matches!(
            error.kind(),
            ErrorKind::Provider | ErrorKind::Timeout | ErrorKind::Unavailable
        );
        let failure = Failure::from(error);
        if is_sandboxed && is_about_the_program {
            failure.or_advise(advice::SANDBOX)
        } else {
            failure
        }
    })?;
    host.admin().shut_down().await;

    let Added::Discovered(report) = added else {
        let waiting =
            json!({ "connector_id": name, "status": "authorization_needed", "proposed": [] });
        ui.result(&waiting, || {
            format!(
                "Added {name}, which shows what it offers only after `gcs login {name}` or \
                 `gcs credentials set {name}`."
            )
        });
        if sources.is_some() {
            ui.warn("it is not known yet where it sends data; give --may-receive to `gcs approve`");
        }
        return Ok(ExitCode::SUCCESS);
    };
    report_skipped(ui, &report.skipped);
    warn_of_missing_server(&host, ui, &name).await?;

    let proposed = report.proposed.len() + report.changed.len();
    ui.result(&report, || format!("Added {name} and proposed {}.", count(proposed, "contract")));
    match proposed + report.unchanged {
        0 => ui.warn("it offers no operations"),
        _ => ui.hint(&format!(
            "nothing runs yet; see `gcs review`, then `gcs approve '*@{name}' --reads-only`"
        )),
    }

    if let Some(sources) = sources {
        recipient::trust(&host, ui, &name, &sources).await?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Tries the server, and asks the person about what it seems to need.
async fn add_server(
    host: &Host,
    ui: &Ui,
    name: &ConnectorId,
    mut config: ConnectorConfig,
    accepts_all: bool,
) -> gcs_capability::Result<Added> {
    let mut settings: McpSettings = config.settings()?;
    let mut proposer = Proposer::new(host, ui, name, accepts_all);
    proposer.propose(&mut settings, &[]).await;

    let connectors = host.connectors();
    let mut added = loop {
        if settings.sandbox != SandboxSettings::default() {
            config.set("sandbox", &settings.sandbox)?;
        }
        match ui.busy(&format!("Discovering {name}"), connectors.add(name, config.clone())).await {
            Err(error) if proposer.propose(&mut settings, error.refusals()).await.is_some() => {}
            outcome => break outcome,
        }
    };

    if let Ok(Added::Discovered(report)) = &mut added {
        proposer.follow_up(&mut settings, report).await?;
    }
    proposer.tell_of_declined(added.is_ok());
    added
}

fn runs_in_sandbox(add: &Add) -> bool {
    match add {
        Add::Mcp(mcp) => !mcp.command.is_empty() && !mcp.running.no_sandbox,
        Add::Process { running, .. } => !running.no_sandbox,
        _ => false,
    }
}

async fn warn_of_missing_server(host: &Host, ui: &Ui, name: &ConnectorId) -> Outcome<()> {
    let has_nowhere_to_go = |entry: &CatalogEntry| {
        let execution = &entry.contract.execution;
        execution.network == NetworkAccess::Declared && execution.destinations.is_empty()
    };

    let entries = host.admin().proposed(&Pattern::connector(name)).await?;
    if entries.iter().any(has_nowhere_to_go) {
        ui.warn("the description names no usable server, so calls will fail until base_url is set");
    }
    Ok(())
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
    let admin = home.scratch_admin()?;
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
            match async {
                admin.connectors().inspect(ConnectorKinds::builtin().make(&name, &config)?).await
            }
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

pub(super) async fn sign(home: &Location, ui: &Ui, module: &std::path::Path) -> Outcome {
    let bytes = std::fs::read(module)
        .map_err(|error| Failure::io(format_args!("cannot read {}", module.display()), &error))?;
    if !bytes.starts_with(b"\0asm") {
        return Err(Failure::usage(format!("{} is not a WASM module", module.display())));
    }

    let host = home.open().await?;
    let hash = gcs_capability::Digest::sha256(&bytes);
    let signature = host.admin().sign_module(&hash)?;
    let key = host.tools().public_key();

    ui.result(&json!({ "hash": hash, "signature": signature, "public_key": key }), || {
        format!("hash = \"{hash}\"\nsignature = \"{signature}\"")
    });
    ui.note(&format!("Others trust it with --trust-key {key}"));
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn remove(home: &Location, ui: &Ui, name: &ConnectorId) -> Outcome {
    home.open().await?.connectors().remove(name).await?;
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
