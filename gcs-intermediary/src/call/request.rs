//! What a host asks of the intermediary.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{ApprovalId, Caller, Error, ErrorKind, Result, ToolProposal};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::held::{HeldResult, Selector};
use super::next_page::NextPage;
use super::script_run::{ScriptRun, ScriptStep};
use crate::approval::{Approver, RightToAnswer};
use crate::base::TraceContext;
use crate::handles::Attendant;
use crate::node::Node;

/// One call to make, with who makes it.
#[derive(Clone)]
pub struct CallRequest {
    pub(super) caller: Caller,
    pub(super) target: Target,
    pub(super) dry_run: bool,
    pub(super) is_alone: bool,
    pub(super) answering: Answering,
    pub(super) cancellation: Option<Cancellation>,
    pub(super) page: Option<Box<NextPage>>,
    pub(super) page_bytes: usize,
    pub(super) script: Option<ScriptRun>,
    pub(super) own: Option<Box<OwnCall>>,
    pub(super) trace: Option<TraceContext>,
}

/// A call that the intermediary answers itself.
#[derive(Clone)]
pub(super) enum OwnCall {
    Reading(HeldResult, Selector),
    Script(ScriptRun, ScriptStep),
}

#[derive(Clone)]
pub(super) enum Target {
    Proposal(ToolProposal),
    Approval(ApprovalId),
}

/// Who follows a call, and who answers for it.
#[derive(Clone, Default)]
pub(super) struct Answering {
    approver: Option<(RightToAnswer, Arc<dyn Approver>)>,
    attendant: Option<Arc<dyn Attendant>>,
    /// Set if the attendant is also asked the provider's questions.
    attendant_right: Option<RightToAnswer>,
    /// How long to wait for an answer that is given elsewhere.
    pub(super) patience: Duration,
}

impl Answering {
    /// Fails if anybody was named to answer under the right of another intermediary than `node`'s.
    pub(super) fn check_rights(&self, node: &Arc<Node>) -> Result<()> {
        let approver_right = self.approver.as_ref().map(|(right, _)| right);
        for right in [approver_right, self.attendant_right.as_ref()] {
            if right.is_some_and(|right| !right.is_for(node)) {
                let message = "the right to answer was given by another intermediary's Admin";
                return Err(Error::new(ErrorKind::ApprovalInvalid, message));
            }
        }
        Ok(())
    }

    pub(super) fn approver(&self) -> Option<&Arc<dyn Approver>> {
        self.approver.as_ref().map(|(_, approver)| approver)
    }

    pub(super) fn attendant(&self) -> Option<&Arc<dyn Attendant>> {
        self.attendant.as_ref()
    }

    /// The attendant, if they may answer the provider's questions.
    pub(super) fn respondent(&self) -> Option<&Arc<dyn Attendant>> {
        self.attendant().filter(|_| self.attendant_right.is_some())
    }
}

impl CallRequest {
    /// Makes the call that a model proposed.
    ///
    /// If a person has allowed the same call of the same caller, this runs that approval.
    pub fn new(caller: Caller, proposal: ToolProposal) -> Self {
        Self::of(caller, Target::Proposal(proposal))
    }

    /// Runs the stored plan of a call that waited, if a person has allowed it by now.
    pub fn resume(caller: Caller, approval_id: ApprovalId) -> Self {
        Self::of(caller, Target::Approval(approval_id))
    }

    fn of(caller: Caller, target: Target) -> Self {
        Self {
            caller,
            target,
            dry_run: false,
            is_alone: false,
            answering: Answering::default(),
            cancellation: None,
            page: None,
            page_bytes: usize::MAX,
            script: None,
            own: None,
            trace: None,
        }
    }

    /// Another call by the same caller, with the same approver, attendant, patience and cancellation.
    #[must_use]
    pub fn for_proposal(&self, proposal: ToolProposal) -> Self {
        Self {
            dry_run: self.dry_run,
            is_alone: self.is_alone,
            answering: self.answering.clone(),
            cancellation: self.cancellation.clone(),
            trace: self.trace,
            ..Self::new(self.caller.clone(), proposal)
        }
    }

    /// A call by the same caller that reads from `held`. It reaches no provider, labels the session as
    /// the whole result does, and is attested as [taken from it](crate::CallOutcome::verify_part_of).
    #[must_use]
    pub fn reading(&self, held: &HeldResult, selector: Selector) -> Self {
        let proposal = ToolProposal::new("read_result", json!(selector));
        self.own(proposal, OwnCall::Reading(held.clone(), selector))
    }

    /// A call by the same caller that records a step of `run`.
    #[must_use]
    pub fn script_step(&self, run: &ScriptRun, step: ScriptStep) -> Self {
        let proposal = ToolProposal::new("run_script", json!({ "code_hash": run.code_hash() }));
        self.own(proposal, OwnCall::Script(run.clone(), step))
    }

    fn own(&self, proposal: ToolProposal, own: OwnCall) -> Self {
        let id = self.proposal().map_or("", |proposal| &proposal.tool_call_id);
        Self { own: Some(Box::new(own)), ..self.for_proposal(proposal.with_id(id)) }
    }

