//! `import`.

use std::collections::BTreeMap;
use std::process::ExitCode;

use gcs_capability::connector::Skipped;
use gcs_capability::host::{Added, ImportOptions, Imported, ImportedServer};
use gcs_capability::{
    ClientSettings, ErrorKind, Host, McpSettings, Result, SandboxSettings, TenantId,
};
use serde_json::{Value, json};

use super::connectors::report_skipped;
use super::credentials::ask_secret;
use super::sandbox::Proposer;
use crate::advice;
use crate::arguments::{Import, Review, SecretStore};
use crate::failure::{Failure, Outcome};
use crate::format::{count, joined, sandbox};
use crate::home::Location;
use crate::terminal::{Ui, confirm};

/// What a desktop client may not pass on, and servers, their toolchains or the keychain need.
const NEEDED: [&str; 5] = ["PATH", "HOME", "USER", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"];

const SECRET_IN_ARGUMENTS: &str = "it takes a secret as an argument, which every user of this \
    machine could read; to import it all the same, use --secrets-in-arguments";

/// Imports one server after another, and asks the person for what is missing.
struct Importer<'a> {
    host: &'a Host,
    ui: &'a Ui,
    options: ImportOptions,
    /// Whether the person agreed beforehand to all that is proposed.
    accepts_all: bool,
    /// Whether to offer running without a sandbox, which is asked at most once.
    may_offer_no_sandbox: bool,
}

