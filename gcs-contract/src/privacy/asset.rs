//! Knowledge about capabilities in the form that GAML, the GCS runtime's memory, keeps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::encoding::wire_enum;
use crate::base::format_version::FormatVersion;
use crate::privacy::restrictions::{MemoryTrust, Restrictions};

wire_enum! {
    /// What an asset is.
    AssetType {
        /// An operation that can be asked for.
        Capability = "Capability",
        /// A way to reach a provider.
        Connector = "Connector",
        /// Whoever supplies capabilities.
        CapabilityProvider = "CapabilityProvider",
        /// One contract that a capability has had.
        CapabilityVersion = "CapabilityVersion",
        /// A right that a capability needs.
        Permission = "Permission",
        /// The rules in force.
        Policy = "Policy",
        /// Where a secret is kept, never the secret.
        CredentialReference = "CredentialReference",
        /// A person's decision about a contract.
        SecurityReview = "SecurityReview",
        /// What was observed of a connector.
        ReputationRecord = "ReputationRecord",
        /// What a call returned, or what was made from that.
        ToolResult = "ToolResult",
        /// Something that a model would like to have remembered.
        ProposedMemory = "ProposedMemory",
    }
}

wire_enum! {
    /// How one asset stands to another.
    Relation {
        /// From a connector to a capability.
        Exposes = "exposes",
        /// From a capability to its provider.
        ProvidedBy = "provided_by",
        /// From a capability to a permission.
        Requires = "requires",
        /// From a capability to the policy.
        GovernedBy = "governed_by",
        /// From a capability to an earlier version.
        Supersedes = "supersedes",
        /// From a capability to a connector on which it may run.
        ExecutedThrough = "executed_through",
        /// From a capability to an attestation, `ToolAttestation:<request id>`.
        VerifiedBy = "verified_by",
        /// From a result to its capability, or to the results that it was made from.
        DerivedFrom = "derived_from",
    }
}

/// One item of knowledge for the GCS runtime's memory, which calls it a cognitive asset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Asset {
    /// The record's format.
    pub format_version: FormatVersion,
    /// `<type>:<name>`, unique within a tenant.
    pub id: String,
    /// What the asset is about.
    pub asset_type: AssetType,
    /// What is known.
    pub content: Value,
    /// What may be done with the content.
    pub restrictions: Restrictions,
    /// How far the content may be believed.
    pub trust: MemoryTrust,
}

impl Asset {
    /// The asset `name` of `asset_type`.
    pub fn new(
        asset_type: AssetType,
        name: impl std::fmt::Display,
        content: Value,
        restrictions: Restrictions,
        trust: MemoryTrust,
    ) -> Self {
        Self {
            format_version: FormatVersion::V1,
            id: format!("{asset_type}:{name}"),
            asset_type,
            content,
            restrictions,
            trust,
        }
    }
}

/// An edge between two assets.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Relationship {
    /// The id of the asset at which the edge starts.
    pub from: String,
    /// What the edge means.
    pub relation: Relation,
    /// The id of the asset at which the edge ends.
    pub to: String,
}

impl Relationship {
    /// `from` stands in `relation` to `to`.
    pub fn new(from: impl Into<String>, relation: Relation, to: impl Into<String>) -> Self {
        Self { from: from.into(), relation, to: to.into() }
    }
}
