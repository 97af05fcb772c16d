//! What was asked for. The gates only read this.

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{
    ApprovalId, Caller, CapabilityContract, Error, ErrorKind, Result, ToolProposal,
};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::next_page::NextPage;
use super::request::{Answering, CallRequest, OwnCall, Target};
use super::script_run::ScriptRun;
use crate::approval::ActiveSession;
use crate::base::{Limits, OpenSpan, Place, Turn};
use crate::tenant::Tenant;

/// Far enough to mean "never", and near enough that adding it to the present cannot overflow.
const MAX_TIMEOUT_MS: u64 = 365 * 24 * 3_600_000;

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

/// How long a call may take, and which setting says so.
#[derive(Clone, Copy)]
pub(super) struct TimeLimit {
    limit_ms: u64,
    setting: &'static str,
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
        let own_ms = contract.execution.timeout_ms;
        let host_ms = self.limits().call_timeout_ms;

        if own_ms < host_ms {
            TimeLimit { limit_ms: own_ms, setting: "the contract's execution.timeout_ms" }
        } else {
            TimeLimit { limit_ms: host_ms, setting: "limits.call_timeout_ms" }
        }
    }

    /// Waits until the call may hold large arguments. Fails if that takes as long as a call may.
    pub(super) async fn wait_for_room(&self) -> Result<Place> {
        let place = self.turn.queue_up(self.limits())?;

        let patience = Duration::from_millis(self.limits().call_timeout_ms.min(MAX_TIMEOUT_MS));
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

impl TimeLimit {
    /// The same, unless an execution plan has less time left.
    pub(super) fn within_plan(self, left_ms: u64) -> Self {
        if left_ms < self.limit_ms {
            Self { limit_ms: left_ms, setting: "what was left of the plan's max_wall_ms" }
        } else {
            self
        }
    }

    pub(super) fn duration(self) -> Duration {
        Duration::from_millis(self.limit_ms.min(MAX_TIMEOUT_MS))
    }

    /// The error for having passed it.
    pub(super) fn exceeded(self) -> Error {
        let Self { limit_ms, setting } = self;
        Error::new(ErrorKind::Timeout, format!("the call took too long ({setting} is {limit_ms})"))
    }
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the call was cancelled")
}
