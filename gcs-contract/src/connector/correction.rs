//! Changes that an administrator, or a model for them, makes to a proposed contract.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::id::{CapabilityId, Name, Permission, Version};
use crate::base::operation::{ApprovalRule, Cost, OperationClass, SideEffectClass};
use crate::privacy::restrictions::PrivacyScope;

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
    /// In a connector's corrections, the name that stands for all its operations.
    pub const EVERY_OPERATION: &str = "*";
}

/// A correction that was made in review.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Amendment {
    /// The class that the connector proposed. The correction holds for as long as it does.
    pub proposed_class: OperationClass,
    /// The correction.
    pub correction: Correction,
}

impl Amendment {
    /// `correction` of a contract that was proposed with this class.
    pub fn new(proposed_class: OperationClass, correction: Correction) -> Self {
        Self { proposed_class, correction }
    }
}
