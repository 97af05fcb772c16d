//! One route in the catalog, as a reviewer sees it.

use std::sync::Arc;

use gcs_contract::{
    Amendment, CapabilityContract, Digest, Drift, Finding, PrivacyScope, Resources, Result, Review,
    ReviewState, ReviewedItem,
};
use serde::{Deserialize, Serialize};

/// A contract with where it stands in review.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CatalogEntry {
    /// Where it stands.
    pub state: ReviewState,
    /// Whether it waits for a decision: it is new or suspended, or has a minor change.
    pub needs_review: bool,
    /// Whether the provider still offered it when it was last asked.
    pub available: bool,
    /// The latest contract, which is the one that an approval would approve.
    pub contract: Arc<CapabilityContract>,
    /// The contract that was approved, if that is an earlier one.
    pub approved: Option<Arc<CapabilityContract>>,
    /// How the latest contract differs from the approved one.
    pub drift: Drift,
    /// The name that models know it by.
    pub tool_name: String,
    /// This machine's values for the folders, credentials and programs that it names.
    pub resources: Resources,
    /// The scope of its results. It is the contract's, but for a service on this machine or a
    /// private network, which is private unless a person's correction says otherwise.
    pub scope: PrivacyScope,
    /// The last decision.
    pub review: Option<Review>,
    /// Its versions, oldest first.
    pub versions: Vec<ContractVersion>,
    /// How it was corrected in review.
    pub amendment: Option<Amendment>,
    /// The model that proposed some of its terms, if one did.
    pub assisted_by: Option<String>,
    /// The ways in which that model made it look safer than its connector did.
    pub lowered: Vec<String>,
    /// Why it has its class.
    pub evidence: Vec<String>,
    /// What the sanitizer noticed in its descriptions.
    pub findings: Vec<Finding>,
    /// Anything else that a reviewer should know, such as why it is proposed again.
    pub notes: Vec<String>,
}

impl CatalogEntry {
    /// The contract under which calls run, if they do.
    pub fn running(&self) -> Option<&Arc<CapabilityContract>> {
        self.state.runs().then(|| self.approved.as_ref().unwrap_or(&self.contract))
    }

    /// What a decision on the latest contract is about.
    pub(super) fn item(&self) -> Result<ReviewedItem> {
        Ok(ReviewedItem::new(&self.contract, self.resources.hash()?))
    }
}

/// One contract that a capability has had.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ContractVersion {
    /// Its hash.
    pub contract_hash: Digest,
    /// When it was first seen, in milliseconds since the Unix epoch.
    pub seen_at_ms: u64,
    /// When it was last approved, if ever.
    pub approved_at_ms: Option<u64>,
}

impl ContractVersion {
    /// A version that was never approved.
    pub(super) fn seen(contract_hash: Digest, seen_at_ms: u64) -> Self {
        Self { contract_hash, seen_at_ms, approved_at_ms: None }
    }
}
