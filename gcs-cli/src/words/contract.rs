//! What a reviewer is told of contracts.

use std::collections::{BTreeMap, BTreeSet};

use gcs_capability::{
    CapabilityContract, CatalogEntry, Digest, DiscoveryReport, Health, Reach, RiskFlag,
};
use serde_json::Value;

use super::joined;

pub(crate) fn health(health: Health) -> &'static str {
    match health {
        Health::Healthy => "healthy",
        Health::Unreachable => "unreachable",
        _ => "not tried",
    }
}

pub(crate) fn state(entry: &CatalogEntry) -> &'static str {
    if entry.available { entry.state.as_str() } else { "unavailable" }
}

/// Covers all that an approval would: the contract, and this machine's values for its names.
pub(crate) fn fingerprint(entry: &CatalogEntry) -> gcs_capability::Result<Digest> {
    Digest::sha256_of(&(entry.contract.contract_hash, &entry.resources))
}

/// Such as "3 read, 1 write".
pub(crate) fn tally<'a>(contracts: impl IntoIterator<Item = &'a CapabilityContract>) -> String {
    let mut classes = BTreeMap::<_, usize>::new();
    for contract in contracts {
        *classes.entry(contract.operation.class).or_default() += 1;
    }
    joined(classes.iter().map(|(class, number)| format!("{number} {class}")))
}

/// All that some contracts of one connector can reach, taken together.
pub(crate) fn reach(entries: &[&CatalogEntry]) -> BTreeSet<(&'static str, String)> {
    let mut lines = BTreeSet::new();
    for CatalogEntry { contract, resources, scope, .. } in entries {
        let consequence = if scope.is_private() {
            ", so a session that has read them asks before it sends anything elsewhere"
        } else {
            ""
        };
        lines.insert(("results", format!("{scope}{consequence}")));
        for destination in &contract.execution.destinations {
            let encryption = if destination.is_tls() || destination.reach() == Reach::Loopback {
                ""
            } else {
                ", unencrypted"
            };
            lines.insert((
                "network",
                format!("{destination} ({}{encryption})", destination.reach()),
            ));
        }
        for (name, folder) in &resources.folders {
            let access = if contract
                .execution
                .folders
                .iter()
                .any(|used| used.name == *name && used.writable)
            {
                "writable"
            } else {
                "read-only"
            };
            let hidden = if folder.show_hidden { ", hidden files shown" } else { "" };
            lines.insert((
                "folder",
                format!("{name} is {} ({access}{hidden})", folder.path.display()),
            ));
        }
        for used in &contract.execution.credential_uses {
            let from = resources
                .credentials
                .get(&used.name)
                .map(|reference| format!(" from {}", reference.location));
            lines.insert((
                "credential",
                format!("{}{}, sent to {}", used.name, from.unwrap_or_default(), used.audience),
            ));
        }
        lines.extend(
            contract.binding["module_hash"].as_str().map(|hash| ("module", hash.to_owned())),
        );
        for (setting, unit) in [("max_memory_mib", "MiB of memory"), ("max_fuel", "fuel")] {
            lines.extend(
                contract.binding[setting].as_u64().map(|most| ("limit", format!("{most} {unit}"))),
            );
        }
        for program in resources.programs.values() {
            let quoted = |word: &String| {
                if word.contains([' ', '"', '\n']) { format!("{word:?}") } else { word.clone() }
            };
            let place = program.directory.as_ref().map(|path| format!(" (in {})", path.display()));
            let template = contract.binding["template"].get("words").map(Value::to_string);
            let command = template.unwrap_or_else(|| {
                program.command.iter().map(quoted).collect::<Vec<_>>().join(" ")
            });
            if program.secrets_in_arguments {
                let warning = "IN ITS ARGUMENTS, where every user of this machine can read them";
                lines.insert(("secrets", warning.into()));
            }
            if program.sandboxed {
                let network = if program.network { "ANY NETWORK ADDRESS" } else { "no network" };
                lines.insert(("sandbox", format!("the system, its toolchain, the source files of a script's project, a private home, the folders listed here, and {network}")));
                lines.extend(
                    program
                        .max_memory_bytes
                        .map(|most| ("limit", format!("{} MiB of memory", most >> 20))),
                );
                lines.extend(
                    program.max_processes.map(|most| ("limit", format!("{most} processes"))),
                );
            }
            lines.insert(("command", command + &place.unwrap_or_default()));
            lines.extend(
                program
                    .environment
                    .iter()
                    .map(|(name, value)| ("variable", format!("{name}={}", quoted(value)))),
            );
            for (variable, name) in &program.credentials {
                let from = resources.credentials.get(name).map(|it| it.location.to_string());
                lines.insert((
                    "credential",
                    format!("{}, given to it as {variable}", from.unwrap_or_default()),
                ));
            }
        }
        if resources.programs.values().any(|program| !program.sandboxed) {
            lines.insert((
                "unconfined",
                "NO SANDBOX: the command can read and change all your files, and use the network"
                    .into(),
            ));
        } else if resources.programs.is_empty()
            && RiskFlag::of(contract).contains(&RiskFlag::Unconfined)
        {
            lines
                .insert(("unconfined", "nothing limits its use of the network or of files".into()));
        }
    }
    lines
}

