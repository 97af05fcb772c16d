//! The last gate: whatever happened is attested before the caller hears of it.

use std::time::Duration;

use gcs_contract::{
    CallStatus, Confinement, Delivery, Digest, Error, ErrorKind, SanitizedData, Severity,
};
use gcs_policy::Decision;

use super::journey::Journey;
use super::outcome::CallOutcome;
use crate::events::Event;
use crate::sanitize::{SANITIZER_VERSION, Sanitizer};

pub(super) enum Ending {
    /// A gate before execution stopped the call.
    Stopped(Error),
    Planned,
    Pending,
    Ran(Box<Ran>),
}

pub(super) struct Ran {
    /// The sanitized result, and its hash.
    pub(super) result: Option<(SanitizedData, Digest)>,
    pub(super) error: Option<Error>,
    pub(super) confinement: Option<Confinement>,
    pub(super) decision: Decision,
    pub(super) is_read: bool,
    pub(super) took: Duration,
    /// Whether the provider was at fault, and it is safe to try another.
    pub(super) may_fail_over: bool,
}

pub(super) struct Conclusion {
    result: Option<SanitizedData>,
    error: Option<Error>,
    /// Whether its attestation must survive a loss of power.
    pub(super) sync: bool,
}

impl Journey {
    /// Completes the claims.
    pub(super) fn conclude(&mut self, ending: Ending) -> Conclusion {
        let sync = matches!(&ending, Ending::Ran(ran) if !ran.is_read);
        let (status, reason, error, result) = match ending {
            Ending::Planned => (CallStatus::Planned, "dry_run", None, None),
            Ending::Pending => (CallStatus::ApprovalPending, "approval_required", None, None),
            Ending::Stopped(error) => {
                let error = Sanitizer::default().error(error).with_delivery(Delivery::NotSent);
                (status_of_refusal(error.kind()), error.kind().as_str(), Some(error), None)
            }
            Ending::Ran(ran) => {
                self.claim_result(&ran);
                let result = ran.result.map(|(data, _)| data);
                match ran.error {
                    None => (CallStatus::Completed, "ok", None, result),
                    Some(error) => (CallStatus::Failed, error.kind().as_str(), Some(error), result),
                }
            }
        };
        let claims = &mut self.claims;
        (claims.outcome, claims.reason_code) = (status, reason.into());
        claims.delivery = error.as_ref().map(Error::delivery);
        claims.sanitizer_version = SANITIZER_VERSION.into();
        Conclusion { result, error, sync }
    }

    pub(super) async fn attest(mut self, ending: Ending) -> CallOutcome {
        let Conclusion { result, error, sync } = self.conclude(ending);
        let (claims, status) = (&self.claims, self.claims.outcome);
        // Only a mutation that ran is synced.
        let was_mutation = sync;
        let mut outcome = match self.tenant.journal.attest(claims, sync, self.is_underway).await {
            Ok(attestation) => CallOutcome {
                status,
                result,
                attestation: Some(attestation),
                dry_run: self.dry_run,
                approval_id: claims.call.approval_id.clone(),
                error,
                may_have_taken_effect: false,
                salt: Some(self.salt),
            },
            Err(failure) => {
                let ran =
                    if claims.safe_to_execute { Delivery::Unknown } else { Delivery::NotSent };
                let failure = failure.context(if claims.safe_to_execute {
                    "the call could not be recorded, so its outcome is withheld"
                } else {
                    "the call could not be recorded, and nothing was sent"
                });
                let failure = failure.with_delivery(claims.delivery.unwrap_or(ran)).never_retry();
                CallOutcome::bare(CallStatus::Failed, Some(failure))
            }
        };
        let is_unknown = |error: &Error| error.delivery() == Delivery::Unknown;
        outcome.may_have_taken_effect =
            was_mutation && outcome.error.as_ref().is_some_and(is_unknown);

        self.tenant.events.emit(|| Event::Completed {
            request_id: claims.call.request_id.clone(),
            tool_call_id: claims.call.tool_call_id.clone(),
            status: outcome.status,
        });
        outcome
    }

    fn claim_result(&mut self, ran: &Ran) {
        let claims = &mut self.claims;
        claims.safe_to_execute = true;
        claims.duration_us = ran.took.as_micros().try_into().ok();
        claims.confinement.clone_from(&ran.confinement);
        let Some((data, hash)) = &ran.result else { return };
        let clean = !data.is_error
            && data.findings.iter().all(|finding| finding.severity == Severity::Info);
        claims.safe_to_return = true;
        claims.safe_to_memorize = clean && ran.decision.may_memorize;
        claims.safe_to_train = clean && ran.decision.may_train;
        claims.provenance_hash = Some(self.salt.apply(&data.source_hash));
        claims.result_hash = Some(self.salt.apply(hash));
    }
}

/// A call is denied when a gate said no, and has failed when it was malformed or something broke.
fn status_of_refusal(kind: ErrorKind) -> CallStatus {
    use ErrorKind as Kind;
    match kind {
        Kind::UnknownCapability
        | Kind::AmbiguousCapability
        | Kind::NotApproved
        | Kind::Revoked
        | Kind::Integrity
        | Kind::PolicyDenied
        | Kind::PolicyError
        | Kind::BudgetExhausted
        | Kind::ApprovalDenied
        | Kind::ApprovalInvalid
        | Kind::PlanViolation
        | Kind::OutOfBounds
        | Kind::SandboxUnavailable => CallStatus::Denied,
        _ => CallStatus::Failed,
    }
}