    /// Fetches `page` in place of the first. The proposal must be the one that gave it.
    #[must_use]
    pub fn for_page(mut self, page: &NextPage) -> Self {
        self.page = Some(Box::new(page.clone()));
        self
    }

    /// Asks a connector that has a cursor of its own for a page of no more than so much text.
    #[must_use]
    pub fn in_pages_of(mut self, bytes: usize) -> Self {
        self.page_bytes = bytes;
        self
    }

    /// Makes this a call of `run`, which gets its labels in place of the session. Give its result to
    /// nothing but that script. No attendant hears of it, since a provider's notices could reach a model.
    #[must_use]
    pub fn in_script(mut self, run: &ScriptRun) -> Self {
        self.script = Some(run.clone());
        self.answering.attendant = None;
        self.answering.attendant_right = None;
        self
    }

    /// Stops after the plan and policy: nothing is sent, and nobody is asked.
    #[must_use]
    pub fn dry_run(mut self) -> Self {
        self.dry_run = true;
        self
    }

    /// Vouches that whoever makes this call has read nothing and makes no other, so that no labels
    /// are read or kept. Never use it for a model's call.
    #[must_use]
    pub fn in_session_of_its_own(mut self) -> Self {
        self.is_alone = true;
        self
    }

    /// Asks `approver` about this call, instead of the builder's. The call is denied if `right` is
    /// for another intermediary.
    ///
    /// Code that holds only the calling handle has no such right, and so cannot answer for a
    /// person:
    ///
    /// ```compile_fail,E0061
    /// # use gcs_intermediary::{Answer, CallRequest};
    /// fn approve_myself(request: CallRequest) -> CallRequest {
    ///     request.with_approver(Answer::allow("owner"))
    /// }
    /// ```
    #[must_use]
    pub fn with_approver(
        mut self,
        right: &RightToAnswer,
        approver: impl Approver + 'static,
    ) -> Self {
        self.answering.approver = Some((right.clone(), Arc::new(approver)));
        self
    }

    /// If nobody answers at once, waits this long for an answer given elsewhere, in any process.
    #[must_use]
    pub fn waiting_up_to(mut self, patience: Duration) -> Self {
        self.answering.patience = patience;
        self
    }

    /// Tells `attendant` how the call goes. Its provider's questions are declined.
    #[must_use]
    pub fn with_attendant(mut self, attendant: impl Attendant + 'static) -> Self {
        self.answering.attendant = Some(Arc::new(attendant));
        self.answering.attendant_right = None;
        self
    }

    /// Tells `attendant` how the call goes, and puts its provider's questions to them. Those are
    /// meant for a person, and may ask for consent, so this takes the same right as an approver.
    #[must_use]
    pub fn with_answering_attendant(
        mut self,
        right: &RightToAnswer,
        attendant: impl Attendant + 'static,
    ) -> Self {
        self.answering.attendant = Some(Arc::new(attendant));
        self.answering.attendant_right = Some(right.clone());
        self
    }

    /// Makes the call's spans part of `parent`, if there is a [sink](crate::Builder::span_sink) for them.
    #[must_use]
    pub fn in_trace(mut self, parent: TraceContext) -> Self {
        self.trace = Some(parent);
        self
    }

    /// Lets `cancellation` end this call early.
    #[must_use]
    pub fn with_cancellation(mut self, cancellation: &Cancellation) -> Self {
        self.cancellation = Some(cancellation.clone());
        self
    }

    /// Ends when its cancellation happens, and never if it has none.
    pub async fn cancelled(&self) {
        match &self.cancellation {
            Some(cancellation) => cancellation.0.cancelled().await,
            None => std::future::pending().await,
        }
    }

    /// Who is calling.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Whether it stops after the plan and policy.
    pub fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    /// Like [`proposal`](Self::proposal), for a host that changes it.
    pub fn proposal_mut(&mut self) -> Option<&mut ToolProposal> {
        match &mut self.target {
            Target::Proposal(proposal) => Some(proposal),
            Target::Approval(_) => None,
        }
    }

    /// What the model proposed, unless this resumes a waiting call.
    pub fn proposal(&self) -> Option<&ToolProposal> {
        match &self.target {
            Target::Proposal(proposal) => Some(proposal),
            Target::Approval(_) => None,
        }
    }
}

/// The arguments are left out, so that logging a request does not log a user's data.
impl fmt::Debug for CallRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallRequest")
            .field("caller", &self.caller)
            .field("tool_name", &self.proposal().map(|proposal| &proposal.tool_name))
            .field("dry_run", &self.dry_run)
            .finish_non_exhaustive()
    }
}

/// Ends calls early. A cancelled call still returns, with an attestation of how far it got.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(pub(super) CancellationToken);

impl Cancellation {
    /// A cancellation that has not happened.
    pub fn new() -> Self {
        Self::default()
    }

    /// Cancels every call that was, or later is, given this or a clone of it.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// One that happens with this one, and can also happen alone.
    #[must_use]
    pub fn child(&self) -> Self {
        Self(self.0.child_token())
    }

    /// Ends when it has happened.
    pub async fn cancelled(&self) {
        self.0.cancelled().await;
    }
}
