//! `doctor`.

use std::process::ExitCode;

use gcs_capability::host::{Check, Fault};
use serde_json::json;

use crate::advice;
use crate::failure::Outcome;
use crate::format::count;
use crate::home::Location;
use crate::terminal::Ui;
use crate::terminal::text::visible;

pub(super) async fn run(home: &Location, ui: &Ui) -> Outcome {
    let checks = ui.busy("Checking", home.builder().diagnose()).await;
    let faults = checks.iter().filter(|check| check.fault.is_some()).count();

    let as_json = |check: &Check| {
        let mut item = json!(check);
        item["remedy"] = remedy(check).into();
        item
    };
    let value =
        json!({ "ok": faults == 0, "checks": checks.iter().map(as_json).collect::<Vec<_>>() });
    ui.result(&value, || {
        let summary = if faults == 0 {
            "No fault was found.".into()
        } else {
            format!("Found {}.", count(faults, "fault"))
        };
        checks.iter().map(lines).chain([summary]).collect::<Vec<_>>().join("\n")
    });
    Ok(if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// All but its first line is indented, so that a program's words cannot pass for a check.
fn lines(check: &Check) -> String {
    let mut text = format!("{}: {}", check.subject, check.detail);
    if let Some(remedy) = remedy(check) {
        text += &format!("\nTo mend it: {remedy}");
    }

    let mark = if check.fault.is_some() { "FAIL" } else { "ok" };
    format!("{mark:<6}{}", visible(&text).replace('\r', "").replace('\n', "\n      "))
}

fn remedy(check: &Check) -> Option<String> {
    let fault = check.fault?;
    let connector = check.connector_id.as_ref();
    if let Some(advice) = check
        .error
        .as_ref()
        .filter(|_| fault != Fault::NoSandbox)
        .and_then(|error| advice::on(error, connector))
    {
        return Some(advice);
    }

    let remedy = match fault {
        Fault::NoHome => "name the right folder with --home or GCS_HOME, or begin with `gcs add`",
        Fault::HomeUnusable => {
            "run gcs as the user who owns the home, on a disk that can be written"
        }
        Fault::HomeExposed => {
            "run `chmod -R go-rwx` on the home; if others may have had its key, run `gcs store rotate-key`"
        }
        Fault::DiskFull => "free some room; `gcs audit archive` moves old records elsewhere",
        Fault::KeyLost => {
            "put node.key back, as `gcs restore BACKUP` does; nothing that it signed counts without it"
        }
        Fault::Settings => "correct gcs.toml in the home, or the file that it names",
        Fault::StoreUnusable => {
            "see that the database runs and can be written, and that [store] has its address and password"
        }
        Fault::StoreDamaged => advice::RESTORE,
        Fault::StoreLost => {
            "put back a backup with `gcs restore BACKUP`, or begin afresh with `gcs store restore`"
        }
        Fault::Clock => "have this machine and the other nodes keep time by NTP",
        Fault::NoSandbox => {
            "use Linux 6.2 or later with Landlock on; or run the program unconfined, with `gcs set NAME no_sandbox=true`"
        }
        Fault::Policy => "correct that, and try the rules with `gcs policy check`",
        Fault::ConnectorSettings => {
            "put back what is missing, or correct the setting with `gcs set NAME SETTING=VALUE`"
        }
        Fault::ConnectorUnreachable => {
            "see that its provider runs and that its address is right; `gcs logs NAME` has its last output"
        }
        Fault::Undiscovered => "run `gcs refresh NAME`, and then `gcs review`",
        Fault::Unapproved => "see `gcs review '*@NAME'`",
        Fault::SecretMissing if check.subject.starts_with("credential") => {
            "put the secret there, or give it anew with `gcs credentials set NAME`"
        }
        Fault::SecretMissing => "put the right secret there, also for the process that serves",
        Fault::CredentialRefused => {
            "give it anew, with `gcs login NAME` or `gcs credentials set NAME`"
        }
        Fault::Identity => {
            "correct [identity] and [team] in gcs.toml, and see that this machine reaches the provider"
        }
        Fault::Alerts => {
            "correct its table under [alerts] in gcs.toml, and see that its receiver runs; they are tried again by themselves"
        }
        Fault::Telemetry => {
            "see that the collector runs, and that telemetry.endpoint is its port for OTLP over HTTP, usually 4318"
        }
        _ => return None,
    };
    Some(connector.map_or(remedy.into(), |name| remedy.replace("NAME", name.as_str())))
}