/// What a reviewer should not miss about one entry.
pub(crate) fn cautions(entry: &CatalogEntry) -> impl Iterator<Item = String> {
    remarks(entry).chain(entry.findings.iter().map(|finding| finding.message.clone()))
}

/// The cautions that are not the sanitizer's.
pub(crate) fn remarks(entry: &CatalogEntry) -> impl Iterator<Item = String> {
    let gone = (!entry.available).then(|| "the provider no longer offers it".into());
    let assisted = entry
        .assisted_by
        .iter()
        .map(|model| format!("the model {model} proposed some of its terms"));
    let lowered = entry.lowered.iter().map(|what| format!("THE MODEL LOWERED {what}"));
    gone.into_iter().chain(entry.notes.iter().cloned()).chain(assisted).chain(lowered)
}

/// The name, the type, "yes" if it is required, and the description of each. Required ones come first.
pub(crate) fn arguments(schema: &Value) -> Vec<[String; 4]> {
    let is_required = |name: &str| {
        schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name))
    };
    let mut properties: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    properties.sort_by_key(|(name, _)| (!is_required(name), *name));
    let row = |(name, property): (&String, &Value)| {
        let choices =
            property["enum"].as_array().map(|values| format!("One of {}. ", joined(values)));
        let about =
            choices.unwrap_or_default() + property["description"].as_str().unwrap_or_default();
        [
            name.clone(),
            type_name(property),
            if is_required(name) { "yes" } else { "" }.into(),
            about,
        ]
    };
    properties.into_iter().map(row).collect()
}

fn type_name(schema: &Value) -> String {
    let alternatives = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
    let names: BTreeSet<String> = match (&schema["type"], alternatives) {
        (Value::String(name), _) => return name.clone(),
        (Value::Array(names), _) => {
            names.iter().filter_map(Value::as_str).map(Into::into).collect()
        }
        (_, Some(options)) => options.iter().map(type_name).collect(),
        _ => {
            return schema["$ref"]
                .as_str()
                .and_then(|to| to.rsplit('/').next())
                .unwrap_or("any")
                .into();
        }
    };
    names.into_iter().filter(|name| name != "null").take(4).collect::<Vec<_>>().join("|")
}

pub(crate) fn changes(report: &DiscoveryReport) -> String {
    let DiscoveryReport { connector_id, proposed, changed, suspended, vanished, unchanged, .. } =
        report;
    let [new, changed, suspended, gone] = [proposed, changed, suspended, vanished].map(Vec::len);
    format!(
        "{connector_id}: {new} new, {changed} changed ({suspended} suspended), {gone} gone, {unchanged} unchanged"
    )
}
