//! What is known of a call so far. However the call ends, its attestation is made from this.

use gcs_contract::{
    AttestationClaims, CallSubject, Caller, CapabilityContract, Digest, DryRun, Result, Salt,
};

use super::state::Call;
use crate::base::random_hex;

/// A model chooses `tool_call_id` and it goes into the log, so only a short plain one is kept.
const MAX_TOOL_CALL_ID_BYTES: usize = 128;

/// The gates write this and decide nothing by it. What they decide by is in their proofs.
#[derive(Clone)]
pub(super) struct Evidence {
    pub(super) claims: AttestationClaims,
    /// The salt of the claims' hashes.
    pub(super) salt: Salt,
    /// Set when the call stops between planning and running.
    pub(super) dry_run: Option<DryRun>,
    /// Whether the store may have a record that the call is under way.
    pub(super) is_underway: bool,
}

impl Evidence {
    pub(super) fn new(call: &Call) -> Result<Self> {
        let request_id = random_hex::<16>()?;
        let given = &call.proposal.tool_call_id;
        let is_plain = (1..=MAX_TOOL_CALL_ID_BYTES).contains(&given.len())
            && given.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
        let tool_call_id = if is_plain { given.clone() } else { request_id.clone() };

        let mut subject = CallSubject::new(request_id, tool_call_id, call.caller.clone());
        subject.mandate_ids.extend(call.caller.mandate.clone());
        subject.script_run = call.script.as_ref().map(|run| run.id().to_owned());
        Ok(Self {
            claims: AttestationClaims::new(subject, call.tenant.policy.policy_hash()),
            salt: Salt::generate()?,
            dry_run: None,
            is_underway: false,
        })
    }

    /// New evidence for the same call on another route, which gets an attestation of its own.
    pub(super) fn for_another_route(&self) -> Result<Self> {
        let earlier = &self.claims.call;
        let mut subject = CallSubject::new(
            random_hex::<16>()?,
            earlier.tool_call_id.clone(),
            earlier.caller.clone(),
        );
        subject.script_run.clone_from(&earlier.script_run);

        Ok(Self {
            claims: AttestationClaims::new(subject, self.claims.policy_hash),
            salt: self.salt,
            dry_run: None,
            is_underway: false,
        })
    }

    /// Notes which contract the call is judged under, and forgets the hashes made under any other.
    pub(super) fn name_contract(&mut self, contract: &CapabilityContract) {
        let subject = &mut self.claims.call;
        subject.capability_id = Some(contract.capability_id.clone());
        subject.connector_id = Some(contract.provider.connector_id.clone());
        subject.capability_hash = Some(contract.contract_hash);
        subject.arguments_hash = None;
        subject.plan_hash = None;
        subject.mandate_ids = Vec::from_iter(subject.caller.mandate.clone());
    }
}

/// The `source_hash` of a result for `caller`. The GCS runtime knows only the slower of the two hashes.
pub(super) fn hash_of_source<'a>(
    caller: &Caller,
    parts: impl IntoIterator<Item = &'a [u8]>,
) -> Digest {
    if caller.request_id.is_some() {
        Digest::sha256_of_parts(parts)
    } else {
        Digest::blake3_of_parts(parts)
    }
}
