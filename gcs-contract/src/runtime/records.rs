//! What the GCS runtime expects of its intermediary for one call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::attestation::{RuntimeAttestation, RuntimeClaims};
use crate::audit::attestation::{AttestationClaims, CallStatus};
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::signing::{PublicKey, Signer};
use crate::call::dry_run::DryRun;
use crate::call::plan::Step;
use crate::call::result::SanitizedData;
use crate::call::risk::RiskFlag;

/// One call's records in the GCS runtime's form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RuntimeRecords {
    /// The dry run, if the call got as far as policy.
    pub dry_run_result: Option<RuntimeDryRun>,
    /// The signed evidence.
    pub attestation: RuntimeAttestation,
    /// The result, if there is one.
    pub sanitized_data: Option<RuntimeData>,
    /// Whether the call waits for a person, or after a dry run would.
    pub human_approval_required: bool,
    /// Why it was denied or has failed.
    pub rejection_reason: Option<String>,
}

/// What a call would do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RuntimeDryRun {
    /// The model's name for the call.
    pub tool_call_id: String,
    /// Whether the call could run, given a person's approval where that is required.
    pub dry_run_ok: bool,
    /// The plan's effects, by kind.
    pub simulated_effects: RuntimeEffects,
    /// The plan in words. A dry run contacts nobody, so it has no provider's output to show.
    pub mock_output: MockOutput,
    /// What is risky about the call.
    pub risk_flags: Vec<RiskFlag>,
    /// Whether a person must approve the call.
    pub human_approval_required: bool,
}

/// A plan's effects, by kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RuntimeEffects {
    /// Each as `METHOD URL`, or `CONNECT ADDRESS`. A URL that ends with `/*` stands for all below it.
    pub network_requests: Vec<String>,
    /// Each as `MODE FOLDER/PATH`.
    pub filesystem_access: Vec<String>,
    /// Whether a credential is used.
    pub secrets_required: bool,
}

/// What stands for a result in a dry run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct MockOutput {
    /// Always `text/plain`.
    pub content_type: String,
    /// The first line of each step.
    pub preview: String,
}

/// What a call returned, after sanitizing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RuntimeData {
    /// The model's name for the call.
    pub tool_call_id: String,
    /// The SHA-256 hash of the connector's output before it was sanitized.
    pub source_hash: Digest,
    /// The media type that the source gave.
    pub content_type: String,
    /// The result as text.
    pub plain_text: String,
    /// The result as a JSON object. Other JSON is its member `result`.
    pub structured_fields: Value,
    /// What the sanitizer removed.
    pub strip_report: RuntimeStripReport,
}

/// What the sanitizer removed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RuntimeStripReport {
    /// How many characters that a person would not see.
    pub removed_zero_width_chars: u64,
    /// Whether it removed something that would act on whatever shows the text.
    pub removed_active_content: bool,
    /// Whether it removed text that reads as instructions to a model.
    pub instruction_scrub_applied: bool,
}

impl RuntimeRecords {
    /// The records of the call that `claims` attest. Fails if the signer does.
    #[doc(hidden)]
    pub fn sign(
        claims: &AttestationClaims,
        (dry_run, result, error): (Option<&DryRun>, Option<&SanitizedData>, Option<&Error>),
        node_name: &str,
        signer: &dyn Signer,
    ) -> Result<Self> {
        let call = &claims.call;
        let sanitized_data = result.map(RuntimeData::of);
        let would_ask = dry_run.is_some_and(|dry_run| dry_run.human_approval_required);
        let is_dry_run = claims.outcome == CallStatus::Planned;

        let own_claims = RuntimeClaims {
            request_id: call.caller.request_id.clone().unwrap_or_default(),
            tool_call_id: call.tool_call_id.clone(),
            record_id: call.request_id.clone(),
            dry_run_ok: claims.dry_run_ok,
            safe_to_execute: claims.safe_to_execute
                || (is_dry_run && claims.dry_run_ok && !would_ask),
            safe_to_memorize: claims.safe_to_memorize,
            provenance_hash: Digest::sha256_of(&sanitized_data)?,
            capability_hash: call.capability_hash.unwrap_or_else(|| Digest::sha256(b"null")),
            policy_hash: claims.policy_hash,
            sanitizer_version: claims.sanitizer_version.to_string(),
            intermediary_node_id: node_name.to_owned(),
            timestamp_ms: claims.timestamp_ms,
            reason_code: claims.reason_code.to_uppercase(),
        };

        Ok(Self {
            dry_run_result: dry_run.map(|dry_run| RuntimeDryRun::of(&call.tool_call_id, dry_run)),
            attestation: RuntimeAttestation::sign(own_claims, signer)?,
            sanitized_data,
            human_approval_required: claims.outcome == CallStatus::ApprovalPending
                || (is_dry_run && would_ask),
            rejection_reason: error.map(Error::to_string),
        })
    }

    /// Fails with `integrity` unless `key` signed the attestation, and that is of this data.
    pub fn verify(&self, key: &PublicKey) -> Result<()> {
        self.attestation.verify(key)?;
        if Digest::sha256_of(&self.sanitized_data)? != self.attestation.claims.provenance_hash {
            return Err(Error::new(
                ErrorKind::Integrity,
                "the data is not the one that was attested",
            ));
        }
        Ok(())
    }
}

impl RuntimeDryRun {
    fn of(tool_call_id: &str, dry_run: &DryRun) -> Self {
        let plan = &dry_run.plan;
        let first_line =
            |step: &Step| step.to_string().lines().next().unwrap_or_default().to_owned();

        let mut requests = Vec::from_iter(
            plan.requests().map(|request| format!("{} {}", request.method, request.url)),
        );
        requests.extend(plan.sockets().map(|(destination, _)| format!("CONNECT {destination}")));
        for envelope in plan.envelope.iter() {
            for method in &envelope.methods {
                requests.extend(
                    envelope
                        .destinations
                        .iter()
                        .map(|destination| format!("{method} {destination}/*")),
                );
            }
        }
        let files =
            plan.files().map(|access| format!("{} {}/{}", access.mode, access.folder, access.path));

        Self {
            tool_call_id: tool_call_id.to_owned(),
            dry_run_ok: dry_run.dry_run_ok,
            simulated_effects: RuntimeEffects {
                network_requests: requests,
                filesystem_access: files.collect(),
                secrets_required: !plan.credentials().is_empty()
                    || dry_run.risk_flags.contains(&RiskFlag::UsesCredential),
            },
            mock_output: MockOutput {
                content_type: "text/plain".into(),
                preview: Vec::from_iter(plan.steps.iter().map(first_line)).join("\n"),
            },
            risk_flags: dry_run.risk_flags.iter().copied().collect(),
            human_approval_required: dry_run.human_approval_required,
        }
    }
}

impl RuntimeData {
    fn of(data: &SanitizedData) -> Self {
        let report = &data.strip_report;

        Self {
            tool_call_id: data.tool_call_id.clone(),
            source_hash: data.source_hash,
            content_type: data.content_type.clone(),
            plain_text: data.plain_text.clone(),
            structured_fields: match &data.structured_fields {
                Value::Null => serde_json::json!({}),
                object @ Value::Object(_) => object.clone(),
                other => serde_json::json!({ "result": other }),
            },
            strip_report: RuntimeStripReport {
                removed_zero_width_chars: report.removed_zero_width_chars,
                removed_active_content: report.removed_active_content > 0,
                instruction_scrub_applied: report.instruction_scrub_applied,
            },
        }
    }
}
