//! Leave to carry out one plan, once.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{Caller, Confinement, Name, Plan, Result, json};
use serde_json::Value;

use super::connection::{self, Connection};
use super::folder::Folder;
use super::http_handle::Http;
use super::loan::{CallTerms, Loan};
use crate::approved::ApprovedContract;
use crate::attendant::{Notice, Question, Reply};
use crate::events::{Event, Progress};
use crate::limits::Limits;

/// Proof that one call passed every gate, and the only way to the handles that it needs.
///
/// Only the intermediary makes one. It cannot be cloned or deserialized, and it and its handles
/// stop working when the call ends.
pub struct Permit {
    pub(super) loan: Arc<Loan>,
    terms: Arc<CallTerms>,
    connection: Option<Arc<dyn Connection>>,
}

impl Permit {
    pub(crate) fn new(
        loan: Arc<Loan>,
        terms: Arc<CallTerms>,
        connection: Option<Arc<dyn Connection>>,
    ) -> Self {
        Self { loan, terms, connection }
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

    /// The whole folder `name` as a directory handle, for a runtime that confines its guest to it. It blocks.
    ///
    /// The handle itself refuses nothing, so that runtime must keep to the plan's mode. Fails unless
    /// the plan has the whole tree, hidden names included, or if it cannot be opened.
    pub fn directory(&self, name: &Name) -> Result<std::fs::File> {
        self.folder(name)?.into_whole()
    }

    /// Says, for the attestation, what this connector's own runtime enforces on its guest.
    pub fn attest_confinement(&self, confinement: Confinement) {
        self.loan.note_confinement(confinement);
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

    /// How long the call may still take.
    pub fn time_left(&self) -> Duration {
        self.terms.deadline.at().saturating_duration_since(tokio::time::Instant::now())
    }

    /// Vouches that nothing of a payload step reached the provider, so that it may be tried again.
    /// Without this, a payload step that fails counts as possibly carried out.
    pub fn vouch_unsent(&self) {
        self.loan.note_unsent();
    }

    /// Tells the host how far the call has got.
    pub fn report(&self, mut progress: Progress) {
        if self.check_active().is_err() {
            return;
        }
        if let Some(message) = &mut progress.message {
            self.loan.sanitizer().string(message);
        }
        self.terms.events.emit(|| Event::Progress {
            request_id: self.terms.subject.request_id.clone(),
            tool_call_id: self.terms.subject.tool_call_id.clone(),
            progress: progress.clone(),
        });
        if let Some(attendant) = &self.terms.attendant {
            attendant.notice(Notice::Progress(progress));
        }
    }

    /// Passes a line of the provider's log to whoever attends the call.
    pub fn log(&self, level: &str, mut data: Value) {
        if let Some(attendant) = self.terms.attendant.as_ref().filter(|_| self.clean(&mut data)) {
            let level = self.loan.sanitizer().clean(level).into_owned();
            attendant.notice(Notice::Log { level, data });
        }
    }

    /// Puts the provider's question to whoever attends the call. With nobody there, it is declined.
    pub async fn ask(&self, key: &str, message: &str, mut schema: Value) -> Reply {
        let Some(attendant) = self.terms.attendant.as_ref().filter(|_| self.clean(&mut schema))
        else {
            return Reply::Declined;
        };
        let mut sanitizer = self.loan.sanitizer();
        let question = Question {
            connector_id: self.loan.lender.record.connector_id.clone(),
            key: sanitizer.clean(key).into_owned(),
            message: sanitizer.clean(message).into_owned(),
            schema,
        };
        let _pause = self.terms.deadline.pause();
        let patience = Duration::from_millis(self.limits().approval_ttl_ms);
        tokio::time::timeout(patience, attendant.ask(&question)).await.unwrap_or(Reply::Cancelled)
    }

    /// Whether `value` can be passed on.
    fn clean(&self, value: &mut Value) -> bool {
        let fit =
            self.check_active().is_ok() && !json::is_deeper_than(value, self.limits().max_nesting);
        if fit {
            self.loan.sanitizer().value(value);
        }
        fit
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permit")
            .field("request_id", &self.terms.subject.request_id)
            .finish_non_exhaustive()
    }
}
