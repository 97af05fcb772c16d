//! Running a cleared call: the permit, the deadline, and retries.

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{
    CapabilityContract, Delivery, Digest, Error, ErrorKind, Plan, Result, SanitizedData, Severity,
    Step,
};
use tokio::time::Instant;

use super::cleaning::Handling;
use super::ending::Ran;
use super::journey::{Journey, Planned};
use crate::catalog::{Attachment, Line, Observation, Route};
use crate::events::Health;
use crate::lending::{Asides, CallTerms, Deadline, Loan, Permit};
use crate::output::Output;
use crate::task::contained;

const MAX_RETRIES: u32 = 2;
/// A longer wait is the caller's decision; the error says how long.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(2);
/// Far enough to mean "never", and near enough that adding it to the present cannot overflow.
const MAX_TIMEOUT_MS: u64 = 365 * 24 * 3_600_000;

/// One try at a call.
struct Attempt {
    loan: Arc<Loan>,
    output: Option<Output>,
    error: Option<Error>,
}

impl Journey {
    /// Opens the line and checks what its provider offers now.
    pub(super) async fn connect(&self, planned: &Planned, line: &Arc<Line>) -> Result<()> {
        let Route { attachment, contract, .. } = &planned.route;
        let (time, late) = self.timeout(contract);
        attachment.vitals.note_trying();
        let connecting = self.tenant.registry.make_ready(attachment, line);
        let timed =
            async { tokio::time::timeout(time, connecting).await.unwrap_or_else(|_| Err(late())) };
        self.unless_cancelled(timed).await.inspect(|()| attachment.vitals.note_connected()).map_err(
            |error| {
                if !matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::AuthorizationNeeded) {
                    attachment.vitals.observe(Observation::Failed(None));
                    attachment.set_health(Health::Unreachable, || Some(error.to_string()));
                }
                // What follows the first line is the provider's own output, which is for an administrator.
                let summary = error.message().lines().next().unwrap_or_default().to_owned();
                attachment.clean(
                    error
                        .with_message(summary)
                        .context(format!("cannot connect to {}", attachment.id())),
                )
            },
        )
    }

    pub(super) async fn execute(&self, mut planned: Planned, line: Arc<Line>) -> Box<Ran> {
        let route = &planned.route;
        let is_read = route.contract.is_read();
        let terms = Arc::new(CallTerms {
            subject: self.claims.call.clone(),
            deadline: Deadline::after(self.timeout(&route.contract).0),
            asides: Asides::default(),
            is_attended: self.attendant.is_some(),
            respondent: self.attendant.clone().filter(|_| self.attendant_answers),
            removes_flagged: planned.decision.removes_flagged,
            contract: Arc::clone(&route.contract),
            arguments: Arc::clone(&planned.arguments),
            plan: std::mem::replace(&mut planned.plan, Plan::exact([])),
        });
        route.attachment.vitals.note_trying();
        let started = Instant::now();
        let mut attempt = self.attempt(&planned, &line, &terms).await;
        // Another route is a better second try than the same one.
        for retry in 1..=if planned.has_fallback { 0 } else { MAX_RETRIES } {
            let repeatable = attempt
                .error
                .as_ref()
                .filter(|error| is_read || error.delivery() == Delivery::NotSent);
            let delay =
                repeatable.and_then(Error::retry_after).filter(|delay| *delay <= MAX_RETRY_DELAY);
            let Some(resume) = delay
                .map(|delay| Instant::now() + delay * retry)
                .filter(|at| *at < terms.deadline.at())
            else {
                break;
            };
            if Box::pin(self.wait_to_retry(resume, &route.attachment, &line, &terms)).await.is_err()
            {
                break;
            }
            attempt = Box::pin(self.attempt(&planned, &line, &terms)).await;
        }
        let Attempt { loan, output, error } = attempt;
        let (took, fault) = (
            started.elapsed(),
            error.as_ref().and_then(|error| {
                fault(error, loan.last_status(), output.as_ref().is_some_and(|it| !it.is_fault))
            }),
        );
        let confinement = loan.confinement();
        let error = error.map(|error| loan.sanitizer().error(error));
        let sanitized = match output {
            Some(output) => self.release(output, loan, terms, &planned).await.map(Some),
            None => Ok(None),
        };
        let (result, error) = match sanitized {
            Ok(result) => (result, error),
            Err(error) => (None, Some(error.with_delivery(Delivery::Unknown))),
        };
        let advice = result
            .as_ref()
            .filter(|(data, _)| data.is_error && route.contract.execution.requires_sandbox)
            .and_then(|(data, _)| crate::sandbox::Advice::on(&data.plain_text));
        let error = error.map(|error| match advice {
            Some(advice) => error.with_code(advice.code),
            None => error,
        });
        let is_repeatable =
            error.as_ref().is_some_and(|error| is_read || error.delivery() == Delivery::NotSent);
        let is_ours = error.as_ref().is_some_and(|error| {
            matches!(
                error.kind(),
                ErrorKind::Credential | ErrorKind::Unauthorized | ErrorKind::AuthorizationNeeded
            )
        });
        let may_fail_over = is_repeatable
            && (is_ours
                || matches!(fault, Some(Observation::Failed(_) | Observation::Throttled(_))));
        let flagged = result
            .as_ref()
            .is_some_and(|(data, _)| data.findings.iter().any(|it| it.severity > Severity::Info));
        if let Some(observation) =
            if error.is_none() { Some(Observation::Succeeded { took, flagged }) } else { fault }
        {
            route.attachment.vitals.observe(observation);
        }
        let decision = planned.decision;
        Box::new(Ran { result, error, confinement, decision, is_read, took, may_fail_over })
    }

    /// Sanitizes what the provider answered, and labels the session with it.
    async fn release(
        &self,
        mut output: Output,
        loan: Arc<Loan>,
        terms: Arc<CallTerms>,
        planned: &Planned,
    ) -> Result<(SanitizedData, Digest)> {
        // A model may have meant a null to clear something, and must not take it for done.
        if !planned.dropped_nulls.is_empty() && !terms.contract.is_read() {
            let names = planned.dropped_nulls.join(", ");
            let note =
                format!("null is no value for {names}, so that was not sent and clears nothing");
            output.left_out.push(note);
        }

        let later = self.later_verdict(planned).await?;
        let verdict = later.as_ref().unwrap_or(&planned.verdict);
        let scopes = verdict.result_labels.iter().map(|label| label.restrictions.privacy_scope);
        let handling = Handling {
            scope: scopes.fold(verdict.scope, Ord::min),
            may_train: planned.decision.may_train,
        };
        let (data, hash) = self.sanitize(output, loan, terms, handling).await?;

        let flagged = data.findings.iter().any(|finding| finding.severity == Severity::Severe);
        self.label_session(verdict, flagged).await?;
        Ok((data, hash))
    }

    /// Fails if the call was cancelled or its contract was withdrawn meanwhile.
    async fn wait_to_retry(
        &self,
        resume: Instant,
        attachment: &Arc<Attachment>,
        line: &Arc<Line>,
        terms: &CallTerms,
    ) -> Result<()> {
        self.unless_cancelled(async {
            tokio::time::sleep_until(resume).await;
            let connecting = self.tenant.registry.make_ready(attachment, line);
            let late = self.timeout(&terms.contract).1;
            tokio::time::timeout_at(terms.deadline.at(), connecting)
                .await
                .map_err(|_| late())??;
            let current = self.tenant.registry.resolve(&terms.contract.route()).await?;
            let same = current
                .usable
                .iter()
                .any(|it| it.contract.review().item == terms.contract.review().item);
            if same {
                Ok(())
            } else {
                Err(Error::new(ErrorKind::NotApproved, "the contract changed"))
            }
        })
        .await
    }

    async fn attempt(
        &self,
        planned: &Planned,
        line: &Arc<Line>,
        terms: &Arc<CallTerms>,
    ) -> Attempt {
        let attachment = &planned.route.attachment;
        let loan = Loan::for_call(Arc::clone(&attachment.lender), Arc::clone(terms));
        let mut started = false;
        let running = contained("the connector", async {
            // A connection that broke since it was checked is opened and checked by the next attempt.
            let connection = line.current().ok_or_else(|| {
                Error::new(ErrorKind::Unavailable, "the connection was lost")
                    .retry_in(Duration::ZERO)
            })?;
            let permit = Permit::new(Arc::clone(&loan), Arc::clone(terms), connection);
            permit.check_active()?;
            started = true;
            attachment.connector.execute(permit).await
        });
        let timed = async {
            tokio::select! {
                biased;
                done = running => done,
                () = terms.deadline.passed() => Err(self.timeout(&terms.contract).1()),
            }
        };
        let done = self.relaying(self.unless_cancelled(timed), planned, &terms.asides).await;
        let (output, error) = match loan.close().map_or(done, Err) {
            Ok(output) if !output.is_error => (Some(output), None),
            Ok(output) => (Some(output), Some(loan.provider_error())),
            Err(error) => (None, Some(error)),
        };
        let error = error.map(|error| {
            // The handles saw nothing of a payload step, so nobody can vouch that it was not carried out.
            let unseen =
                started && terms.plan.steps.iter().any(|step| matches!(step, Step::Payload { .. }));
            let delivery = match error.delivery() {
                _ if !started => Delivery::NotSent,
                Delivery::NotSent if unseen && !loan.is_vouched_unsent() => Delivery::Unknown,
                claimed => claimed.max(loan.delivery()),
            };
            let error = error.with_delivery(delivery);
            if delivery == Delivery::Unknown && !terms.contract.is_read() {
                error.never_retry()
            } else {
                error
            }
        });
        match error.as_ref().map(Error::kind) {
            None | Some(ErrorKind::Provider | ErrorKind::Unauthorized) => {
                attachment.set_health(Health::Healthy, || None);
            }
            Some(ErrorKind::Unavailable | ErrorKind::Timeout) => {
                let detail = || line.last_words().or(error.as_ref().map(Error::to_string));
                attachment.set_health(Health::Unreachable, detail);
            }
            Some(_) => {}
        }
        Attempt { loan, output, error }
    }

    /// The tighter of the two bounds on a call's time, and the error that names it.
    fn timeout(&self, contract: &CapabilityContract) -> (Duration, impl Fn() -> Error + use<>) {
        let own = (contract.execution.timeout_ms, "the contract's execution.timeout_ms");
        let host = (self.tenant.services.limits.call_timeout_ms, "limits.call_timeout_ms");
        let (limit, setting) = if own.0 < host.0 { own } else { host };
        let late = move || {
            Error::new(ErrorKind::Timeout, format!("the call took too long ({setting} is {limit})"))
        };
        (Duration::from_millis(limit.min(MAX_TIMEOUT_MS)), late)
    }
}

/// What an error says about the provider, if anything.
fn fault(error: &Error, status: Option<u16>, has_answer: bool) -> Option<Observation> {
    let is_throttled =
        error.kind() == ErrorKind::Provider && error.delivery() == Delivery::Rejected;
    Some(match (error.kind(), error.retry_after()) {
        (_, Some(wait)) if is_throttled => Observation::Throttled(wait),
        (ErrorKind::Unavailable | ErrorKind::Timeout, _) => Observation::Failed(None),
        (ErrorKind::Provider, wait) if status >= Some(500) || !has_answer => {
            Observation::Failed(wait)
        }
        (ErrorKind::Provider | ErrorKind::Unauthorized, _) => Observation::Refused,
        _ => return None,
    })
}
