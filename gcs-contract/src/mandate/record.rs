//! A mandate as it is stored: its terms, and where its authority comes from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plan_terms::PlanTerms;
use super::terms::MandateTerms;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::format_version::FormatVersion;
use crate::base::id::{MandateId, TenantId};
use crate::base::sealed::Sealed;
use crate::base::signing::{PublicKey, Signer, SigningDomain};

/// Authority for a purpose, with limits. It has two uses.
///
/// - **As a fence.** A call whose [`Caller`](crate::Caller) carries it is denied if it lies outside.
/// - **As consent.** If it is signed, it answers for a person where policy would ask about a call
///   inside it. It never overturns a denial, nor a rule that insists on a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Mandate {
    /// The record's format.
    pub format_version: FormatVersion,
    /// Its id.
    pub mandate_id: MandateId,
    /// The tenant in which it holds.
    pub tenant: TenantId,
    /// When it was made, in milliseconds since the Unix epoch.
    pub created_at_ms: u64,
    /// The person or planner whose consent it is. Without one it is only a fence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signed_by: Option<String>,
    /// The mandate that it narrows. It admits only what that admits too, draws on its counts, and
    /// ends with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<MandateId>,
    /// The session that handed it to another, and so may hear what that one reads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub derived_in: Option<String>,
    /// If set, it is the ceiling of the mandates that this key signs, and admits nothing by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub planner: Option<PublicKey>,
    /// If set, it was made from an execution plan, and answers only for callers who carry it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<PlanTerms>,
    /// Its limits.
    pub terms: MandateTerms,
}

impl Mandate {
    /// A fence that nobody has signed.
    #[doc(hidden)]
    pub fn new(id: MandateId, tenant: TenantId, created_at_ms: u64, terms: MandateTerms) -> Self {
        Self {
            format_version: FormatVersion::V1,
            mandate_id: id,
            tenant,
            created_at_ms,
            signed_by: None,
            parent: None,
            derived_in: None,
            planner: None,
            plan: None,
            terms,
        }
    }

    /// Whether it answers for a person by itself: it is signed, and is no planner's ceiling.
    pub fn is_consent(&self) -> bool {
        self.signed_by.is_some() && self.planner.is_none()
    }

    /// The BLAKE3 hash of the canonical JSON, which the log has. Fails if a number is out of range.
    pub fn hash(&self) -> Result<Digest> {
        Digest::blake3_of(self)
    }
}

/// The terms that a planner signs, for one tenant.
///
/// The signed bytes are this record's canonical JSON, in the domain `gcs/planned_mandate/v1`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PlannedMandate {
    /// The tenant in which it is to hold.
    pub tenant: TenantId,
    /// Its limits. They must name a user and an end.
    pub terms: MandateTerms,
}

impl PlannedMandate {
    /// Signs `terms` with a planner's key. Fails if the signer does.
    pub fn sign(tenant: TenantId, terms: MandateTerms, planner: &dyn Signer) -> Result<Sealed> {
        Sealed::sign(SigningDomain::PlannedMandate, &Self { tenant, terms }, planner)
    }
}

/// What the calls under a mandate have used of it. Only what it bounds is counted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spent {
    /// How many calls each allowance has admitted, in their order. The list may end early.
    pub calls: Vec<u64>,
    /// What they cost, in millionths of the unit of the mandate's `max_cost`.
    pub micros: u64,
}

impl Spent {
    /// How many calls the allowance at `index` has admitted.
    pub fn calls_of(&self, index: usize) -> u64 {
        self.calls.get(index).copied().unwrap_or(0)
    }
}
