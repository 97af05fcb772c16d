//! Changes that an administrator, or a model for them, makes to a proposed contract.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::contract::{ApprovalRule, CapabilityContract, Cost, OperationClass, SideEffectClass};
use crate::id::{CapabilityId, Name, Permission, Version};
use crate::privacy::PrivacyScope;

/// Terms that replace those which a connector proposed. The result is validated and hashed as usual.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Correction {
    /// Another id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<CapabilityId>,
    /// Another version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// Another description.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Another class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<OperationClass>,
    /// Other side effects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side_effects: Option<SideEffectClass>,
    /// Other permissions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permissions: Option<BTreeSet<Permission>>,
    /// Other kinds of data that it reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data_classes_read: Option<BTreeSet<Name>>,
    /// Other kinds of data that it writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data_classes_written: Option<BTreeSet<Name>>,
    /// Further labels for policy.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub policy_tags: BTreeSet<Name>,
    /// Another scope for its results.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_scope: Option<PrivacyScope>,
    /// Another rule for when its calls need a person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<ApprovalRule>,
    /// Another timeout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// What a call costs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
}

impl Correction {
    /// Changes `contract`, which must then be sealed again.
    pub fn apply(&self, contract: &mut CapabilityContract) {
        fn set<T: Clone>(term: &mut T, value: &Option<T>) {
            value.iter().for_each(|value| term.clone_from(value));
        }
        if let Some(id) = &self.id {
            // A capability's own id stands as its permission where the provider names none.
            if contract.permissions.remove(contract.capability_id.as_str()) {
                contract.permissions.insert(id.clone().into());
            }
            contract.capability_id = id.clone();
        }
        self.class.into_iter().for_each(|class| contract.set_class(class));
        set(&mut contract.version, &self.version);
        set(&mut contract.description, &self.description);
        set(&mut contract.operation.side_effect_class, &self.side_effects);
        set(&mut contract.permissions, &self.permissions);
        set(&mut contract.data_classes_read, &self.data_classes_read);
        set(&mut contract.data_classes_written, &self.data_classes_written);
        set(&mut contract.privacy.default_scope, &self.default_scope);
        set(&mut contract.execution.timeout_ms, &self.timeout_ms);
        let is_read = contract.is_read();
        set(
            if is_read { &mut contract.approval.read } else { &mut contract.approval.mutation },
            &self.approval,
        );
        contract.policy_tags.extend(self.policy_tags.iter().cloned());
        contract.cost = self.cost.clone().or(contract.cost.take());
    }

    /// The ways in which it makes `original` look safer than its connector thought.
    pub fn lowers(&self, original: &CapabilityContract) -> Vec<String> {
        let mut corrected = original.clone();
        self.apply(&mut corrected);
        let (was, now) = (&original.operation, &corrected.operation);
        let dropped: Vec<_> = (original.permissions.difference(&corrected.permissions))
            .map(Permission::as_str)
            .filter(|permission| original.capability_id != *permission)
            .collect();
        let data = |it: &CapabilityContract| &it.data_classes_read | &it.data_classes_written;
        [
            (now.class < was.class, format!("the class from {} to {}", was.class, now.class)),
            (
                now.class >= was.class && now.side_effect_class < was.side_effect_class,
                format!("the side effects from {}", was.side_effect_class),
            ),
            (!dropped.is_empty(), format!("the permissions, by {}", dropped.join(", "))),
            (!data(original).is_subset(&data(&corrected)), "the kinds of data".into()),
            (
                corrected.privacy.default_scope > original.privacy.default_scope,
                "the privacy of its results".into(),
            ),
        ]
        .into_iter()
        .filter_map(|(applies, what)| applies.then_some(what))
        .collect()
    }
}
