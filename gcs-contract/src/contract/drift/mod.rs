//! How a contract differs from the one that was approved, and how much that matters.

mod change;
mod input_schema;
mod json_diff;
mod other_fields;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::change::{Change, Grade};
use self::change::{NEW_ARGUMENT, REWORDED};
use crate::base::digest::Digest;
use crate::base::finding::{Finding, Severity};
use crate::base::json;
use crate::contract::capability_contract::CapabilityContract;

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

impl Drift {
    /// Compares what a connector now offers with what was approved.
    ///
    /// `findings` are what the sanitizer noticed in the text of `offered`. Changed text with a
    /// finding above `info` is material. In a binding, what lies under `hints` is minor, and so is
    /// an addition for a new argument.
    pub fn between(
        approved: &CapabilityContract,
        offered: &CapabilityContract,
        findings: &[Finding],
    ) -> Self {
        let mut drift = Self::default();
        drift.compare_input_schemas(approved, offered);

        let new_arguments = drift.new_argument_names();
        other_fields::compare(&mut drift.changes, approved, offered, &new_arguments);
        drift.compare_provider_keys(approved, offered);

        // This comes last, because its grade depends on what the other steps found.
        drift.compare_declarations(approved, offered, findings);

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

    fn new_argument_names(&self) -> Vec<String> {
        let last_steps = self.new_arguments().filter_map(|path| path.rsplit('/').next());
        last_steps.map(json::pointer_name).collect()
    }

    fn compare_input_schemas(
        &mut self,
        approved: &CapabilityContract,
        offered: &CapabilityContract,
    ) {
        let changes = &mut self.changes;
        input_schema::compare(
            changes,
            "/input_schema",
            &approved.input_schema,
            &offered.input_schema,
        );

        // If the provider changed nothing, our own translation did, and an upgrade is not drift.
        if has_same_declaration(approved, offered) {
            for change in changes.iter_mut().filter(|change| change.grade > Grade::Minor) {
                change.grade = Grade::Minor;
                change.why =
                    "the provider declares the same, and it is now translated better".into();
            }
        }
    }

    /// An approval pins the key that had signed the contract. A first signature changes nothing.
    fn compare_provider_keys(
        &mut self,
        approved: &CapabilityContract,
        offered: &CapabilityContract,
    ) {
        let pinned = provider_key(approved);
        let present = provider_key(offered);

        if !pinned.is_null() && pinned != present {
            let path = "/provider_signature/public_key";
            let why =
                "the provider's key was pinned when this was approved, and no longer signs it";
            self.changes.push(Change::new(path, &pinned, &present, Grade::Material, why));
        }
    }

    /// Reports new text that the sanitizer flagged, or a new declaration that shows nowhere else.
    fn compare_declarations(
        &mut self,
        approved: &CapabilityContract,
        offered: &CapabilityContract,
        findings: &[Finding],
    ) {
        let is_redeclared = approved.manifest_hash != offered.manifest_hash;
        let has_new_text =
            self.changes.iter().any(|change| change.why == REWORDED || change.why == NEW_ARGUMENT);
        let flagged = findings.iter().find(|finding| finding.severity > Severity::Info);

        let (grade, why) = match flagged {
            Some(finding) if has_new_text || is_redeclared => (
                Grade::Material,
                format!("the sanitizer flagged the new text: {}", finding.message),
            ),
            _ if is_redeclared && self.changes.is_empty() => {
                let why = "the declaration changed in a way that alters no term of the contract";
                (Grade::Minor, why.to_owned())
            }
            _ => return,
        };

        let before = json!(approved.manifest_hash);
        let after = json!(offered.manifest_hash);
        self.changes.push(Change::new("/manifest_hash", &before, &after, grade, &why));
    }
}

/// Whether the connector vouches that the provider's declaration is the same for both contracts.
fn has_same_declaration(approved: &CapabilityContract, offered: &CapabilityContract) -> bool {
    // Without `declared_as` the hash is that of the id, and says nothing.
    let ids = [approved.capability_id.as_str(), &approved.source.name];
    let is_declared = ids.iter().all(|id| approved.manifest_hash != Digest::sha256(id.as_bytes()));

    is_declared && approved.manifest_hash == offered.manifest_hash
}

/// The key with which the provider signed `contract`, or null.
fn provider_key(contract: &CapabilityContract) -> Value {
    json!(contract.provider_signature.as_ref().map(|signature| signature.public_key))
}
