//! The sanitize gate: what the provider answered is bounded and cleaned, and the session is
//! labelled with it.

mod cleaning;

use std::ops::Deref;
use std::sync::Arc;

use gcs_contract::{
    Delivery, Digest, Error, Label, RefusedAction, Result, SandboxRefusal, SanitizedData, Severity,
};

use super::execute::Executed;
use super::labels::{current_verdict, label_session};
use crate::base::{Event, Output};
use crate::call::state::Call;
use crate::handles::with_cause;
use cleaning::{Cleaning, clean};

/// Proof that the call's result and error are fit for a model to read.
pub(in crate::call) struct Sanitized {
    executed: Executed,
    ending: Ending,
}

/// How a call that ran ended. It has both a result and an error if the provider explained its
/// error.
#[derive(Default)]
pub(super) struct Ending {
    pub(super) result: Option<Released>,
    pub(super) error: Option<Error>,
}

pub(super) struct Released {
    pub(super) data: SanitizedData,
    pub(super) hash: Digest,
    pub(super) labels: Vec<Label>,
}

pub(in crate::call) async fn release(call: &Call, mut executed: Executed) -> Sanitized {
    let output = executed.take_output();
    let attempt = executed.last_attempt();
    let error = attempt.error.clone().map(|error| attempt.loan.sanitizer().error(error));

    let ending = match output {
        None => {
            let error = error.map(|error| attempt.loan.explain(error, attempt.loan.began));
            announce(call, &executed, error.as_ref().map_or(&[], Error::refusals));
            Ending { result: None, error }
        }
        Some(output) => end_with_output(call, &executed, output, error).await,
    };
    Sanitized { executed, ending }
}

async fn end_with_output(
    call: &Call,
    executed: &Executed,
    mut output: Output,
    error: Option<Error>,
) -> Ending {
    let loan = &executed.last_attempt().loan;
    let is_confined = executed.contract().execution.requires_sandbox;

    let text = output.text.as_deref().unwrap_or_default();
    let refusals = if !is_confined {
        Vec::new()
    } else if output.is_error {
        loan.refusals_behind(loan.began, text)
    } else {
        loan.refusals_despite(loan.began, text)
    };
    announce(call, executed, &refusals);

    if is_confined {
        let notes = loan.private_file_notes(executed.arguments(), text);
        output.left_out.extend(notes);
    }
    if refusals.iter().any(|refusal| refusal.action == RefusedAction::Reconfigure) {
        output.left_out.push("some files were not changed, so its work may be half done".into());
    }

    match executed.keeping_alive(release_output(call, executed, output, refusals.clone())).await {
        Ok(released) => {
            let explained = |error| {
                if is_confined {
                    with_cause(error, refusals, &released.data.plain_text)
                } else {
                    error
                }
            };
            Ending { error: error.map(explained), result: Some(released) }
        }
        // The provider did answer, so the call may have taken effect.
        Err(withheld) => {
            Ending { result: None, error: Some(withheld.with_delivery(Delivery::Unknown)) }
        }
    }
}

/// Only a person can widen a sandbox, and the call's result goes to a model.
fn announce(call: &Call, executed: &Executed, refusals: &[SandboxRefusal]) {
    if !refusals.is_empty() {
        call.tenant.events.emit(|| Event::SandboxRefused {
            connector_id: executed.contract().provider.connector_id.clone(),
            refusals: refusals.to_vec(),
        });
    }
}

async fn release_output(
    call: &Call,
    executed: &Executed,
    mut output: Output,
    refusals: Vec<SandboxRefusal>,
) -> Result<Released> {
    // A model may have meant a null to clear something, and must not take it for done.
    if !executed.dropped_nulls().is_empty() && !executed.contract().is_read() {
        let names = executed.dropped_nulls().join(", ");
        output
            .left_out
            .push(format!("null is no value for {names}, so that was not sent and clears nothing"));
    }

    // The result is as private as the most private data that it may hold.
    let verdict = current_verdict(call, executed).await?;
    let label_scopes = verdict.result_labels.iter().map(|label| label.restrictions.privacy_scope);
    let cleaning = Cleaning {
        loan: Arc::clone(&executed.last_attempt().loan),
        terms: Arc::clone(executed.terms()),
        scope: label_scopes.fold(verdict.scope, Ord::min),
        may_train: executed.decision().may_train,
        refusals,
    };
    let (data, hash) = clean(output, cleaning).await?;

    let is_flagged = data.findings.iter().any(|finding| finding.severity == Severity::Severe);
    label_session(call, executed, &verdict, is_flagged).await?;
    Ok(Released { data, hash, labels: verdict.result_labels.clone() })
}

impl Sanitized {
    /// Hands over the result and the error, once.
    pub(super) fn take_ending(&mut self) -> Ending {
        std::mem::take(&mut self.ending)
    }
}

impl Deref for Sanitized {
    type Target = Executed;

    fn deref(&self) -> &Executed {
        &self.executed
    }
}
