//! Changes that an administrator, or a model for them, makes to a proposed contract.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::encoding::wire_enum;
use crate::base::id::{CapabilityId, Name, Permission, Version};
use crate::base::operation::{ApprovalRule, Cost, OperationClass, SideEffectClass};
use crate::privacy::restrictions::PrivacyScope;

wire_enum! {
    /// What becomes of an argument when a person's answer is to cover later calls too.
    ArgumentRole {
        /// It says who or what is affected, and always keeps its value.
        Target = "target",
        /// It says how much, and never grows.
        Amount = "amount",
        /// It is a path, and stays in its folder.
        Path = "path",
        /// It keeps its value in the narrowest choice, and is free in the others.
        Detail = "detail",
        /// It may be anything, as free text may.
        Free = "free",
    }
}

/// Terms that replace those which a connector proposed. The result is validated and hashed as
/// usual.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Correction {
    /// Replaces the capability's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<CapabilityId>,
    /// Replaces the version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// Replaces the description that models read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Replaces the class. The side effects and approval rules follow it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<OperationClass>,
    /// Replaces the class of side effects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side_effects: Option<SideEffectClass>,
    /// Replaces the permissions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permissions: Option<BTreeSet<Permission>>,
    /// Replaces the kinds of data that the capability reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data_classes_read: Option<BTreeSet<Name>>,
    /// Replaces the kinds of data that the capability writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data_classes_written: Option<BTreeSet<Name>>,
    /// Adds to the tags that policy sees.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub policy_tags: BTreeSet<Name>,
    /// Replaces the default scope of the capability's results.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_scope: Option<PrivacyScope>,
    /// Replaces the rule for when a call needs a person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<ApprovalRule>,
    /// Replaces the timeout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Replaces the expected cost of a call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    /// Replaces the roles of arguments, each named as in an [`Allowance`](crate::Allowance).
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub arguments: BTreeMap<String, ArgumentRole>,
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
    /// The class that the connector proposed. The correction lapses if the connector proposes
    /// another.
    pub proposed_class: OperationClass,
    /// The correction.
    pub correction: Correction,
}

impl Amendment {
    /// Records `correction` for a contract that its connector proposed with `proposed_class`.
    pub fn new(proposed_class: OperationClass, correction: Correction) -> Self {
        Self { proposed_class, correction }
    }
}
