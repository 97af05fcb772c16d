//! `import`.

use std::collections::BTreeMap;
use std::process::ExitCode;

use gcs_capability::{
    ClientSettings, ConnectorConfig, CredentialTerms, ErrorKind, ImportedServer, McpConnector,
    NewCredential, Pattern, Result, SecretKeeping, Skipped, SourceKind, TenantId,
};
use serde_json::{Value, json};

use super::connectors::{enrol, report_skipped};
use super::credentials::{advise, ask_secret, keeping};
use crate::arguments::Import;
use crate::failure::{Failure, Outcome};
use crate::host::{Host, Location};
use crate::terminal::Ui;
use crate::terminal::confirm;
use crate::words::{count, joined};

/// What a desktop client may not pass on, and servers, their toolchains or the keychain need.
const NEEDED: [&str; 5] = ["PATH", "HOME", "USER", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"];

pub(super) async fn import(home: &Location, ui: &Ui, options: Import) -> Outcome {
    let mut found = ClientSettings::read(&options.file, &|name| std::env::var(name).ok())?;
    let _alone = home.lock_connectors()?;
    let host = home.open()?;
    let keeping = keeping(&host, options.secret_store);
    // It is asked at most once.
    let (mut unconfined, mut imported) = (options.no_sandbox.then_some(true), Vec::new());
    let mut failed = Vec::new();
    for server in &mut found.servers {
        if server.settings.needs_secret_in_arguments() {
            if !options.secrets_in_arguments {
                let reason = "it takes a secret as an argument, which every user of this machine could \
                    read; to import it all the same, use --secrets-in-arguments";
                failed.push(Skipped::new(&server.source, reason));
                continue;
            }
            server.settings.secrets_in_arguments = true;
        }
        let mut outcome = adopt(&host, ui, server, &keeping, unconfined == Some(true)).await;
        if unconfined.is_none()
            && ui.is_interactive()
            && outcome.as_ref().is_err_and(|it| it.kind() == ErrorKind::SandboxUnavailable)
        {
            unconfined = Some(confirm("This machine has no sandbox. Run these servers unconfined, with all your rights?").await);
            outcome = adopt(&host, ui, server, &keeping, unconfined == Some(true)).await;
        }
        match outcome {
            Ok(summary) => imported.push(summary),
            Err(error) => failed.push(Skipped::new(&server.source, advise(error))),
        }
    }
    host.admin.shut_down().await;
    let skipped = [&found.skipped[..], &failed].concat();
    report_skipped(ui, &skipped);
    if imported.is_empty() {
        return Err(Failure::new(ErrorKind::InvalidInput, "no server was imported"));
    }
    let own =
        std::env::current_exe().map_err(|error| Failure::io("cannot find this program", &error))?;
    let folder = host.file.path().parent().unwrap_or(host.file.path());
    let mut command = vec![
        own.display().to_string(),
        "--home".into(),
        folder.display().to_string(),
        "serve".into(),
    ];
    command
        .extend((host.tenant != TenantId::default()).then(|| format!("--tenant={}", host.tenant)));
    let environment: BTreeMap<_, _> = NEEDED
        .iter()
        .filter_map(|name| Some(((*name).to_owned(), std::env::var(name).ok()?)))
        .collect();
    let (entry, text) = (
        json!({ "command": command[0], "args": command[1..], "env": environment }),
        found.replacement(&command, &environment),
    );
    ui.note("In the client's settings, this one entry replaces the servers that were imported:");
    ui.result(
        &json!({ "imported": imported, "skipped": skipped, "entry": entry, "text": text }),
        || text.clone(),
    );
    if !ui.json
        && ui.is_interactive()
        && confirm("Nothing runs until you approve it. Review what they offer now?").await
    {
        super::review::review(home, ui, &Pattern::all(), false, false).await?;
    } else {
        ui.hint("see `gcs review`, then `gcs approve '*' --reads-only`");
    }
    Ok(if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// If it fails, nothing of it is left.
async fn adopt(
    host: &Host,
    ui: &Ui,
    server: &mut ImportedServer,
    keeping: &SecretKeeping,
    unconfined: bool,
) -> Result<Value> {
    let (name, settings) = (&server.name, &mut server.settings);
    host.check_free(name)?;
    for allowed in [&mut settings.sandbox.read, &mut settings.sandbox.write] {
        for path in allowed.extract_if(.., |path| {
            path.canonicalize().is_ok_and(|it| host.file.path().starts_with(it))
        }) {
            ui.warn(&format!("{name} is not allowed {}, which holds the home of gcs; name narrower folders in gcs.toml", path.display()));
        }
    }
    if unconfined && !settings.command.is_empty() {
        (settings.no_sandbox, settings.sandbox) = (true, Default::default());
    }
    let adopting = async {
        host.admin.attach_connector(McpConnector::new(name.as_str(), settings.clone())?).await?;
        for (credential, secret) in &mut server.secrets {
            if secret.is_none() && ui.is_interactive() {
                *secret = Some(ask_secret(ui, &format!("{credential} of {name}")).await?);
            }
            let mut new = NewCredential::new(name.clone(), CredentialTerms::default());
            (new.name, new.keeping) = (Some(credential.clone()), keeping.clone());
            if let Some(secret) = secret {
                host.admin.set_secret(&new, secret.clone(), &host.reviewer()).await?;
            }
        }
        let mut config = ConnectorConfig::new("mcp", &*settings)?;
        config.tenant = host.tenant.clone();
        match enrol(host, ui, name, config.clone()).await {
            // The client may well have the variable that this shell lacks.
            Err(error) if error.kind() == ErrorKind::Credential && !server.variables.is_empty() => {
                ui.warn(&format!("{name}: {error}; once it is, run `gcs refresh {name}`"));
                host.file.add_connector(name, &config).map(|()| None)
            }
            enrolled => enrolled,
        }
    };
    let report = match adopting.await {
        Err(error) => {
            let _ = host.admin.remove_connector(name, &host.reviewer()).await;
            return Err(error);
        }
        Ok(report) => report,
    };
    let (settings, mut off) =
        (&server.settings, host.admin.proposed(&Pattern::connector(name)).await?);
    off.retain(|it| {
        it.contract.source.kind == SourceKind::Operation
            && server.disables(&it.contract.source.name)
    });
    host.admin.reject(&off, &host.reviewer()).await?;
    if report.is_none() && server.disables_tools() {
        ui.warn(&format!(
            "{name}: the file switches some of its tools off; reject those once they are proposed"
        ));
    }
    server.notes.iter().for_each(|note| ui.note(&format!("{name}: {note}")));
    let folders = settings.sandbox.write.iter().map(|it| format!("changes {}", it.display()));
    let reads = settings.sandbox.read.iter().map(|it| format!("reads {}", it.display()));
    let rights =
        [(settings.sandbox.network, "uses the network"), (settings.no_sandbox, "runs unconfined")];
    let rights: Vec<_> = rights
        .iter()
        .filter(|it| it.0)
        .map(|it| it.1.to_owned())
        .chain(folders)
        .chain(reads)
        .collect();
    let offered = report.as_ref().map_or_else(
        || format!("it waits for `gcs login {name}` or `gcs credentials set {name}`"),
        |it| count(it.proposed.len(), "contract"),
    );
    ui.note(&format!(
        "{name}: {offered}{}{}",
        if rights.is_empty() { "" } else { "; it " },
        if rights.is_empty() { String::new() } else { joined(&rights) }
    ));
    Ok(
        json!({ "source": server.source, "connector_id": name, "sandbox": settings.sandbox, "proposed": report.map(|it| it.proposed) }),
    )
}
