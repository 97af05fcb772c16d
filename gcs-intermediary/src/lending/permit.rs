//! Leave to carry out one plan, once.

use std::fmt;
use std::sync::Arc;

use gcs_contract::{Caller, Name, Plan, Result};
use serde_json::Value;

use super::connection::{self, Connection};
use super::folder::Folder;
use super::http::Http;
use super::loan::{CallTerms, Loan};
use crate::approved::ApprovedContract;
use crate::events::{Event, EventHub, Progress};
use crate::limits::Limits;

/// Where a call's progress goes.
#[derive(Clone)]
pub(crate) struct ProgressSink {
    pub(crate) events: Arc<EventHub>,
}

/// Proof that one call passed every gate, and the only way to the handles that it needs.
///
/// Only the intermediary makes one. It cannot be cloned or deserialized, and it and its handles
/// stop working when the call ends.
pub struct Permit {
    loan: Arc<Loan>,
    terms: Arc<CallTerms>,
    connection: Option<Arc<dyn Connection>>,
    progress: ProgressSink,
}

impl Permit {
    pub(crate) fn new(
        loan: Arc<Loan>,
        terms: Arc<CallTerms>,
        connection: Option<Arc<dyn Connection>>,
        progress: ProgressSink,
    ) -> Self {
        Self { loan, terms, connection, progress }
    }

    /// The contract under which the call runs.
    pub fn contract(&self) -> &ApprovedContract {
        &self.terms.contract
    }

    /// The plan to carry out.
    pub fn plan(&self) -> &Plan {
        &self.terms.plan
    }

    /// The arguments from which the plan was made.
    pub fn arguments(&self) -> &Value {
        &self.terms.arguments
    }

    /// Who is calling.
    pub fn caller(&self) -> &Caller {
        &self.terms.subject.caller
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.loan.lender.services.limits
    }

    /// A client that sends the plan's requests, and no others.
    pub fn http(&self) -> Http {
        Http::new(Arc::clone(&self.loan))
    }

    /// The folder `name`, in which only the plan's paths can be used. It blocks while opening it.
    ///
    /// Fails if the plan names no path in it, or if it cannot be opened.
    pub fn folder(&self, name: &Name) -> Result<Folder> {
        Folder::lend(Arc::clone(&self.loan), &self.terms.plan, name)
    }

    /// What [`Connector::connect`](crate::Connector::connect) returned. Fails if it is no `T`.
    pub fn connection<T: Connection>(&self) -> Result<Arc<T>> {
        self.loan.check_open()?;
        connection::downcast(self.connection.as_ref())
    }

    /// Fails once the call was cancelled or has ended. Long blocking work should ask now and then.
    pub fn check_active(&self) -> Result<()> {
        self.loan.check_open()
    }

    /// Tells the host how far the call has got.
    pub fn report(&self, mut progress: Progress) {
        if self.check_active().is_err() {
            return;
        }
        if let Some(message) = &mut progress.message {
            self.loan.sanitizer().string(message);
        }
        self.progress.events.emit(|| Event::Progress {
            request_id: self.terms.subject.request_id.clone(),
            tool_call_id: self.terms.subject.tool_call_id.clone(),
            progress,
        });
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permit")
            .field("request_id", &self.terms.subject.request_id)
            .finish_non_exhaustive()
    }
}
