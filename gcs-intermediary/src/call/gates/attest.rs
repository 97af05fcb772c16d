//! The attest gate: whatever happened is signed and stored before the caller hears of it.
//!
//! A call that was stopped earlier comes here too, so that refusals leave evidence like results.

use gcs_contract::{
    CallStatus, Delivery, Digest, Error, ErrorKind, Label, PrivacyScope, Restrictions,
    RuntimeRecords, SanitizedData, Severity,
};
use gcs_policy::Decision;

use super::execute::Assessment;
use super::sanitize::{Ending, Sanitized};
use crate::call::evidence::{Evidence, hash_of_source};
use crate::call::next_page::NextPage;
use crate::call::outcome::CallOutcome;
use crate::call::state::Call;
use crate::sanitize::{SANITIZER_VERSION, Sanitizer};

/// Proof that a call which ran was attested, or else that its result is withheld.
pub(in crate::call) struct Attested {
    outcome: CallOutcome,
    assessment: Assessment,
}

/// What is to be attested.
struct Conclusion {
    status: CallStatus,
    reason: &'static str,
    result: Option<SanitizedData>,
    error: Option<Error>,
    /// Whether a mutation was sent, so that the record must survive a loss of power.
    is_mutation: bool,
}

pub(in crate::call) async fn result(
    call: &Call,
    evidence: &mut Evidence,
    mut sanitized: Sanitized,
) -> Attested {
    let Ending { result, error } = sanitized.take_ending();
    let is_read = sanitized.contract().is_read();

    evidence.claims.safe_to_execute = true;
    evidence.claims.duration_us = sanitized.took().as_micros().try_into().ok();
    evidence.claims.confinement = sanitized.last_attempt().loan.confinement();
    if let Some(released) = &result {
        claim_result(evidence, &released.data, &released.hash, sanitized.decision());
    }
    let (result, labels) = result.map(|released| (released.data, released.labels)).unzip();
    let next_page = result.as_ref().and_then(|result| {
        NextPage::named_by(
            result,
            sanitized.contract(),
            sanitized.plan(),
            sanitized.arguments_hash(),
        )
    });

    let (status, reason, assessment) = match &error {
        None => {
            (CallStatus::Completed, "ok", Assessment::of_success(result.as_ref(), sanitized.took()))
        }
        Some(error) => (
            CallStatus::Failed,
            error.kind().as_str(),
            Assessment::of_failure(error, sanitized.fault(), is_read),
        ),
    };

    if call.caller.request_id.is_some() {
        evidence.dry_run = Some(sanitized.dry_run());
    }

    // `sanitized` lives until here, so the call counts as running until it is attested.
    let mut outcome =
        sign(call, evidence, Conclusion { status, reason, result, error, is_mutation: !is_read })
            .await;
    outcome.labels = labels.unwrap_or_default();
    outcome.next_page = next_page.filter(|_| outcome.result.is_some()).map(Box::new);
    Attested { outcome, assessment }
}

/// Attests that a gate stopped the call with `error`.
pub(in crate::call) async fn refusal(
    call: &Call,
    evidence: &mut Evidence,
    error: Error,
) -> CallOutcome {
    let error = Sanitizer::default().error(error).with_delivery(Delivery::NotSent);

    let mut conclusion = Conclusion::unsent(status_of_refusal(error.kind()), error.kind().as_str());
    conclusion.error = Some(error);
    sign(call, evidence, conclusion).await
}

/// Attests that the call was only planned.
pub(in crate::call) async fn dry_run(call: &Call, evidence: &mut Evidence) -> CallOutcome {
    sign(call, evidence, Conclusion::unsent(CallStatus::Planned, "dry_run")).await
}

/// Attests that a script may begin.
pub(in crate::call) async fn script_begun(call: &Call, evidence: &mut Evidence) -> CallOutcome {
    sign(call, evidence, Conclusion::unsent(CallStatus::Planned, "script_begun")).await
}

/// Attests that the call waits for a person.
pub(in crate::call) async fn pending(call: &Call, evidence: &mut Evidence) -> CallOutcome {
    sign(call, evidence, Conclusion::unsent(CallStatus::ApprovalPending, "approval_required")).await
}

/// A result with `text`, which the intermediary gives itself. It is not sanitized.
pub(in crate::call) fn own_data(
    call: &Call,
    evidence: &Evidence,
    text: String,
    labels: &[Label],
) -> SanitizedData {
    let own = Restrictions::of_scope(PrivacyScope::UserPrivate, &call.caller.user);
    let restrictions = labels.iter().fold(own, |all, label| all.join(&label.restrictions));
    let tool_call_id = evidence.claims.call.tool_call_id.clone();

    let mut data = SanitizedData::new(
        tool_call_id,
        hash_of_source(&call.caller, [text.as_bytes()]),
        restrictions,
    );
    data.content_type = "text/plain".into();
    data.plain_text = text;
    data
}

