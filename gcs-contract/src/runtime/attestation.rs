//! An attestation in the GCS runtime's form.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::signature::RuntimeSignature;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::signing::{PublicKey, Signer, SigningDomain};

/// What a [`RuntimeAttestation`] says. A hash of something that the call lacks is that of `null`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RuntimeClaims {
    /// The user's request.
    pub request_id: String,
    /// The model's name for the call.
    pub tool_call_id: String,
    /// The `request_id` of the call's attestation in the log.
    pub record_id: String,
    /// Whether planning succeeded and policy did not deny.
    pub dry_run_ok: bool,
    /// Whether the call was cleared to run, or after a dry run would be without a person.
    pub safe_to_execute: bool,
    /// Whether the result may be kept in memory.
    pub safe_to_memorize: bool,
    /// The SHA-256 hash of the canonical JSON of the call's `sanitized_data`. It is not salted.
    pub provenance_hash: Digest,
    /// The approved contract's hash.
    pub capability_hash: Digest,
    /// The hash of the policy that was in force.
    pub policy_hash: Digest,
    /// The version of the sanitizer's rules.
    pub sanitizer_version: String,
    /// The runtime's name for the node.
    pub intermediary_node_id: String,
    /// When the call was attested, in milliseconds since the Unix epoch.
    pub timestamp_ms: u64,
    /// `OK`, `DRY_RUN`, `APPROVAL_REQUIRED`, or the kind of the error in upper case.
    pub reason_code: String,
}

/// Signed claims about one call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RuntimeAttestation {
    /// What it says.
    #[serde(flatten)]
    pub claims: RuntimeClaims,
    /// Of `gcs/runtime/attestation/v1`, a line feed, and the canonical JSON of the other fields.
    pub intermediary_signature: RuntimeSignature,
}

impl RuntimeAttestation {
    pub(super) fn sign(claims: RuntimeClaims, signer: &dyn Signer) -> Result<Self> {
        let intermediary_signature =
            RuntimeSignature::of(SigningDomain::RuntimeAttestation, &claims, signer)?;
        Ok(Self { claims, intermediary_signature })
    }

    /// Fails with `integrity` unless `key` signed exactly these claims.
    pub fn verify(&self, key: &PublicKey) -> Result<()> {
        self.intermediary_signature.verify_in(
            SigningDomain::RuntimeAttestation,
            self,
            "intermediary_signature",
            key,
        )
    }
}
