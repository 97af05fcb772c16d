//! One capability of one connector in the catalog: as it is stored, and as a reviewer sees it.

use std::sync::Arc;

use gcs_contract::{
    Amendment, CapabilityContract, CapabilityId, ConnectorId, Correction, Digest, Drift, Finding,
    FormatVersion, OperationClass, PublicKey, Resources, Result, Review, ReviewState, ReviewedItem,
    Sealed, SigningDomain, Source, TenantId,
};
use serde::{Deserialize, Serialize};

/// How many versions of one contract are kept.
const MAX_VERSIONS: usize = 32;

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
    /// How the latest differs from that.
    pub drift: Drift,
    /// The name that models know it by.
    pub tool_name: String,
    /// This machine's values for the folders, credentials and programs that it names.
    pub resources: Resources,
    /// The scope of its results. It is the contract's, but for a service on this machine or a
    /// private network, which is private unless a person's correction says otherwise.
    pub scope: gcs_contract::PrivacyScope,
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

/// Kept at `catalog/<tenant>/<capability>@<connector>`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StoredEntry {
    pub(super) format_version: FormatVersion,
    pub(super) capability_id: CapabilityId,
    pub(super) connector_id: ConnectorId,
    /// A revocation follows this to whatever id the operation gets next.
    pub(super) source: Source,
    /// The latest contract. Every version is kept under its hash.
    pub(super) contract_hash: Digest,
    pub(super) versions: Vec<ContractVersion>,
    pub(super) tool_name: String,
    pub(super) available: bool,
    /// The last decision, as the line that was signed.
    pub(super) review: Option<String>,
    pub(super) standing: Standing,
    /// Pointers to the arguments that the latest contract has and the approved one has not.
    pub(super) new_arguments: Vec<String>,
    pub(super) amendment: Option<StoredAmendment>,
    pub(super) evidence: Vec<String>,
    pub(super) findings: Vec<Finding>,
}

/// How the latest contract stands to the one that was approved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Standing {
    /// It is that one, or none was approved.
    Same,
    /// The approved one runs, and the latest waits in review.
    Drifted,
    /// The decision on an earlier one stands. A person chose that over the latest; or rejected it,
    /// and only our translation has changed since.
    Held,
    /// Nothing runs until a person decides, even if the provider changes back.
    Suspended,
    /// Likewise, since the store was restored and a later decision on it may be lost.
    InDoubt,
}

/// A correction made in review. It holds for as long as the connector proposes the same class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StoredAmendment {
    /// The id, class and hash that the connector proposed.
    pub(super) original: (CapabilityId, OperationClass, Digest),
    pub(super) correction: Correction,
    pub(super) by: String,
    pub(super) by_model: bool,
    pub(super) lowered: Vec<String>,
}

impl StoredEntry {
    pub(super) fn route(&self) -> String {
        format!("{}@{}", self.capability_id, self.connector_id)
    }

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
        let review: Review = sealed.open(SigningDomain::Review, keys)?;
        let ReviewedItem { capability_id, connector_id, .. } = &review.item;
        if (&review.tenant, capability_id, connector_id)
            != (tenant, &self.capability_id, &self.connector_id)
        {
            return Err(gcs_contract::Error::invalid("the stored review is about something else"));
        }
        Ok(Some(review))
    }

    pub(super) fn state_under(&self, review: Option<&Review>) -> ReviewState {
        let Some(review) = review else { return ReviewState::Proposed };
        let is_latest = review.item.contract_hash == self.contract_hash;
        match (review.state, self.standing) {
            (ReviewState::Revoked, _) => ReviewState::Revoked,
            (state, Standing::Suspended | Standing::InDoubt) if state.runs() => {
                ReviewState::Suspended
            }
            (state, Standing::Same) if state.runs() && !is_latest => ReviewState::Suspended,
            (ReviewState::Rejected, Standing::Held) => ReviewState::Rejected,
            (state, _) if state.runs() || is_latest => state,
            _ => ReviewState::Proposed,
        }
    }

    /// Makes `hash` the latest, and returns a version that is no longer kept, if there is one.
    pub(super) fn advance(&mut self, hash: Digest, now_ms: u64) -> Option<Digest> {
        self.contract_hash = hash;
        if self.versions.iter().all(|version| version.contract_hash != hash) {
            self.versions.push(ContractVersion {
                contract_hash: hash,
                seen_at_ms: now_ms,
                approved_at_ms: None,
            });
        }
        let older = self.versions.iter().enumerate().filter(|(_, it)| it.contract_hash != hash);
        let least =
            older.min_by_key(|(_, version)| (version.approved_at_ms, version.seen_at_ms))?.0;
        (self.versions.len() > MAX_VERSIONS).then(|| self.versions.remove(least).contract_hash)
    }
}
