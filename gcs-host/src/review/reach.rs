//! What contracts can reach on this machine and beyond it.

use std::collections::BTreeSet;

use gcs_contract::{Name, PrivacyScope, Program, Reach, RiskFlag};
use gcs_intermediary::CatalogEntry;

/// Labelled lines, in order and without repeats.
type Lines = BTreeSet<(&'static str, String)>;

/// All that some contracts of one connector can reach, taken together, for a person who reviews them.
///
/// Each line has a label, such as `folder` or `network`. Its text is not sanitized.
pub fn reach_of(entries: &[&CatalogEntry]) -> BTreeSet<(&'static str, String)> {
    let mut lines = Lines::new();
    let folders = entries.iter().flat_map(|entry| &entry.contract.execution.folders);
    let writable = folders.filter(|used| used.writable).map(|used| &used.name).collect();

    for entry in entries {
        add_results(&mut lines, entry);
        add_network(&mut lines, entry);
        add_folders(&mut lines, entry, &writable);
        add_module(&mut lines, entry);
        for program in entry.resources.programs.values() {
            add_command(&mut lines, entry, program);
            add_sandbox(&mut lines, program);
        }

        let is_unconfined = RiskFlag::of(&entry.contract).contains(&RiskFlag::Unconfined);
        if is_unconfined && entry.resources.programs.is_empty() {
            lines
                .insert(("unconfined", "nothing limits its use of the network or of files".into()));
        }
    }
    lines
}

fn add_results(lines: &mut Lines, entry: &CatalogEntry) {
    let mut line = entry.scope.to_string();
    if entry.scope == PrivacyScope::LocalOnly {
        line +=
            ", so a person is asked before a remote model sees them, or they could go elsewhere";
    } else if entry.scope.is_private() {
        line += ", so a session that has read them asks before it sends anything elsewhere";
    }
    lines.insert(("results", line));
}

fn add_network(lines: &mut Lines, entry: &CatalogEntry) {
    let execution = &entry.contract.execution;

    for destination in &execution.destinations {
        let is_protected = destination.is_tls() || destination.reach() == Reach::Loopback;
        let encryption = if is_protected { "" } else { ", unencrypted" };
        lines.insert(("network", format!("{destination} ({}{encryption})", destination.reach())));
    }

    for used in &execution.credential_uses {
        let from = match entry.resources.credentials.get(&used.name) {
            Some(reference) => format!(" from {}", reference.location),
            None => String::new(),
        };
        lines.insert(("credential", format!("{}{from}, sent to {}", used.name, used.audience)));
    }
}

fn add_folders(lines: &mut Lines, entry: &CatalogEntry, writable: &BTreeSet<&Name>) {
    for (name, folder) in &entry.resources.folders {
        let access = if writable.contains(name) { "writable" } else { "read-only" };
        let hidden = if folder.show_hidden { ", hidden files shown" } else { "" };
        lines.insert(("folder", format!("{name} is {} ({access}{hidden})", folder.path.display())));
    }
}

fn add_module(lines: &mut Lines, entry: &CatalogEntry) {
    let binding = &entry.contract.binding;

    if let Some(hash) = binding["module_hash"].as_str() {
        lines.insert(("module", hash.to_owned()));
    }
    for (setting, unit) in [("max_memory_mib", "MiB of memory"), ("max_fuel", "fuel")] {
        if let Some(most) = binding[setting].as_u64() {
            lines.insert(("limit", format!("{most} {unit}")));
        }
    }
}

fn add_command(lines: &mut Lines, entry: &CatalogEntry, program: &Program) {
    let mut command = match entry.contract.binding["template"].get("words") {
        Some(template) => template.to_string(),
        None => program.command.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "),
    };
    if let Some(version) = &program.package_version {
        command += &format!(" (its package at {version})");
    }
    if let Some(directory) = &program.directory {
        command += &format!(" (in {})", directory.display());
    }
    lines.insert(("command", command));

    for (name, value) in &program.environment {
        lines.insert(("variable", format!("{name}={}", quoted(value))));
    }

    for (variable, name) in &program.credentials {
        let reference = entry.resources.credentials.get(name);
        let from = reference.map(|reference| reference.location.to_string()).unwrap_or_default();
        let given = if program.secret_hosts.contains_key(variable) {
            format!("{from}, kept from it; {variable} holds a placeholder")
        } else {
            format!("{from}, given to it as {variable}")
        };
        lines.insert(("credential", given));
    }
    if program.secrets_in_arguments {
        let warning = "IN ITS ARGUMENTS, where every user of this machine can read them";
        lines.insert(("secrets", warning.into()));
    }
}

fn add_sandbox(lines: &mut Lines, program: &Program) {
    if !program.sandboxed {
        let warning =
            "NO SANDBOX: the command can read and change all your files, and use the network";
        lines.insert(("unconfined", warning.into()));
        return;
    }

    let network = if program.network {
        "ANY NETWORK ADDRESS"
    } else if program.hosts.is_empty() {
        "no network"
    } else {
        "only the hosts listed here"
    };
    let allowed = format!(
        "the system, its toolchain, the source files of a script's project, a private home, \
         the folders listed here, and {network}"
    );
    lines.insert(("sandbox", allowed));

    if let Some(bytes) = program.max_memory_bytes {
        lines.insert(("limit", format!("{} MiB of memory", bytes >> 20)));
    }
    if let Some(bytes) = program.max_disk_bytes {
        lines.insert(("limit", format!("{} MiB in its own folders", bytes >> 20)));
    }
    if let Some(most) = program.max_processes {
        lines.insert(("limit", format!("{most} processes")));
    }
}

/// Quotes a word that would otherwise read as several.
fn quoted(word: &str) -> String {
    if word.contains([' ', '"', '\n']) { format!("{word:?}") } else { word.to_owned() }
}
