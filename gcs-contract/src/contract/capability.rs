//! A capability as a whole, across the connectors that offer it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::id::{CapabilityId, ConnectorId};
use crate::base::operation::OperationClass;
use crate::contract::capability_contract::CapabilityContract;

/// An operation that can be asked for, apart from any connector that offers it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Capability {
    /// The capability's id.
    pub capability_id: CapabilityId,
    /// What the capability does, as the first of its contracts describes it.
    pub description: String,
    /// The capability's class. Where its connectors differ, the most dangerous one.
    pub class: OperationClass,
    /// The connectors that offer the capability.
    pub connectors: BTreeSet<ConnectorId>,
}

impl Capability {
    /// Gathers contracts by capability id, in order of id.
    pub fn group<'a>(contracts: impl IntoIterator<Item = &'a CapabilityContract>) -> Vec<Self> {
        let mut groups = BTreeMap::new();
        for contract in contracts {
            let group = groups.entry(&contract.capability_id).or_insert_with(|| Self {
                capability_id: contract.capability_id.clone(),
                description: contract.description.clone(),
                class: contract.operation.class,
                connectors: BTreeSet::new(),
            });

            group.class = group.class.max(contract.operation.class);
            group.connectors.insert(contract.provider.connector_id.clone());
        }
        groups.into_values().collect()
    }
}
