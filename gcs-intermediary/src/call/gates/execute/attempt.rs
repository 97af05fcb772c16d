//! One try at a call: a permit, the connector's work under it, and how far that got.

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{Delivery, Error, ErrorKind, Step};

use super::relay::Relay;
use crate::base::{Health, Output, contained};
use crate::call::gates::intent::Recorded;
use crate::call::gates::plan::Planned;
use crate::call::state::Call;
use crate::call::time_limit::TimeLimit;
use crate::handles::{CallTerms, Loan, Permit, Purpose};

pub(in crate::call) struct Attempt {
    /// The loan that it ran under, which is closed.
    pub(in crate::call) loan: Arc<Loan>,
    /// What the provider answered, even if that was an error. It is not sanitized.
    pub(in crate::call) output: Option<Output>,
    pub(in crate::call) error: Option<Error>,
}

impl Attempt {
    /// Lends the connector a permit, and waits for its work, the deadline, or a cancellation.
    pub(super) async fn make(
        call: &Call,
        recorded: &Recorded,
        terms: &Arc<CallTerms>,
        limit: TimeLimit,
    ) -> Self {
        let live = &recorded.choice().route.live;
        let loan = Loan::new(&live.lender, Purpose::Call(Arc::clone(terms)));

        let mut has_started = false;
        let running = contained("the connector", async {
            // A connection that broke since it was checked is opened and checked before the next
            // try.
            let lost = || {
                Error::new(ErrorKind::Unavailable, "the connection was lost")
                    .retry_in(Duration::ZERO)
            };
            let opened = recorded.slot().current().ok_or_else(lost)?;

            let permit = Permit::new(Arc::clone(&loan), Arc::clone(terms), opened.connection);
            permit.check_active()?;
            if terms.plan.only_looks {
                // The look failed before, and the model may now be told why.
                live.connector.look(permit).await?;
                let message =
                    "nothing was changed, since this is not what was approved; repeat the call";
                return Err(Error::new(ErrorKind::Conflict, message));
            }
            has_started = true;
            live.connector.execute(permit).await
        });
        let timed = async {
            tokio::select! {
                biased;
                done = running => done,
                () = terms.deadline.passed() => {
                    let passed = if terms.deadline.is_at_latest() { limit.with_progress() } else { limit };
                    Err(passed.exceeded())
                }
            }
        };
        let done =
            Relay { call, judged: recorded, terms }.during(call.unless_cancelled(timed)).await;

        // A departure from the plan fails the call, whatever the connector made of it.
        let (output, error) = match (loan.close(), done) {
            (Some(error), _) => (None, Some(error)),
            (None, Err(error)) => (
                loan.activity.take_reason().map(|reason| Output::text(reason).into_error()),
                Some(error),
            ),
            (None, Ok(output)) if loan.activity.is_out_of_time() => {
                (Some(output), Some(limit.exceeded()))
            }
            (None, Ok(output)) if output.is_error => {
                (Some(output), Some(loan.activity.provider_error()))
            }
            (None, Ok(output)) => (Some(output), None),
        };
        let error = error.map(|error| with_known_delivery(error, &loan, terms, has_started));

        note_health(recorded, error.as_ref());
        Self { loan, output, error }
    }
}

/// Corrects how far the connector says that the call got by what the handles saw.
fn with_known_delivery(error: Error, loan: &Loan, terms: &CallTerms, has_started: bool) -> Error {
    // The handles see nothing of a payload step, so only the connector can say that it was not
    // sent. A change to a file may be under way on another thread.
    let is_unseen = |step: &Step| matches!(step, Step::Payload { .. } | Step::Change(_));
    let has_payload = terms.plan.steps.iter().any(is_unseen);
    let delivery = match error.delivery() {
        _ if !has_started => Delivery::NotSent,
        Delivery::NotSent if has_payload && !loan.activity.is_confirmed_unsent() => {
            Delivery::Unknown
        }
        claimed => claimed.max(loan.activity.delivery()),
    };

    let error = error.with_delivery(delivery);
    if delivery == Delivery::Unknown && !terms.contract.is_read() {
        return error.never_retry();
    }
    error
}

fn note_health(recorded: &Recorded, error: Option<&Error>) {
    let live = &recorded.choice().route.live;

    match error.map(Error::kind) {
        // Any answer shows that the provider is there.
        None | Some(ErrorKind::Provider | ErrorKind::Unauthorized) => {
            live.set_health(Health::Healthy, || None)
        }
        Some(ErrorKind::Timeout) if has_no_server(recorded) => {}
        Some(ErrorKind::Unavailable | ErrorKind::Timeout) => {
            let detail = || recorded.slot().close_reason().or(error.map(Error::to_string));
            live.set_health(Health::Unreachable, detail);
        }
        Some(_) => {}
    }
}

/// Whether a call is worked out in this process or by a command of its own. That it is slow then says
/// nothing about the next one.
pub(super) fn has_no_server(planned: &Planned) -> bool {
    let execution = &planned.contract().execution;
    let is_in_process = !execution.folders.is_empty()
        && execution.programs.is_empty()
        && execution.destinations.is_empty();

    is_in_process || planned.plan().steps.iter().any(|step| matches!(step, Step::Command { .. }))
}
