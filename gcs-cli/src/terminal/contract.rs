//! Contracts as a reviewer reads them.

use std::collections::{BTreeMap, BTreeSet};

use gcs_capability::{CapabilityContract, CatalogEntry, Reach, RiskFlag};
use serde_json::Value;

use super::text::{Fields, headline, joined, table, time};

pub(crate) fn state(entry: &CatalogEntry) -> &'static str {
    if entry.available { entry.state.as_str() } else { "unavailable" }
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
pub(crate) fn add_reach(fields: &mut Fields, entries: &[&CatalogEntry]) {
    let mut lines = BTreeSet::new();
    for CatalogEntry { contract, resources, .. } in entries {
        let scope = contract.privacy.default_scope;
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
    for (label, line) in lines {
        fields.add(label, line);
    }
}

/// What a reviewer should not miss about one entry.
pub(crate) fn cautions(entry: &CatalogEntry) -> impl Iterator<Item = String> {
    let assisted = entry
        .assisted_by
        .iter()
        .map(|model| format!("the model {model} proposed some of its terms"));
    let lowered = entry.lowered.iter().map(|what| format!("THE MODEL LOWERED {what}"));
    entry
        .notes
        .iter()
        .chain(entry.findings.iter().map(|finding| &finding.message))
        .cloned()
        .chain(assisted)
        .chain(lowered)
}

pub(crate) fn details(entry: &CatalogEntry) -> String {
    let contract = &entry.contract;
    let mut fields = Fields::default();
    let decided = entry.review.as_ref().filter(|review| review.state == entry.state);
    let decided =
        decided.map(|review| format!(" by {} at {}", review.decided_by, time(review.timestamp_ms)));
    fields.add("state", format!("{}{}", entry.state, decided.unwrap_or_default()));
    if !entry.available {
        fields.add("note", "the provider no longer offers it");
    }
    cautions(entry).for_each(|caution| fields.add("note", caution));
    fields.add("description", &contract.description);
    fields.add("tool name", &entry.tool_name);
    fields.add("source", &contract.source.name);
    fields.add("class", format!("{} ({})", contract.operation.class, entry.evidence.join("; ")));
    fields.add("risks", joined(RiskFlag::of(contract)));
    add_reach(&mut fields, &[entry]);
    fields.add("permissions", joined(&contract.permissions));
    fields.add("reads", joined(&contract.data_classes_read));
    fields.add("writes", joined(&contract.data_classes_written));
    fields.add("hash", contract.contract_hash);
    entry
        .review
        .iter()
        .flat_map(|review| &review.successor)
        .for_each(|id| fields.add("successor", id));
    for version in entry.versions.iter().filter(|_| entry.versions.len() > 1) {
        let runs =
            entry.running().is_some_and(|running| running.contract_hash == version.contract_hash);
        let approved =
            version.approved_at_ms.map(|at| format!(", approved {}", time(at))).unwrap_or_default();
        let (hash, seen) = (version.contract_hash.short(), time(version.seen_at_ms));
        fields.add(
            "version",
            format!("{hash} seen {seen}{approved}{}", if runs { ", runs now" } else { "" }),
        );
    }
    fields.add("changed", super::diff::changes(&entry.drift).replace("\n  ", "\n").trim_start());
    format!("{}\n{}\n\n{}", contract.route(), fields.finish(), arguments(&contract.input_schema))
}

fn arguments(schema: &Value) -> String {
    let Some(properties) =
        schema["properties"].as_object().filter(|properties| !properties.is_empty())
    else {
        return "It takes no arguments.".into();
    };
    let is_required = |name: &str| {
        schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name))
    };
    let mut properties: Vec<_> = properties.iter().collect();
    properties.sort_by_key(|(name, _)| (!is_required(name), *name));
    let row = |(name, property): (&String, &Value)| {
        let choices =
            property["enum"].as_array().map(|values| format!("One of {}. ", joined(values)));
        let about = choices.unwrap_or_default()
            + &headline(property["description"].as_str().unwrap_or_default());
        [
            name.clone(),
            type_name(property),
            if is_required(name) { "yes" } else { "" }.into(),
            about,
        ]
    };
    table(["ARGUMENT", "TYPE", "REQUIRED", "DESCRIPTION"], properties.into_iter().map(row))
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
