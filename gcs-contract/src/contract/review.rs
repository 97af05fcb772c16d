//! A person's decision about a contract.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::encoding::wire_enum;
use crate::base::format_version::FormatVersion;
use crate::base::id::{CapabilityId, ConnectorId, TenantId};
use crate::base::operation::OperationClass;
use crate::base::signing::PublicKey;
use crate::contract::capability_contract::CapabilityContract;

wire_enum! {
    /// Where a contract stands in review.
    ReviewState {
        /// It waits for a decision.
        Proposed = "proposed",
        /// It may run.
        Approved = "approved",
        /// It was approved, and then changed materially. It waits for a new decision.
        Suspended = "suspended",
        /// It was turned down. If it changes, it is proposed again.
        Rejected = "rejected",
        /// It still runs, with a risk flag, but is no longer offered to models.
        Deprecated = "deprecated",
        /// It was withdrawn. Rediscovery does not bring it back, even if it changes.
        Revoked = "revoked",
    }
}

impl ReviewState {
    /// Whether a contract in this state may run.
    pub fn runs(self) -> bool {
        matches!(self, Self::Approved | Self::Deprecated)
    }
}

/// One contract, as it was when somebody decided on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ReviewedItem {
    /// The capability.
    pub capability_id: CapabilityId,
    /// The connector.
    pub connector_id: ConnectorId,
    /// The class that the contract had, so that the log shows when somebody lowered it.
    pub class: OperationClass,
    /// The hash of the contract that was shown.
    pub contract_hash: Digest,
    /// The hash of the values that the contract's folders, credentials and programs had on that
    /// machine.
    pub resources_hash: Digest,
    /// The key with which the provider had signed the contract. An approval pins this key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_key: Option<PublicKey>,
}

impl ReviewedItem {
    /// Names `contract` with the resources that have the hash `resources_hash`.
    pub fn new(contract: &CapabilityContract, resources_hash: Digest) -> Self {
        Self {
            capability_id: contract.capability_id.clone(),
            connector_id: contract.provider.connector_id.clone(),
            class: contract.operation.class,
            contract_hash: contract.contract_hash,
            resources_hash,
            provider_key: contract.provider_signature.as_ref().map(|signed| signed.public_key),
        }
    }
}

/// Who decided what about which contract. The approver signs it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Review {
    /// The record's format.
    pub format_version: FormatVersion,
    /// The tenant for which the decision holds.
    pub tenant: TenantId,
    /// What was decided on.
    pub item: ReviewedItem,
    /// The decision.
    pub state: ReviewState,
    /// For a deprecation, what to use instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub successor: Option<CapabilityId>,
    /// An id that stays the same from one approval to the next, unless the contract changed
    /// materially. A grant names it, and so ends with such a change.
    pub lineage: String,
    /// Who made the decision.
    pub decided_by: String,
    /// When the decision was made, in milliseconds since the Unix epoch.
    pub timestamp_ms: u64,
}

impl Review {
    /// The decision of `decided_by` to put `item` in `state`.
    #[doc(hidden)]
    pub fn new(
        tenant: TenantId,
        item: ReviewedItem,
        state: ReviewState,
        decided_by: String,
        timestamp_ms: u64,
    ) -> Self {
        Self {
            format_version: FormatVersion::V1,
            tenant,
            item,
            state,
            successor: None,
            lineage: String::new(),
            decided_by,
            timestamp_ms,
        }
    }
}
