//! What was asked for. The gates only read this.

use std::sync::Arc;

use gcs_contract::{
    ApprovalId, Caller, CapabilityContract, Error, ErrorKind, Result, ToolProposal,
};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::next_page::NextPage;
use super::request::{Answering, CallRequest, OwnCall, Target};
use super::script_run::ScriptRun;
use super::time_limit::TimeLimit;
use crate::approval::ActiveSession;
use crate::base::{Limits, OpenSpan, Place, Turn};
use crate::tenant::Tenant;

pub(super) struct Call {
    pub(super) tenant: Arc<Tenant>,
    pub(super) caller: Caller,
    /// What the model proposed, but for the arguments.
    pub(super) proposal: ToolProposal,
    /// The arguments as they were given.
    pub(super) arguments: Arc<Value>,
    /// The waiting call that this one resumes.
    pub(super) resuming: Option<ApprovalId>,
    pub(super) is_dry_run: bool,
    /// Whether its session has no other call, before or after.
    pub(super) is_alone: bool,
    pub(super) answering: Answering,
    pub(super) turn: Arc<Turn>,
    pub(super) page: Option<Box<NextPage>>,
    pub(super) page_bytes: usize,
    /// The run that makes the call.
    pub(super) script: Option<ScriptRun>,
    /// Whether that run keeps from its model whatever `local_only` data the call gives it.
    pub(super) is_sealed: bool,
    pub(super) own: Option<Box<OwnCall>>,
    pub(super) span: Option<Arc<OpenSpan>>,
    cancellation: CancellationToken,
}

impl Call {
    pub(super) fn new(
        tenant: Arc<Tenant>,
        request: CallRequest,
        cancellation: CancellationToken,
    ) -> Self {
        // A resumed call gets its name and arguments from the stored request.
        let (mut proposal, resuming) = match request.target {
            Target::Proposal(proposal) => (proposal, None),
            Target::Approval(id) => (ToolProposal::new("", Value::Null), Some(id)),
        };

        Self {
            turn: Turn::new(&tenant.turns, &request.caller.user),
            tenant,
            caller: request.caller,
            arguments: Arc::new(proposal.arguments.take()),
            proposal,
            resuming,
            is_dry_run: request.dry_run,
            is_alone: request.is_alone,
            answering: request.answering,
            page: request.page,
            page_bytes: request.page_bytes,
            is_sealed: false,
            script: request.script,
            own: request.own,
            span: None,
            cancellation,
        }
    }

    /// What the caller's session, and the script that makes the call, have read by now.
    pub(super) async fn enter_session(&self) -> Result<ActiveSession> {
        let session = if self.is_alone {
            ActiveSession::default()
        } else {
            self.tenant.sessions.enter(&self.caller).await?
        };

        Ok(match &self.script {
            Some(run) => session.with(run.state().labels),
            None => session,
        })
    }

    pub(super) fn cancellation(&self) -> &CancellationToken {
        &self.cancellation
    }

    pub(super) fn limits(&self) -> &Limits {
        &self.tenant.node.limits
    }

    /// The tighter of the contract's bound on time and the host's.
    pub(super) fn time_limit(&self, contract: &CapabilityContract) -> TimeLimit {
        TimeLimit::new(contract, self.limits())
    }

    /// Waits until the call may hold large arguments. Fails if that takes too long.
    pub(super) async fn wait_for_room(&self) -> Result<Place> {
        let place = self.turn.queue_up(self.limits())?;

        let patience = self.limits().wait_for_room();
        let waiting = async {
            tokio::time::timeout(patience, self.turn.make_room())
                .await
                .map_err(|_| Turn::too_many(self.limits()))
        };
        self.unless_cancelled(waiting).await.map(|()| place)
    }

    pub(super) fn check_not_cancelled(&self) -> Result<()> {
        if self.cancellation.is_cancelled() {
            return Err(cancelled());
        }
        Ok(())
    }

    /// Runs `work` unless the host cancels the call first.
    pub(super) async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.check_not_cancelled()?;

        tokio::select! {
            biased;
            done = work => done,
            () = self.cancellation.cancelled() => Err(cancelled()),
        }
    }
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the call was cancelled")
}