pub(super) async fn import(home: &Location, ui: &Ui, arguments: Import) -> Outcome {
    let mut found = ClientSettings::read(&arguments.file, &|name| std::env::var(name).ok())?;
    let host = home.open().await?;

    let mut options = ImportOptions::default();
    options.no_sandbox = arguments.no_sandbox;
    options.secrets_in_arguments = arguments.secrets_in_arguments;
    options.secrets_in_home = matches!(arguments.secret_store, SecretStore::File);

    let may_offer_no_sandbox = !arguments.no_sandbox && ui.is_interactive();
    let mut importer =
        Importer { host: &host, ui, options, accepts_all: arguments.yes, may_offer_no_sandbox };

    let mut imported = Vec::new();
    let mut failed = Vec::new();
    for server in &mut found.servers {
        if server.settings.needs_secret_in_arguments() && !arguments.secrets_in_arguments {
            failed.push(Skipped::new(&server.source, SECRET_IN_ARGUMENTS));
            continue;
        }
        match importer.import(server).await {
            Ok(outcome) => imported.push(report(ui, server, outcome)),
            Err(error) => failed.push(Skipped::new(&server.source, reason_to_skip(error))),
        }
    }
    host.admin().shut_down().await;

    let skipped = [&found.skipped[..], &failed].concat();
    report_skipped(ui, &skipped);
    if imported.is_empty() {
        return Err(Failure::new(ErrorKind::InvalidInput, "no server was imported"));
    }

    let command = serve_command(&host)?;
    let environment: BTreeMap<_, _> = NEEDED
        .iter()
        .filter_map(|name| Some(((*name).to_owned(), std::env::var(name).ok()?)))
        .collect();
    let entry = json!({ "command": command[0], "args": command[1..], "env": environment });
    let text = found.replacement(&command, &environment);

    ui.note("In the client's settings, this one entry replaces the servers that were imported:");
    let value = json!({ "imported": imported, "skipped": skipped, "entry": entry, "text": text });
    ui.result(&value, || text.clone());

    let question = "Nothing runs until you approve it. Review what they offer now?";
    if !ui.json && ui.is_interactive() && confirm(question).await {
        super::review::review(home, ui, Review::default()).await?;
    } else {
        ui.hint("see `gcs review`, then `gcs approve '*' --reads-only`");
    }
    Ok(if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub(super) async fn undo(home: &Location, ui: &Ui, file: &std::path::Path) -> Outcome {
    let host = home.open_existing().await?;
    let undone = ui.busy("Removing", host.connectors().undo_import(file)).await?;

    ui.result(&undone, || {
        let next = match &undone.entries {
            Some(entries) => format!("Put the entries in {} back there, and then delete that file, which has their secrets.", entries.display()),
            None => "It still has all their entries.".into(),
        };
        format!("Removed {}, which came from {}. {next}", joined(&undone.removed), file.display())
    });
    if host.config().connectors.is_empty() {
        ui.note("No connector is left, so take the entry gcs out of the client's settings too.");
    }
    Ok(ExitCode::SUCCESS)
}

impl Importer<'_> {
    async fn import(&mut self, server: &mut ImportedServer) -> Result<Imported> {
        let name = server.name.clone();

        // It gets only what the person confirms.
        server.settings.sandbox = SandboxSettings::default();
        self.host.connectors().prepare_import(server).await?;

        for (credential, secret) in &mut server.secrets {
            if secret.is_none() && self.ui.is_interactive() {
                *secret = Some(ask_secret(self.ui, &format!("{credential} of {name}")).await?);
            }
        }

        let mut proposer = Proposer::new(self.host, self.ui, &name, self.accepts_all);
        if !self.options.no_sandbox {
            proposer.propose(&mut server.settings, &[]).await;
        }
        let mut imported = loop {
            match self.try_import(server).await {
                Err(error)
                    if proposer.propose(&mut server.settings, error.refusals()).await.is_some() => {
                }
                outcome => break outcome,
            }
        };

        if let Ok(Imported { added: Added::Discovered(report), .. }) = &mut imported {
            proposer.follow_up(&mut server.settings, report).await?;
        }
        proposer.tell_of_declined(imported.is_ok());
        imported
    }

    async fn try_import(&mut self, server: &mut ImportedServer) -> Result<Imported> {
        let connectors = self.host.connectors();
        let doing = format!("Discovering {}", server.name);

        match self.ui.busy(&doing, connectors.import(server, &self.options)).await {
            Err(error)
                if error.kind() == ErrorKind::SandboxUnavailable && self.may_offer_no_sandbox =>
            {
                let question = "This machine has no sandbox. Run these servers unconfined, with all your rights?";
                self.options.no_sandbox = confirm(question).await;
                self.may_offer_no_sandbox = false;

                self.ui.busy(&doing, connectors.import(server, &self.options)).await
            }
            outcome => outcome,
        }
    }
}

fn reason_to_skip(error: gcs_capability::Error) -> String {
    match advice::on(&error, None) {
        Some(advice) => format!("{error}\n{advice}"),
        None => advice::for_secret(error).to_string(),
    }
}

/// Tells the person what became of `server`, and returns the same for `--json`.
fn report(ui: &Ui, server: &ImportedServer, imported: Imported) -> Value {
    let name = &server.name;
    let proposed = match imported.added {
        Added::Discovered(report) => Some(report.proposed),
        _ => None,
    };

    if let Some(error) = imported.missing_variable {
        ui.warn(&format!("{name}: {error}; once it is, run `gcs refresh {name}`"));
    }
    for note in &server.notes {
        ui.note(&format!("{name}: {note}"));
    }

    let mut summary = match &proposed {
        Some(proposed) => count(proposed.len(), "contract"),
        None => format!("it waits for `gcs login {name}` or `gcs credentials set {name}`"),
    };
    let rights = rights(&server.settings);
    if !rights.is_empty() {
        summary += &format!("; it {}", joined(rights));
    }
    ui.note(&format!("{name}: {summary}"));

    json!({
        "source": server.source,
        "connector_id": name,
        "sandbox": server.settings.sandbox,
        "proposed": proposed,
    })
}

/// What a server may do beyond the sandbox's default.
fn rights(settings: &McpSettings) -> Vec<String> {
    if settings.no_sandbox {
        vec!["runs unconfined".into()]
    } else {
        sandbox::rights(&settings.sandbox)
    }
}

/// The command line with which a client starts `gcs serve` on this home.
fn serve_command(host: &Host) -> Outcome<Vec<String>> {
    let program =
        std::env::current_exe().map_err(|error| Failure::io("cannot find this program", &error))?;
    let home = host.home().path().display().to_string();
    let mut command = vec![program.display().to_string(), "--home".into(), home, "serve".into()];

    let tenant = host.admin().tenant();
    if *tenant != TenantId::default() {
        command.push(format!("--tenant={tenant}"));
    }
    Ok(command)
}
