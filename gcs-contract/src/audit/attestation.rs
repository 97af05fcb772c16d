//! The signed evidence of one call.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

use crate::audit::chain::LogPosition;
use crate::audit::salt::Salt;
use crate::base::digest::Digest;
use crate::base::encoding::wire_enum;
use crate::base::error::{Delivery, Result};
use crate::base::format_version::FormatVersion;
use crate::base::id::{ApprovalId, CapabilityId, ConnectorId, MandateId};
use crate::base::sealed::{Sealed, bad_signature};
use crate::base::signing::{PublicKey, Signature, Signer, SigningDomain};
use crate::base::{canonical, json};
use crate::call::caller::Caller;
use crate::call::identity::Identity;
use crate::call::result::SanitizedData;
use crate::connector::program::Confinement;
use crate::privacy::flow::Flow;

const SIGNATURE_FIELD: &str = "intermediary_signature";

wire_enum! {
    /// How a call ended.
    CallStatus {
        /// It ran and succeeded.
        Completed = "completed",
        /// It was a dry run, and could have gone on.
        Planned = "planned",
        /// It was malformed, or went wrong while running.
        Failed = "failed",
        /// It was refused, and nothing was sent.
        Denied = "denied",
        /// It waits for a person.
        ApprovalPending = "approval_pending",
    }
}

/// Which call a record is about. Whatever the call did not get far enough to have is null.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CallSubject {
    /// The intermediary's name for the call.
    pub request_id: String,
    /// The model's name for the call.
    pub tool_call_id: String,
    /// Who called.
    pub caller: Caller,
    /// The capability that was asked for.
    pub capability_id: Option<CapabilityId>,
    /// The connector that was chosen.
    pub connector_id: Option<ConnectorId>,
    /// The approved contract's `contract_hash`.
    pub capability_hash: Option<Digest>,
    /// The salted hash of the normalised arguments.
    pub arguments_hash: Option<Digest>,
    /// The salted hash of the plan.
    pub plan_hash: Option<Digest>,
    /// The approval that the call waited for or used.
    pub approval_id: Option<ApprovalId>,
    /// Who allowed the call, if a person did.
    pub approved_by: Option<String>,
    /// Each person who allowed it, as far as the host has verified who they are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<Identity>,
    /// The mandates that fenced the call in or answered for it, each before its parent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mandate_ids: Vec<MandateId>,
    /// The run of a script that made the call, or that this record is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script_run: Option<String>,
    /// The `request_id` of the call whose attested result this one's is a part of, or was filtered from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taken_from: Option<String>,
}

impl CallSubject {
    /// A call of which only the caller is known yet.
    #[doc(hidden)]
    pub fn new(request_id: String, tool_call_id: String, caller: Caller) -> Self {
        Self {
            request_id,
            tool_call_id,
            caller,
            capability_id: None,
            connector_id: None,
            capability_hash: None,
            arguments_hash: None,
            plan_hash: None,
            approval_id: None,
            approved_by: None,
            approvers: Vec::new(),
            mandate_ids: Vec::new(),
            script_run: None,
            taken_from: None,
        }
    }
}

/// What an attestation says. It holds no arguments and no results, only their salted hashes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AttestationClaims {
    /// The record's format.
    pub format_version: FormatVersion,
    /// Always `attestation`.
    pub record_type: Cow<'static, str>,
    /// The record's place in the log.
    pub log: LogPosition,
    /// The node that signed.
    pub intermediary_node_id: String,
    /// When the record was signed, in milliseconds since the Unix epoch.
    pub timestamp_ms: u64,
    /// Which call the record is about.
    #[serde(flatten)]
    pub call: CallSubject,
    /// How the call ended.
    pub outcome: CallStatus,
    /// `ok`, `dry_run`, `approval_required`, `script_begun`, `script_failed`, or the kind of the error.
    pub reason_code: Cow<'static, str>,
    /// For a call that failed, how far its request got.
    pub delivery: Option<Delivery>,
    /// For a call that ran, how long its provider took, retries included, in microseconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_us: Option<u64>,
    /// Whether planning succeeded and policy did not deny.
    pub dry_run_ok: bool,
    /// Whether the call was cleared to run.
    pub safe_to_execute: bool,
    /// Whether a sanitized result was released to the caller.
    pub safe_to_return: bool,
    /// Whether the result may be kept in memory.
    pub safe_to_memorize: bool,
    /// Whether the result may be trained on.
    pub safe_to_train: bool,
    /// The salted `source_hash` of the result.
    pub provenance_hash: Option<Digest>,
    /// The salted hash of the sanitized result.
    pub result_hash: Option<Digest>,
    /// The hash of the policy that was in force.
    pub policy_hash: Digest,
    /// The ids of the rules that decided.
    pub rules: Vec<Cow<'static, str>>,
    /// Where the call could take private data.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flows: Vec<Flow>,
    /// What was enforced on a program or module, if one ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confinement: Option<Confinement>,
    /// The version of the sanitizer's rules.
    pub sanitizer_version: Cow<'static, str>,
}

