//! What a reviewer is told of contracts.

use std::collections::{BTreeMap, BTreeSet};

use gcs_capability::admin::DiscoveryReport;
use gcs_capability::{CapabilityContract, CatalogEntry, Digest, Health, Shown};
use serde::Serialize;
use serde_json::Value;

use super::text::joined;

/// A union's name lists at most this many of its types.
const MAX_TYPES_NAMED: usize = 4;

/// An entry as `--json` gives it, with what to pass to `approve --hash`.
#[derive(Serialize)]
pub(crate) struct WithReviewHash<'a> {
    #[serde(flatten)]
    entry: &'a CatalogEntry,
    review_hash: Digest,
}

impl<'a> WithReviewHash<'a> {
    pub(crate) fn new(entry: &'a CatalogEntry) -> gcs_capability::Result<Self> {
        Ok(Self { entry, review_hash: Shown::contract(entry)?.fingerprint })
    }
}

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

/// How many contracts there are of each class, such as "3 read, 1 write".
pub(crate) fn tally<'a>(contracts: impl IntoIterator<Item = &'a CapabilityContract>) -> String {
    let mut classes = BTreeMap::<_, usize>::new();
    for contract in contracts {
        *classes.entry(contract.operation.class).or_default() += 1;
    }
    joined(classes.iter().map(|(class, number)| format!("{number} {class}")))
}

/// What a reviewer should not miss about one entry: its [`remarks`], and the sanitizer's findings.
pub(crate) fn cautions(entry: &CatalogEntry) -> Vec<String> {
    let mut cautions = remarks(entry);
    cautions.extend(entry.findings.iter().map(|finding| finding.message.clone()));
    cautions
}

/// Whether an entry is gone, why it is proposed again, and what a model changed in it.
pub(crate) fn remarks(entry: &CatalogEntry) -> Vec<String> {
    let mut remarks = Vec::new();

    if !entry.available {
        remarks.push("the provider no longer offers it".into());
    }
    remarks.extend(entry.notes.iter().cloned());

    if let Some(model) = &entry.assisted_by {
        remarks.push(format!("the model {model} proposed some of its terms"));
    }
    remarks.extend(entry.lowered.iter().map(|what| format!("THE MODEL LOWERED {what}")));
    remarks
}

/// A row for each argument: its name, its type, "yes" if it is required, and its description.
/// The required ones come first.
pub(crate) fn arguments(schema: &Value) -> Vec<[String; 4]> {
    let required = schema["required"].as_array().map(Vec::as_slice).unwrap_or_default();
    let is_required = |name: &str| required.iter().any(|required| required == name);

    let mut properties: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    properties.sort_by_key(|(name, _)| (!is_required(name), *name));

    let row = |(name, property): (&String, &Value)| {
        let mut about = match property["enum"].as_array() {
            Some(choices) => format!("One of {}. ", joined(choices)),
            None => String::new(),
        };
        about += property["description"].as_str().unwrap_or_default();

        let required = if is_required(name) { "yes" } else { "" };
        [name.clone(), type_name(property), required.into(), about]
    };
    properties.into_iter().map(row).collect()
}

/// What a discovery found, in one line.
pub(crate) fn changes(report: &DiscoveryReport) -> String {
    format!(
        "{}: {} new, {} changed ({} suspended), {} gone, {} unchanged",
        report.connector_id,
        report.proposed.len(),
        report.changed.len(),
        report.suspended.len(),
        report.vanished.len(),
        report.unchanged,
    )
}

/// Such as `string`, `integer|string`, or the name of the definition that the schema refers to.
fn type_name(schema: &Value) -> String {
    let alternatives = schema["anyOf"].as_array().or(schema["oneOf"].as_array());

    let names: BTreeSet<String> = match (&schema["type"], alternatives) {
        (Value::String(name), _) => return name.clone(),
        (Value::Array(names), _) => {
            names.iter().filter_map(Value::as_str).map(Into::into).collect()
        }
        (_, Some(alternatives)) => alternatives.iter().map(type_name).collect(),
        _ => {
            let definition = schema["$ref"].as_str().and_then(|target| target.rsplit('/').next());
            return definition.unwrap_or("any").into();
        }
    };

    let named = names.into_iter().filter(|name| name != "null").take(MAX_TYPES_NAMED);
    named.collect::<Vec<_>>().join("|")
}
