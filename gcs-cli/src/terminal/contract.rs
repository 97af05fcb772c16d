//! Contracts as a reviewer reads them.

use gcs_capability::host::reach_of;
use gcs_capability::policy::RiskFlag;
use gcs_capability::{CatalogEntry, Shown};

use super::text::{Fields, table};
use crate::format::contract::{arguments, cautions};
use crate::format::mandate::stakes;
use crate::format::{headline, joined, time};

pub(crate) fn add_reach(fields: &mut Fields, entries: &[&CatalogEntry]) {
    reach_of(entries).into_iter().for_each(|(label, line)| fields.add(label, line));
}

pub(crate) fn details(entry: &CatalogEntry) -> String {
    let contract = &entry.contract;
    let mut fields = Fields::default();
    let decided = entry.review.as_ref().filter(|review| review.state == entry.state);
    let decided =
        decided.map(|review| format!(" by {} at {}", review.decided_by, time(review.timestamp_ms)));
    fields.add("state", format!("{}{}", entry.state, decided.unwrap_or_default()));
    for caution in cautions(entry) {
        fields.add("note", caution);
    }
    fields.add("description", &contract.description);
    fields.add("tool name", &entry.tool_name);
    fields.add("source", &contract.source.name);
    fields.add("class", format!("{} ({})", contract.operation.class, entry.evidence.join("; ")));
    fields.add("risks", joined(RiskFlag::of(contract)));
    fields.add("answers", stakes(contract));
    add_reach(&mut fields, &[entry]);
    fields.add("permissions", joined(&contract.permissions));
    fields.add("reads", joined(&contract.data_classes_read));
    fields.add("writes", joined(&contract.data_classes_written));
    fields.add("hash", contract.contract_hash);
    if let Ok(shown) = Shown::contract(entry) {
        fields.add("review hash", shown.fingerprint);
    }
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
    let mut rows = arguments(&contract.input_schema);
    rows.iter_mut().for_each(|[.., about]| *about = headline(about));
    let arguments = match rows.is_empty() {
        true => "It takes no arguments.".into(),
        false => table(["ARGUMENT", "TYPE", "REQUIRED", "DESCRIPTION"], rows),
    };
    format!("{}\n{}\n\n{arguments}", contract.route(), fields.finish())
}