impl AttestationClaims {
    /// Claims that `call` was denied and that nothing about it is safe, for a node to fill in.
    #[doc(hidden)]
    pub fn new(call: CallSubject, policy_hash: Digest) -> Self {
        Self {
            format_version: FormatVersion::V1,
            record_type: "attestation".into(),
            log: LogPosition::first(call.caller.tenant.clone(), String::new()),
            intermediary_node_id: String::new(),
            timestamp_ms: 0,
            call,
            outcome: CallStatus::Denied,
            reason_code: "".into(),
            delivery: None,
            duration_us: None,
            dry_run_ok: false,
            safe_to_execute: false,
            safe_to_return: false,
            safe_to_memorize: false,
            safe_to_train: false,
            provenance_hash: None,
            result_hash: None,
            policy_hash,
            rules: Vec::new(),
            flows: Vec::new(),
            confinement: None,
            sanitizer_version: "".into(),
        }
    }
}

/// Signed claims about one call. As JSON it is the claims plus `intermediary_signature`.
///
/// It keeps the bytes that were signed, so fields that a newer release added still verify.
#[derive(Clone, PartialEq, Eq)]
pub struct ToolAttestation {
    /// Boxed, since every outcome holds one, and is moved often.
    claims: Box<AttestationClaims>,
    sealed: Sealed,
}

impl ToolAttestation {
    /// Signs `claims`. Fails if the signer does.
    pub fn sign(claims: AttestationClaims, signer: &dyn Signer) -> Result<Self> {
        let sealed = Sealed::sign(SigningDomain::Attestation, &claims, signer)?;
        Ok(Self { claims: Box::new(claims), sealed })
    }

    /// Reads the claims in `sealed`, without verifying its signature.
    pub(crate) fn from_sealed(sealed: Sealed) -> Result<Self> {
        let claims = json::parse_record(sealed.record().as_bytes())?;
        Ok(Self { claims, sealed })
    }

    /// Checks the signature.
    ///
    /// # Errors
    ///
    /// Fails with `integrity` unless `key` signed exactly these claims.
    ///
    /// ```
    /// # use gcs_contract::*;
    /// # let node = Ed25519Signer::generate()?;
    /// # let call = CallSubject::new("r1".into(), "call_1".into(), Caller::new("ada"));
    /// # let attestation = ToolAttestation::sign(AttestationClaims::new(call, Digest::sha256(b"")), &node)?;
    /// let stranger = Ed25519Signer::generate()?;
    ///
    /// assert!(attestation.verify(&node.public_key()).is_ok());
    /// assert!(attestation.verify(&stranger.public_key()).is_err());
    /// # Ok::<(), gcs_contract::Error>(())
    /// ```
    pub fn verify(&self, key: &PublicKey) -> Result<()> {
        let signed = self.sealed.is_signed_by(SigningDomain::Attestation, &[*key]);
        if signed { Ok(()) } else { Err(bad_signature()) }
    }

    /// Whether `result` is the one that was attested, given the call's salt.
    #[must_use]
    pub fn covers(&self, result: &SanitizedData, salt: &Salt) -> bool {
        Digest::blake3_of(result).is_ok_and(|hash| self.result_hash == Some(salt.apply(&hash)))
    }

    /// The node's signature.
    pub fn intermediary_signature(&self) -> Signature {
        self.sealed.signature()
    }

    /// The signed claims, with `intermediary_signature`.
    pub fn to_value(&self) -> Value {
        // These bytes were written from claims, or read as claims, so they are an object.
        let mut fields: Map<_, _> = serde_json::from_str(self.sealed.record()).unwrap_or_default();
        fields.insert(SIGNATURE_FIELD.into(), self.sealed.signature().to_string().into());
        fields.into()
    }

    /// The same as [`to_value`](Self::to_value), as JSON text. It is much quicker.
    pub fn to_json(&self) -> String {
        let members = self.sealed.record().strip_suffix('}').unwrap_or_default();
        format!("{members},\"{SIGNATURE_FIELD}\":\"{}\"}}", self.sealed.signature())
    }

    /// The signed bytes with their signature, as the log keeps them.
    pub fn sealed(&self) -> &Sealed {
        &self.sealed
    }
}

impl Deref for ToolAttestation {
    type Target = AttestationClaims;

    fn deref(&self) -> &AttestationClaims {
        &self.claims
    }
}

impl fmt::Debug for ToolAttestation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ToolAttestation")
            .field(&self.claims)
            .field(&self.sealed.signature())
            .finish()
    }
}

impl Serialize for ToolAttestation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_value().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ToolAttestation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut fields = Map::deserialize(deserializer)?;
        let signature = fields
            .remove(SIGNATURE_FIELD)
            .ok_or_else(|| de::Error::missing_field(SIGNATURE_FIELD))?;
        let signature = Signature::deserialize(signature).map_err(de::Error::custom)?;

        // The signed bytes are rebuilt from all the fields, those unknown to this release included.
        let record = canonical::to_string(&fields).map_err(de::Error::custom)?;
        Self::from_sealed(Sealed::from_parts(record, signature)).map_err(de::Error::custom)
    }
}

impl JsonSchema for ToolAttestation {
    fn schema_name() -> Cow<'static, str> {
        "ToolAttestation".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        /// Signed claims about one call.
        #[derive(JsonSchema)]
        #[expect(dead_code, reason = "it only lends its shape to the schema")]
        struct Shape {
            #[serde(flatten)]
            claims: AttestationClaims,
            /// The node's signature of the canonical JSON of all the other fields.
            intermediary_signature: Signature,
        }
        Shape::json_schema(generator)
    }
}
