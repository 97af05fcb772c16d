//! What a correction does to a contract.

use std::collections::BTreeSet;

use crate::base::id::{Name, Permission};
use crate::connector::correction::Correction;
use crate::contract::capability_contract::CapabilityContract;

impl Correction {
    /// Replaces the terms of `contract` that this correction sets. The contract must then be sealed
    /// again.
    pub fn apply(&self, contract: &mut CapabilityContract) {
        if let Some(id) = &self.id {
            // A capability's own id stands as its permission where the provider names none.
            if contract.permissions.remove(contract.capability_id.as_str()) {
                contract.permissions.insert(id.clone().into());
            }
            contract.capability_id = id.clone();
        }

        // The class comes before the terms that it implies, so that those can be corrected as well.
        if let Some(class) = self.class {
            contract.set_class(class);
        }

        replace(&mut contract.version, &self.version);
        replace(&mut contract.description, &self.description);
        replace(&mut contract.operation.side_effect_class, &self.side_effects);
        replace(&mut contract.permissions, &self.permissions);
        replace(&mut contract.data_classes_read, &self.data_classes_read);
        replace(&mut contract.data_classes_written, &self.data_classes_written);
        replace(&mut contract.privacy.default_scope, &self.default_scope);
        replace(&mut contract.execution.timeout_ms, &self.timeout_ms);

        if contract.is_read() {
            replace(&mut contract.approval.read, &self.approval);
        } else {
            replace(&mut contract.approval.mutation, &self.approval);
        }

        contract.policy_tags.extend(self.policy_tags.iter().cloned());
        contract.argument_roles.extend(self.arguments.clone());
        if let Some(cost) = &self.cost {
            contract.cost = Some(cost.clone());
        }
    }

    /// The ways in which this correction makes `original` look safer than its connector proposed.
    ///
    /// Each is a phrase that follows "it lowers". The list is empty if there is none.
    ///
    /// ```
    /// # use gcs_contract::*;
    /// # let connector = ConnectorRecord::new("shop".parse()?, "native".parse()?);
    /// let proposed = CapabilityContract::new(&connector, "shop.search".parse()?, OperationClass::Write);
    /// let mut correction = Correction::default();
    /// correction.class = Some(OperationClass::Read);
    ///
    /// assert_eq!(correction.lowers(&proposed), ["the class from write to read"]);
    /// # Ok::<(), gcs_contract::Error>(())
    /// ```
    pub fn lowers(&self, original: &CapabilityContract) -> Vec<String> {
        let mut corrected = original.clone();
        self.apply(&mut corrected);
        let mut lowered = Vec::new();

        // A lower class implies lesser side effects, which then need no mention of their own.
        let before = &original.operation;
        let after = &corrected.operation;
        if after.class < before.class {
            lowered.push(format!("the class from {} to {}", before.class, after.class));
        } else if after.side_effect_class < before.side_effect_class {
            lowered.push(format!("the side effects from {}", before.side_effect_class));
        }

        // The permission that is only the capability's id goes with a renaming, and is no loss.
        let dropped: Vec<_> = original
            .permissions
            .difference(&corrected.permissions)
            .map(Permission::as_str)
            .filter(|permission| original.capability_id != *permission)
            .collect();
        if !dropped.is_empty() {
            lowered.push(format!("the permissions, by {}", dropped.join(", ")));
        }

        if !data_classes(original).is_subset(&data_classes(&corrected)) {
            lowered.push("the kinds of data".into());
        }
        if corrected.privacy.default_scope > original.privacy.default_scope {
            lowered.push("the privacy of its results".into());
        }
        lowered
    }
}

fn replace<T: Clone>(term: &mut T, replacement: &Option<T>) {
    if let Some(replacement) = replacement {
        term.clone_from(replacement);
    }
}

/// The kinds of data that `contract` reads or writes.
fn data_classes(contract: &CapabilityContract) -> BTreeSet<Name> {
    &contract.data_classes_read | &contract.data_classes_written
}
