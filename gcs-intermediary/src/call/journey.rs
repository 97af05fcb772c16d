//! What one call carries along the road.

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{
    ApprovalId, AttestationClaims, CallSubject, Digest, DryRun, Effect, Error, ErrorKind, Flow,
    Plan, Result, ReviewState, RiskFlag, RouteNote, Salt, ToolProposal,
};
use gcs_policy::{Decision, FlowVerdict};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::request::{CallRequest, Target};
use crate::approval::{Approver, RightToAnswer};
use crate::attendant::Attendant;
use crate::catalog::{Route, Seat};
use crate::services::random_hex;
use crate::standing::Entered;
use crate::tenant::Tenant;

/// A model chooses `tool_call_id` and it goes into the log, so only a short plain one is kept.
const MAX_TOOL_CALL_ID_BYTES: usize = 128;

pub(super) struct Journey {
    pub(super) tenant: Arc<Tenant>,
    /// Its arguments have moved to `arguments`.
    pub(super) proposal: ToolProposal,
    pub(super) arguments: Arc<Value>,
    /// The routes that were tried and failed.
    pub(super) failed_routes: Vec<String>,
    pub(super) resuming: Option<ApprovalId>,
    pub(super) only_plan: bool,
    /// Whether its session has no other call, before or after.
    pub(super) is_alone: bool,
    pub(super) session: Entered,
    pub(super) approver: Option<Arc<dyn Approver>>,
    pub(super) attendant: Option<Arc<dyn Attendant>>,
    /// Whether the attendant may answer the provider's questions.
    pub(super) attendant_answers: bool,
    /// The rights under which those two were named.
    rights: [Option<RightToAnswer>; 2],
    /// How long to wait for an answer given elsewhere.
    pub(super) patience: Duration,
    pub(super) cancellation: CancellationToken,
    pub(super) salt: Salt,
    /// The attestation, filled in as the call gets further.
    pub(super) claims: AttestationClaims,
    /// Set when the call stops between planning and running.
    pub(super) dry_run: Option<DryRun>,
    pub(super) seat: Option<Seat>,
    /// Whether the store may have a record that the call is under way.
    pub(super) is_underway: bool,
}

/// A call that has its route, valid arguments, a plan within its contract, and policy's decision.
pub(super) struct Planned {
    pub(super) route: Route,
    /// The catalog's revision when the route was found.
    pub(super) revision: u64,
    /// Why this route, if there were several.
    pub(super) routing: Vec<RouteNote>,
    /// Whether another route could take over.
    pub(super) has_fallback: bool,
    /// When the latest of its brokered credentials was given, or 0.
    pub(super) credentials_given_ms: u64,
    /// As this route takes them.
    pub(super) arguments: Arc<Value>,
    pub(super) arguments_hash: Digest,
    /// The arguments that were given as null and cannot be, and so are left out.
    pub(super) dropped_nulls: Vec<String>,
    pub(super) plan: Plan,
    pub(super) plan_hash: Digest,
    pub(super) decision: Decision,
    /// Its flows are all that the call opens, whether or not they are asked about.
    pub(super) verdict: FlowVerdict,
    pub(super) questions: Questions,
}

/// What a person has yet to agree to.
#[derive(Default)]
pub(super) struct Questions {
    pub(super) call: bool,
    pub(super) flows: Vec<Flow>,
    /// Who gave a grant that answered another.
    pub(super) granted_by: Option<String>,
}

impl Journey {
    pub(super) fn begin(
        tenant: Arc<Tenant>,
        request: CallRequest,
        cancellation: CancellationToken,
    ) -> Result<Self> {
        let (mut proposal, resuming) = match request.target {
            Target::Proposal(proposal) => (proposal, None),
            Target::Approval(id) => (ToolProposal::new("", Value::Null), Some(id)),
        };
        let request_id = random_hex::<16>()?;
        let given = &proposal.tool_call_id;
        let is_plain = (1..=MAX_TOOL_CALL_ID_BYTES).contains(&given.len())
            && given.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
        let tool_call_id = if is_plain { given.clone() } else { request_id.clone() };
        let subject = CallSubject::new(request_id, tool_call_id, request.caller);
        let (approver_right, approver) = request.approver.unzip();
        let (attendant_right, attendant) = request.attendant.unzip();
        let attendant_right = attendant_right.flatten();
        Ok(Self {
            arguments: Arc::new(proposal.arguments.take()),
            proposal,
            failed_routes: Vec::new(),
            resuming,
            only_plan: request.dry_run,
            is_alone: request.is_alone,
            session: Entered::default(),
            approver,
            attendant,
            attendant_answers: attendant_right.is_some(),
            rights: [approver_right, attendant_right],
            patience: request.patience,
            cancellation,
            salt: Salt::generate()?,
            claims: AttestationClaims::new(subject, tenant.services.policy.policy_hash()),
            dry_run: None,
            seat: None,
            is_underway: false,
            tenant,
        })
    }

    /// Fails if the call names who answers it under another intermediary's right.
    pub(super) fn check_rights(&self) -> Result<()> {
        if self.rights.iter().flatten().all(|right| right.is_for(&self.tenant.services)) {
            return Ok(());
        }
        let message = "the right to answer was given by another intermediary's Admin";
        Err(Error::new(ErrorKind::ApprovalInvalid, message))
    }

    /// Runs `work` unless the host cancels the call first.
    pub(super) async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        if self.cancellation.is_cancelled() {
            return Err(cancelled());
        }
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

impl Planned {
    pub(super) fn dry_run(&self) -> DryRun {
        let Decision { effect, rules, .. } = &self.decision;
        let contract = &self.route.contract;
        let mut dry_run =
            DryRun::new(contract, self.plan.clone(), self.plan_hash, *effect, rules.clone());
        dry_run.flows.clone_from(&self.questions.flows);
        (dry_run.may_memorize, dry_run.may_train) =
            (self.decision.may_memorize, self.decision.may_train);
        dry_run.routing.clone_from(&self.routing);
        if contract.review().state == ReviewState::Deprecated {
            dry_run.risk_flags.insert(RiskFlag::Deprecated);
        }
        dry_run
    }

    pub(super) fn effect(&self) -> Effect {
        self.decision.effect
    }
}
