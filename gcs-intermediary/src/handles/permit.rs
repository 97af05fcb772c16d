//! Permission to carry out one plan, once.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{Caller, Confinement, Name, Plan, Result};
use serde_json::Value;

use super::call_terms::CallTerms;
use super::connection::{self, Connection};
use super::folder::Folder;
use super::http::Http;
use super::lent_file::LentFile;
use super::loan::Loan;
use crate::approval::ApprovedContract;
use crate::base::Limits;

/// Proof that one call passed every gate, and the only way to the handles that it needs.
///
/// Only the intermediary makes one. It cannot be cloned or deserialized, and it and its handles
/// stop working when the call ends.
pub struct Permit {
    pub(super) loan: Arc<Loan>,
    pub(super) terms: Arc<CallTerms>,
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

    /// The id that the proposal gave the call, or else the intermediary's own.
    pub fn tool_call_id(&self) -> &str {
        &self.terms.subject.tool_call_id
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        self.loan.lender.limits()
    }

    /// How much text its reader takes at once. A connector that has a cursor of its own should end its
    /// page within that.
    pub fn page_bytes(&self) -> usize {
        self.terms.page_bytes
    }

    /// The span of this call's work, if the host traces calls. The lent HTTP client passes its context
    /// on by itself; a connector with another way to do so takes it from here.
    pub fn span(&self) -> Option<&crate::base::OpenSpan> {
        self.terms.span.as_deref()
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

    /// The whole folder `name` as a directory handle, for a runtime that confines its guest to it.
    /// It blocks.
    ///
    /// That runtime must keep to the plan's mode. Fails unless the plan has the whole tree, hidden
    /// names included, or if it cannot be opened.
    pub fn directory(&self, name: &Name) -> Result<LentFile> {
        self.folder(name)?.into_whole()
    }

    /// Says, for the attestation, what this connector's own runtime enforces on its guest.
    pub fn attest_confinement(&self, confinement: Confinement) {
        self.loan.activity.note_confinement(confinement);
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

    /// Runs `work` on a thread of its own, which gives way to other callers. It may wait for the
    /// caller's other such work first.
    ///
    /// Nothing can interrupt `work`, so it must [check](Self::check_active) now and then whether it is
    /// still wanted.
    pub async fn compute<T: Send + 'static>(
        self,
        work: impl FnOnce(Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = Arc::clone(&self.terms.turn);
        turn.compute(move || work(self)).await
    }

    /// How long the call may still take.
    pub fn time_left(&self) -> Duration {
        self.terms.deadline.at().saturating_duration_since(tokio::time::Instant::now())
    }

    /// Vouches that the provider has carried out nothing of a payload step, or of what went over a
    /// socket, so that it may be tried again. Without this, either counts as possibly carried out.
    pub fn confirm_not_sent(&self) {
        self.loan.activity.confirm_unsent();
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permit")
            .field("request_id", &self.terms.subject.request_id)
            .finish_non_exhaustive()
    }
}
