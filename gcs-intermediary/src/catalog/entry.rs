//! One capability of one connector in the catalog: as it is stored, and as a reviewer sees it.

use std::sync::Arc;

use gcs_contract::{
    CapabilityContract, CapabilityId, ConnectorId, Digest, Domain, Finding, FormatVersion,
    OperationClass, PublicKey, Resources, Result, Review, ReviewState, ReviewedItem, Sealed,
    TenantId,
};
use serde::{Deserialize, Serialize};

/// A contract with where it stands in review.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CatalogEntry {
    /// Where it stands.
    pub state: ReviewState,
    /// Whether the provider still offered it when it was last asked.
    pub available: bool,
    /// The contract.
    pub contract: Arc<CapabilityContract>,
    /// The name that models know it by.
    pub tool_name: String,
    /// This machine's values for the folders and credentials that it names.
    pub resources: Resources,
    /// The last decision. If the contract has changed since, that was about an earlier one.
    pub review: Option<Review>,
    /// Why it has its class.
    pub evidence: Vec<String>,
    /// What the sanitizer noticed in its descriptions.
    pub findings: Vec<Finding>,
    /// Anything else that a reviewer should know, such as why it is proposed again.
    pub notes: Vec<String>,
}

impl CatalogEntry {
    pub(super) fn item(&self) -> Result<ReviewedItem> {
        Ok(ReviewedItem::new(&self.contract, self.resources.hash()?))
    }
}

/// Kept at `catalog/<tenant>/<capability>@<connector>`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StoredEntry {
    pub(super) format_version: FormatVersion,
    pub(super) capability_id: CapabilityId,
    pub(super) connector_id: ConnectorId,
    /// The latest contract, which is kept under its hash.
    pub(super) contract_hash: Digest,
    pub(super) tool_name: String,
    pub(super) available: bool,
    /// The last decision, as the line that was signed.
    pub(super) review: Option<String>,
    pub(super) correction: Option<Correction>,
    pub(super) evidence: Vec<String>,
    pub(super) findings: Vec<Finding>,
}

/// A class that a reviewer chose. It holds for as long as the provider's declaration is the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Correction {
    pub(super) manifest_hash: Digest,
    pub(super) class: OperationClass,
    pub(super) decided_by: String,
}

impl StoredEntry {
    pub(super) fn sealed_review(&self) -> Result<Option<Sealed>> {
        self.review.as_deref().map(|line| Sealed::from_line(line.as_bytes())).transpose()
    }

    /// Fails if there is a review but no trusted approver signed it for this tenant and entry.
    pub(super) fn verified_review(
        &self,
        keys: &[PublicKey],
        tenant: &TenantId,
    ) -> Result<Option<Review>> {
        let Some(sealed) = self.sealed_review()? else {
            return Ok(None);
        };
        let review: Review = sealed.open(Domain::Review, keys)?;
        let ReviewedItem { capability_id, connector_id, .. } = &review.item;
        if (&review.tenant, capability_id, connector_id)
            != (tenant, &self.capability_id, &self.connector_id)
        {
            return Err(gcs_contract::Error::invalid("the stored review is about something else"));
        }
        Ok(Some(review))
    }

    /// A decision holds for the contract that it names; only a revocation outlasts a change.
    pub(super) fn state_under(&self, review: Option<&Review>) -> ReviewState {
        let holds = |review: &&Review| {
            review.state == ReviewState::Revoked || review.item.contract_hash == self.contract_hash
        };
        review.filter(holds).map_or(ReviewState::Proposed, |review| review.state)
    }
}
