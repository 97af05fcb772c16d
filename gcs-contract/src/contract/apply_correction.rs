//! What a correction does to a contract.

use crate::base::id::Permission;
use crate::connector::correction::Correction;
use crate::contract::capability_contract::CapabilityContract;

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