/// Attests that the intermediary answered the call itself. `hash` is that of `data`.
pub(in crate::call) async fn own_result(
    call: &Call,
    evidence: &mut Evidence,
    data: SanitizedData,
    hash: &Digest,
) -> CallOutcome {
    let claims = &mut evidence.claims;
    claims.safe_to_return = true;
    claims.provenance_hash = Some(evidence.salt.apply(&data.source_hash));
    claims.result_hash = Some(evidence.salt.apply(hash));

    let mut conclusion = Conclusion::unsent(CallStatus::Completed, "ok");
    if data.is_error {
        let kind = ErrorKind::InvalidArguments;
        conclusion = Conclusion::unsent(CallStatus::Failed, "script_failed");
        conclusion.error = Some(
            Error::new(kind, "the script failed; see the result").with_delivery(Delivery::Unknown),
        );
    }
    conclusion.result = Some(data);
    sign(call, evidence, conclusion).await
}

fn claim_result(evidence: &mut Evidence, data: &SanitizedData, hash: &Digest, decision: &Decision) {
    let is_clean =
        !data.is_error && data.findings.iter().all(|finding| finding.severity == Severity::Info);

    let claims = &mut evidence.claims;
    claims.safe_to_return = true;
    claims.safe_to_memorize = is_clean && decision.may_memorize;
    claims.safe_to_train = is_clean && decision.may_train;
    claims.provenance_hash = Some(evidence.salt.apply(&data.source_hash));
    claims.result_hash = Some(evidence.salt.apply(hash));
}

async fn sign(call: &Call, evidence: &mut Evidence, conclusion: Conclusion) -> CallOutcome {
    let Conclusion { status, reason, result, error, is_mutation } = conclusion;
    let claims = &mut evidence.claims;
    claims.outcome = status;
    claims.reason_code = reason.into();
    claims.delivery = error.as_ref().map(Error::delivery);
    claims.sanitizer_version = SANITIZER_VERSION.into();

    let mut outcome =
        match call.tenant.journal.attest(claims, is_mutation, evidence.is_underway).await {
            Ok(attestation) => CallOutcome {
                status,
                result,
                attestation: Some(attestation),
                dry_run: evidence.dry_run.take(),
                approval_id: claims.call.approval_id.clone(),
                error,
                may_have_taken_effect: false,
                salt: Some(evidence.salt),
                runtime: None,
                labels: Vec::new(),
                next_page: None,
            },
            Err(failure) => {
                CallOutcome::bare(CallStatus::Failed, Some(unrecorded(evidence, failure)))
            }
        };

    let is_unknown = |error: &Error| error.delivery() == Delivery::Unknown;
    outcome.may_have_taken_effect = is_mutation && outcome.error.as_ref().is_some_and(is_unknown);
    if call.caller.request_id.is_some() {
        outcome = with_runtime_records(call, outcome);
    }
    outcome
}

/// If they cannot be signed the outcome lacks them, and is attested in the log all the same.
fn with_runtime_records(call: &Call, mut outcome: CallOutcome) -> CallOutcome {
    let keys = &call.tenant.node.keys;
    let Some(attestation) = &outcome.attestation else { return outcome };

    let parts = (outcome.dry_run.as_ref(), outcome.result.as_ref(), outcome.error.as_ref());
    outcome.runtime =
        RuntimeRecords::sign(attestation, parts, &keys.node_name, &*keys.signer).ok().map(Box::new);
    outcome.dry_run.take_if(|_| attestation.safe_to_execute);
    outcome
}

/// What the caller is told in place of an outcome that the store failed to record.
fn unrecorded(evidence: &Evidence, failure: Error) -> Error {
    let (context, delivery) = if evidence.claims.safe_to_execute {
        ("the call could not be recorded, so its outcome is withheld", Delivery::Unknown)
    } else {
        ("the call could not be recorded, and nothing was sent", Delivery::NotSent)
    };

    failure
        .context(context)
        .with_delivery(evidence.claims.delivery.unwrap_or(delivery))
        .never_retry()
}

/// A call is denied when a gate said no, and has failed when it was malformed or something broke.
fn status_of_refusal(kind: ErrorKind) -> CallStatus {
    match kind {
        ErrorKind::UnknownCapability
        | ErrorKind::AmbiguousCapability
        | ErrorKind::NotApproved
        | ErrorKind::Revoked
        | ErrorKind::Integrity
        | ErrorKind::PolicyDenied
        | ErrorKind::PolicyError
        | ErrorKind::BudgetExhausted
        | ErrorKind::OutsideMandate
        | ErrorKind::ApprovalDenied
        | ErrorKind::ApprovalInvalid
        | ErrorKind::PlanViolation
        | ErrorKind::OutOfBounds
        | ErrorKind::SandboxUnavailable => CallStatus::Denied,
        _ => CallStatus::Failed,
    }
}

impl Conclusion {
    fn unsent(status: CallStatus, reason: &'static str) -> Self {
        Self { status, reason, result: None, error: None, is_mutation: false }
    }
}

impl Attested {
    pub(in crate::call) fn into_parts(self) -> (CallOutcome, Assessment) {
        (self.outcome, self.assessment)
    }
}
