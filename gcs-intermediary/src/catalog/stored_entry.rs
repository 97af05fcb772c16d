//! One route's record in the catalog. Its fields are a stored format.

use gcs_contract::{
    CapabilityContract, CapabilityId, ConnectorId, Correction, Digest, Drift, Error, Finding,
    FormatVersion, OperationClass, PublicKey, Result, Review, ReviewState, RouteId, Sealed,
    SigningDomain, Source, TenantId,
};
use serde::{Deserialize, Serialize};

use super::entry::ContractVersion;

/// How many versions of one contract are kept.
const MAX_VERSIONS: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StoredEntry {
    pub(super) format_version: FormatVersion,
    pub(super) capability_id: CapabilityId,
    pub(super) connector_id: ConnectorId,
    /// The provider's own name for the operation. A revocation follows it to whatever id it gets
    /// next.
    pub(super) source: Source,
    /// The latest contract. Every version is kept under its hash.
    pub(super) contract_hash: Digest,
    pub(super) versions: Vec<ContractVersion>,
    pub(super) tool_name: String,
    pub(super) available: bool,
    /// The last decision, as the line that was signed.
    pub(super) review: Option<String>,
    #[serde(rename = "standing")]
    pub(super) drift_state: DriftState,
    /// Pointers to the arguments that the latest contract has and the approved one has not.
    pub(super) new_arguments: Vec<String>,
    pub(super) amendment: Option<StoredAmendment>,
    pub(super) evidence: Vec<String>,
    pub(super) findings: Vec<Finding>,
}

/// How the latest contract relates to the one that was last decided on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum DriftState {
    /// It is that one, or none was approved.
    Same,
    /// The approved one runs, and the latest waits in review.
    Drifted,
    /// The decision on an earlier one stays. A person chose that over the latest; or rejected it,
    /// and only our translation has changed since.
    Held,
    /// Nothing runs until a person decides, even if the provider changes back.
    Suspended,
    /// Nothing runs until a person decides, since the store was restored and may have lost a
    /// decision.
    InDoubt,
}

/// A correction made in review. It holds for as long as the connector proposes the same class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StoredAmendment {
    pub(super) original: Uncorrected,
    pub(super) correction: Correction,
    pub(super) by: String,
    pub(super) by_model: bool,
    pub(super) lowered: Vec<String>,
}

/// What the connector itself proposed. It is stored as an array.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "UncorrectedArray", into = "UncorrectedArray")]
pub(super) struct Uncorrected {
    pub(super) capability_id: CapabilityId,
    pub(super) class: OperationClass,
    pub(super) contract_hash: Digest,
}

type UncorrectedArray = (CapabilityId, OperationClass, Digest);

impl From<UncorrectedArray> for Uncorrected {
    fn from((capability_id, class, contract_hash): UncorrectedArray) -> Self {
        Self { capability_id, class, contract_hash }
    }
}

impl From<Uncorrected> for UncorrectedArray {
    fn from(original: Uncorrected) -> Self {
        (original.capability_id, original.class, original.contract_hash)
    }
}

impl StoredEntry {
    /// The entry of a contract that was never seen before.
    pub(super) fn first(contract: &CapabilityContract) -> Self {
        Self {
            format_version: FormatVersion::V1,
            capability_id: contract.capability_id.clone(),
            connector_id: contract.provider.connector_id.clone(),
            source: contract.source.clone(),
            contract_hash: contract.contract_hash,
            versions: Vec::new(),
            tool_name: String::new(),
            available: true,
            review: None,
            drift_state: DriftState::Same,
            new_arguments: Vec::new(),
            amendment: None,
            evidence: Vec::new(),
            findings: Vec::new(),
        }
    }

    pub(super) fn route(&self) -> RouteId {
        RouteId::new(self.capability_id.clone(), self.connector_id.clone())
    }

    pub(super) fn sealed_review(&self) -> Result<Option<Sealed>> {
        self.review.as_deref().map(|line| Sealed::from_line(line.as_bytes())).transpose()
    }

    /// The last decision. Fails if there is one, but no trusted approver signed it for this very
    /// entry.
    pub(super) fn verified_review(
        &self,
        keys: &[PublicKey],
        tenant: &TenantId,
    ) -> Result<Option<Review>> {
        let Some(sealed) = self.sealed_review()? else { return Ok(None) };
        let review: Review = sealed.open(SigningDomain::Review, keys)?;

        let is_about_this = review.tenant == *tenant
            && review.item.capability_id == self.capability_id
            && review.item.connector_id == self.connector_id;
        if !is_about_this {
            return Err(Error::invalid("the stored review is about something else"));
        }
        Ok(Some(review))
    }

    /// Where the entry stands, if `review` is the last decision on it.
    pub(super) fn state_under(&self, review: Option<&Review>) -> ReviewState {
        let Some(review) = review else { return ReviewState::Proposed };
        let is_about_latest = review.item.contract_hash == self.contract_hash;

        if review.state.runs() {
            return match self.drift_state {
                DriftState::Suspended | DriftState::InDoubt => ReviewState::Suspended,
                // The two contradict each other, so nothing may run.
                DriftState::Same if !is_about_latest => ReviewState::Suspended,
                DriftState::Same | DriftState::Drifted | DriftState::Held => review.state,
            };
        }

        // A revocation outlasts any change. A rejection was of one version, and another is proposed
        // anew.
        match review.state {
            ReviewState::Revoked => ReviewState::Revoked,
            ReviewState::Rejected if self.drift_state == DriftState::Held => ReviewState::Rejected,
            state if is_about_latest => state,
            _ => ReviewState::Proposed,
        }
    }

    /// Notes which arguments the latest contract has beyond the one that runs.
    pub(super) fn note_new_arguments(&mut self, drift: &Drift) {
        self.new_arguments = drift.new_arguments().map(Into::into).collect();
    }

    /// Makes `hash` the latest, and returns a version that is no longer kept, if there is one.
    pub(super) fn advance(&mut self, hash: Digest, now_ms: u64) -> Option<Digest> {
        self.contract_hash = hash;
        if self.versions.iter().all(|version| version.contract_hash != hash) {
            self.versions.push(ContractVersion::seen(hash, now_ms));
        }
        if self.versions.len() <= MAX_VERSIONS {
            return None;
        }

        // Those that were never approved go first, and among equals the oldest.
        let older =
            self.versions.iter().enumerate().filter(|(_, version)| version.contract_hash != hash);
        let (index, _) =
            older.min_by_key(|(_, version)| (version.approved_at_ms, version.seen_at_ms))?;
        Some(self.versions.remove(index).contract_hash)
    }
}
