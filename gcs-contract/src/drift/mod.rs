//! How a contract differs from the one that was approved, and how much that matters.

mod schema;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::contract::CapabilityContract;
use crate::digest::Digest;
use crate::json::{pointer_name, pointer_step};
use crate::privacy::PrivacyScope;
use crate::sanitized::{Finding, Severity};
use crate::wire::wire_enum;

wire_enum! {
    /// How much a change matters, least first.
    Grade {
        /// Calls go on under the approved contract, and the change waits in review.
        Minor = "minor",
        /// Calls stop until a person approves again.
        Material = "material",
    }
}

/// One field that differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Change {
    /// A JSON Pointer into the contract.
    pub path: String,
    /// What was approved, or null.
    pub before: Value,
    /// What is offered now, or null.
    pub after: Value,
    /// How much it matters.
    pub grade: Grade,
    /// Why, for a person.
    pub why: String,
}

/// The differences between two contracts. Whatever is not known to be harmless is material.
///
/// ```
/// use gcs_contract::{CapabilityContract, ConnectorRecord, Drift, Grade, OperationClass};
///
/// let connector = ConnectorRecord::new("clock".parse()?, "native".parse()?);
/// let approved = CapabilityContract::new(&connector, "clock.now".parse()?, OperationClass::Read);
/// let mut offered = approved.clone();
/// offered.description = "Tells the time.".into();
/// assert_eq!(Drift::between(&approved, &offered, &[]).grade(), Some(Grade::Minor));
/// offered.set_class(OperationClass::Write);
/// assert_eq!(Drift::between(&approved, &offered, &[]).grade(), Some(Grade::Material));
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Drift {
    /// The changes, the material ones first.
    pub changes: Vec<Change>,
}

const REWORDED: &str = "the text was reworded; models go on seeing the approved text";
const NEW_ARGUMENT: &str = "a new argument, which is refused until it is approved";

/// Whether the connector vouches that its provider declared both alike, so that what differs is ours.
fn is_declared_alike(approved: &CapabilityContract, offered: &CapabilityContract) -> bool {
    // Without `declared_as` the hash is that of the id, and says nothing.
    let ids = [approved.capability_id.as_str(), &approved.source.name];
    let is_set = ids.iter().all(|id| approved.manifest_hash != Digest::sha256(id.as_bytes()));
    is_set && approved.manifest_hash == offered.manifest_hash
}

impl Drift {
    /// Compares `offered`, in whose text the sanitizer made `findings`, with `approved`.
    ///
    /// In a binding, what lies under `hints` is minor, and so is an addition for a new argument.
    pub fn between(
        approved: &CapabilityContract,
        offered: &CapabilityContract,
        findings: &[Finding],
    ) -> Self {
        let (before, after) = (json!(approved), json!(offered));
        let mut drift = Self::default();
        schema::compare(&mut drift, "/input_schema", &approved.input_schema, &offered.input_schema);
        if is_declared_alike(approved, offered) {
            for change in drift.changes.iter_mut().filter(|change| change.grade > Grade::Minor) {
                change.grade = Grade::Minor;
                change.why =
                    "the provider declares the same, and it is now translated better".into();
            }
        }
        let new_names: Vec<_> = drift
            .new_arguments()
            .filter_map(|path| path.rsplit('/').next())
            .map(pointer_name)
            .collect();
        for (field, old, new) in members(&before, &after) {
            if !matches!(
                field,
                "input_schema" | "contract_hash" | "manifest_hash" | "provider_signature"
            ) {
                differences(&format!("/{field}"), old, new, &mut |path, old, new| {
                    let is_in_force = path == "/privacy/default_scope"
                        && approved.reaches_inward()
                        && *old == PrivacyScope::Shared.as_str()
                        && *new == PrivacyScope::UserPrivate.as_str();
                    let (grade, why) = if is_in_force {
                        (Grade::Minor, "results from such an address count as private already")
                    } else {
                        judge(path, old, new, &new_names)
                    };
                    drift.add(path, old, new, grade, why);
                });
            }
        }
        let keys = [&before, &after].map(|contract| &contract["provider_signature"]["public_key"]);
        if !keys[0].is_null() && keys[0] != keys[1] {
            let why =
                "the provider's key was pinned when this was approved, and no longer signs it";
            drift.add("/provider_signature/public_key", keys[0], keys[1], Grade::Material, why);
        }
        let is_redeclared = approved.manifest_hash != offered.manifest_hash;
        let has_new_text =
            drift.changes.iter().any(|change| [REWORDED, NEW_ARGUMENT].contains(&&*change.why));
        let flagged = findings.iter().find(|finding| finding.severity > Severity::Info);
        match flagged.filter(|_| has_new_text || is_redeclared) {
            Some(finding) => {
                let why = format!("the sanitizer flagged the new text: {}", finding.message);
                drift.add(
                    "/manifest_hash",
                    &before["manifest_hash"],
                    &after["manifest_hash"],
                    Grade::Material,
                    &why,
                );
            }
            None if is_redeclared && drift.changes.is_empty() => {
                let why = "the declaration changed in a way that alters no term of the contract";
                drift.add(
                    "/manifest_hash",
                    &before["manifest_hash"],
                    &after["manifest_hash"],
                    Grade::Minor,
                    why,
                );
            }
            None => {}
        }
        drift.changes.sort_by_key(|change| std::cmp::Reverse(change.grade));
        drift
    }

