//! What a call's end says about its provider, and whether it may be tried again.

use std::time::Duration;

use gcs_contract::{Delivery, Error, ErrorKind, SanitizedData, Severity};

use super::attempt::{Attempt, has_no_server};
use crate::call::gates::plan::Planned;
use crate::connections::Observation;

/// What follows from a call that ran, for its route.
pub(in crate::call) struct Assessment {
    /// What the connector's health and reputation take in.
    pub(in crate::call) observation: Option<Observation>,
    /// Whether the route was at fault, and it is safe to try another.
    pub(in crate::call) may_fail_over: bool,
}

impl Assessment {
    pub(in crate::call) fn of_success(result: Option<&SanitizedData>, took: Duration) -> Self {
        let mut findings = result.iter().flat_map(|result| &result.findings);
        let is_flagged = findings.any(|finding| finding.severity > Severity::Info);

        Self {
            observation: Some(Observation::Succeeded { took, is_flagged }),
            may_fail_over: false,
        }
    }

    pub(in crate::call) fn of_failure(
        error: &Error,
        fault: Option<Observation>,
        is_read: bool,
    ) -> Self {
        let is_provider_down = matches!(
            fault,
            Some(Observation::Failed(_) | Observation::Unreached | Observation::Throttled { .. })
        );
        let lacks_credential = matches!(
            error.kind(),
            ErrorKind::Credential | ErrorKind::Unauthorized | ErrorKind::AuthorizationNeeded
        );

        let may_fail_over = is_repeatable(error, is_read) && (is_provider_down || lacks_credential);
        Self { observation: fault, may_fail_over }
    }
}

/// Whether a call that ended in `error` can be made again without taking effect twice.
pub(super) fn is_repeatable(error: &Error, is_read: bool) -> bool {
    is_read || error.delivery() == Delivery::NotSent
}

/// What a failed attempt says about the provider, if anything.
pub(super) fn fault_of(attempt: &Attempt, planned: &Planned) -> Option<Observation> {
    let error = attempt.error.as_ref()?;
    let wait = error.retry_after();

    match error.kind() {
        ErrorKind::Timeout if has_no_server(planned) => Some(Observation::Refused),
        ErrorKind::Unavailable if error.delivery() == Delivery::NotSent => {
            Some(Observation::Unreached)
        }
        ErrorKind::Unavailable | ErrorKind::Timeout => Some(Observation::Failed(None)),
        ErrorKind::Unauthorized => Some(Observation::Refused),
        ErrorKind::Provider => {
            let blames_caller = attempt.output.as_ref().is_some_and(|output| !output.is_fault);
            let is_server_error = attempt.loan.activity.last_status() >= Some(500);

            Some(match wait {
                Some(wait) if error.delivery() == Delivery::Rejected => {
                    Observation::Throttled { wait, is_own_credential: planned.has_own_credential() }
                }
                _ if is_server_error || !blames_caller => Observation::Failed(wait),
                _ => Observation::Refused,
            })
        }
        _ => None,
    }
}
