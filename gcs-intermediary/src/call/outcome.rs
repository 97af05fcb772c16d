//! What a host gets back.

use gcs_contract::{
    ApprovalId, CallStatus, DryRun, Error, ErrorKind, Label, PublicKey, Result, RuntimeRecords,
    Salt, SanitizedData, ToolAttestation,
};
use serde::{Deserialize, Serialize};

use super::next_page::NextPage;

/// How a call ended. Refusals and failures are outcomes too, and are attested like the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct CallOutcome {
    /// How it ended.
    pub status: CallStatus,
    /// The sanitized result. A failed call has one if the provider explained its error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<SanitizedData>,
    /// The signed evidence. It is missing only if the store could not record it, and the result
    /// is then withheld.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attestation: Option<ToolAttestation>,
    /// The plan, if the call was planned but did not run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<DryRun>,
    /// The approval that the call waits for, used, or was denied by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<ApprovalId>,
    /// Why it failed or was denied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    /// Whether it is a mutation that failed after it was sent, so that repeating it could do it twice.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_have_taken_effect: bool,
    /// The salt of the attestation's hashes. It is kept nowhere else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub salt: Option<Salt>,
    /// The same in the GCS runtime's form, if the caller has a `request_id`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime: Option<Box<RuntimeRecords>>,
    /// What a session gets by reading the result.
    #[serde(skip)]
    pub(super) labels: Vec<Label>,
    #[serde(skip)]
    pub(super) next_page: Option<Box<NextPage>>,
}

impl CallOutcome {
    /// A refusal by a host's own wrapper, before the intermediary saw the call. It has no attestation.
    pub fn denied(error: Error) -> Self {
        Self::bare(CallStatus::Denied, Some(error))
    }

    /// Fails unless `key` signed its attestation, and that is of this status and this result.
    pub fn verify(&self, key: &PublicKey) -> Result<()> {
        let broken = |why| Error::new(ErrorKind::Integrity, why);
        let attestation =
            self.attestation.as_ref().ok_or_else(|| broken("the call has no attestation"))?;
        attestation.verify(key)?;
        if let Some(records) = &self.runtime {
            records.verify(key)?;
            if records.attestation.claims.record_id != attestation.call.request_id {
                return Err(broken("its records for the runtime are of another call"));
            }
        }
        let is_covered = match (&self.result, &self.salt) {
            (Some(result), Some(salt)) => attestation.covers(result, salt),
            (result, _) => result.is_none() && attestation.result_hash.is_none(),
        };
        (is_covered && attestation.outcome == self.status)
            .then_some(())
            .ok_or_else(|| broken("the outcome is not the one that was attested"))
    }

    /// Fails unless it [verifies](Self::verify), and was taken from the result that `whole` attests.
    pub fn verify_part_of(&self, whole: &ToolAttestation, key: &PublicKey) -> Result<()> {
        self.verify(key)?;
        whole.verify(key)?;

        let source = self.attestation.as_ref().and_then(|own| own.call.taken_from.as_ref());
        if source != Some(&whole.call.request_id) {
            return Err(Error::new(
                ErrorKind::Integrity,
                "the result was not taken from that call's",
            ));
        }
        Ok(())
    }

    /// The page that the result's `Link` header names as the next, for [`CallRequest::for_page`](crate::CallRequest::for_page).
    pub fn next_page(&self) -> Option<&NextPage> {
        self.next_page.as_deref()
    }

    pub(super) fn bare(status: CallStatus, error: Option<Error>) -> Self {
        Self {
            status,
            result: None,
            attestation: None,
            dry_run: None,
            approval_id: None,
            error,
            may_have_taken_effect: false,
            salt: None,
            runtime: None,
            labels: Vec::new(),
            next_page: None,
        }
    }
}