    /// The grade of the worst change, or `None` if there is no drift.
    pub fn grade(&self) -> Option<Grade> {
        self.changes.iter().map(|change| change.grade).max()
    }

    /// JSON Pointers into the input schema, to the arguments that are new.
    #[doc(hidden)]
    pub fn new_arguments(&self) -> impl Iterator<Item = &str> {
        let added = self.changes.iter().filter(|change| change.why == NEW_ARGUMENT);
        added.filter_map(|change| change.path.strip_prefix("/input_schema"))
    }

    fn add(&mut self, path: &str, before: &Value, after: &Value, grade: Grade, why: &str) {
        self.changes.push(Change {
            path: path.into(),
            before: before.clone(),
            after: after.clone(),
            grade,
            why: why.into(),
        });
    }
}

fn judge(
    path: &str,
    before: &Value,
    after: &Value,
    new_arguments: &[String],
) -> (Grade, &'static str) {
    let mut steps = path.split('/').skip(1);
    let material = |why| (Grade::Material, why);
    match (steps.next().unwrap_or_default(), steps.next().unwrap_or_default()) {
        ("description", _) | ("binding", "hints") => (Grade::Minor, REWORDED),
        ("output_schema", _) => {
            (Grade::Minor, "the result has another shape; a mismatch is only a finding")
        }
        ("latency_ms", _) => (Grade::Minor, "the expected latency changed"),
        ("policy_tags", _) if [before, after].contains(&&json!("deprecated_by_provider")) => {
            (Grade::Minor, "the provider changed whether it is deprecated")
        }
        ("binding", _) if before.is_null() && mentions(after, new_arguments) => {
            (Grade::Minor, "it carries a new argument")
        }
        ("binding" | "source", _) | ("execution", "destinations") => {
            material("requests would go elsewhere, or be built otherwise")
        }
        ("operation", _) => material("it does another kind of thing"),
        ("permissions", _) => material("it needs other permissions"),
        ("data_classes_read" | "data_classes_written", _) => {
            material("it touches other kinds of data")
        }
        ("provider", _) => material("somebody else supplies it"),
        ("execution", _) => material("it runs with another profile"),
        _ => material("a term that policy or a reviewer relied on changed"),
    }
}

fn mentions(value: &Value, names: &[String]) -> bool {
    match value {
        Value::String(text) => names.contains(text),
        Value::Array(items) => items.iter().any(|item| mentions(item, names)),
        Value::Object(members) => members.values().any(|member| mentions(member, names)),
        _ => false,
    }
}

/// Reports each smallest part that differs. Lists count as sets, and null as absent.
fn differences(
    path: &str,
    before: &Value,
    after: &Value,
    report: &mut dyn FnMut(&str, &Value, &Value),
) {
    match (before, after) {
        _ if before == after => {}
        (Value::Object(_), Value::Object(_)) => {
            for (name, old, new) in members(before, after) {
                differences(&child(path, name), old, new, report);
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            old.iter()
                .filter(|item| !new.contains(item))
                .for_each(|item| report(path, item, &Value::Null));
            new.iter()
                .filter(|item| !old.contains(item))
                .for_each(|item| report(path, &Value::Null, item));
        }
        _ => report(path, before, after),
    }
}

/// The members of either object, in order of name, with null for one that is missing.
fn members<'a>(
    before: &'a Value,
    after: &'a Value,
) -> impl Iterator<Item = (&'a str, &'a Value, &'a Value)> {
    let names: BTreeSet<_> =
        [before, after].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()).collect();
    names.into_iter().map(|name| (name.as_str(), &before[name], &after[name]))
}

fn child(path: &str, name: &str) -> String {
    format!("{path}/{}", pointer_step(name))
}
