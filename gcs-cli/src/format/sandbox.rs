//! A sandbox's settings and refusals, in words and as the command's options.

use gcs_capability::SandboxSettings;
use gcs_capability::host::{RefusedAction, SandboxRefusal};

/// What a program may do with `sandbox`, as phrases that follow "it".
pub(crate) fn rights(sandbox: &SandboxSettings) -> Vec<String> {
    let mut rights = Vec::new();
    rights.extend(sandbox.write.iter().map(|path| format!("changes {}", path.display())));
    rights.extend(sandbox.read.iter().map(|path| format!("reads {}", path.display())));
    rights.extend(sandbox.hosts.iter().map(|host| format!("reaches {host}")));

    for (variable, hosts) in &sandbox.secret_hosts {
        rights.push(format!("never sees {variable}, which only {} gets", hosts.join(" and ")));
    }
    if sandbox.network {
        rights.push("reaches any address".into());
    }
    rights
}

/// The options that give the folders and hosts of `sandbox`, ready for a shell.
pub(crate) fn options(sandbox: &SandboxSettings) -> String {
    let mut options = Vec::new();
    options
        .extend(sandbox.write.iter().map(|path| option("--allow-write", &path.to_string_lossy())));
    options.extend(sandbox.read.iter().map(|path| option("--allow-read", &path.to_string_lossy())));
    options.extend(sandbox.hosts.iter().map(|host| option("--allow-host", host)));

    for (variable, hosts) in &sandbox.secret_hosts {
        options.extend(
            hosts.iter().map(|host| option("--secret-host", &format!("{variable}={host}"))),
        );
    }
    options.join(" ")
}

/// The one option that would have allowed what was refused, if there is one.
pub(crate) fn option_for(refusal: &SandboxRefusal) -> Option<String> {
    let value = refusal.allow.as_deref()?;
    match refusal.action {
        RefusedAction::Connect => Some(option("--allow-host", value)),
        RefusedAction::ConnectInward => Some("--allow-private-network".into()),
        RefusedAction::SendPlain => Some("--allow-plain-http".into()),
        RefusedAction::Reconfigure | RefusedAction::Write => Some(option("--allow-write", value)),
        RefusedAction::Read => Some(option("--allow-read", value)),
        _ => None,
    }
}

/// A program chose the value, and a person may paste it.
fn option(name: &str, value: &str) -> String {
    format!("{name} {}", shlex::try_quote(value).unwrap_or_default())
}
