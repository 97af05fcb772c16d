//! The policy gate: its decision, and what of that is left for a person.

use std::ops::Deref;

use gcs_contract::{
    Digest, DryRun, Effect, Error, ErrorKind, Flow, Plan, Result, ReviewState, RiskFlag,
};
use gcs_policy::{Decision, PolicyRequest};

use super::consent::{Questions, ids_of, open_questions};
use super::mandate::Fenced;
use super::plan::Planned;
use crate::approval::{Audience, binding};
use crate::base::contained;
use crate::call::evidence::Evidence;
use crate::call::state::Call;

/// Proof that policy does not deny the call. It may still need a person.
pub(in crate::call) struct Judged {
    /// Boxed, since each later proof holds this one and is moved along the road.
    fenced: Box<Fenced>,
    decision: Decision,
    questions: Questions,
}

pub(in crate::call) async fn judge(
    call: &Call,
    evidence: &mut Evidence,
    fenced: Fenced,
) -> Result<Judged> {
    let contract = fenced.contract();
    let mut request = PolicyRequest::new(&call.caller, contract, fenced.arguments(), fenced.plan());
    request.review_state = contract.review().state;
    request.trust_class = fenced.choice().route.live.record().trust_class;
    request.labels = fenced.choice().session.labels();
    request.flows = &fenced.verdict().flows;
    request.provider_scope = fenced.verdict().scope;
    let mut decision = call.unless_cancelled(decide(call, &request)).await?;

    // Whatever is not known to let a call through denies it.
    let is_denied = !matches!(decision.effect, Effect::Allow | Effect::Ask);
    let questions = if is_denied {
        Questions::default()
    } else {
        open_questions(call, &fenced, &mut decision).await?
    };

    let claims = &mut evidence.claims;
    claims.policy_hash = decision.policy_hash.unwrap_or(claims.policy_hash);
    claims.rules = decision.rules.iter().map(|rule| rule.id.clone()).collect();
    claims.flows.clone_from(&fenced.verdict().flows);
    claims.dry_run_ok = decision.effect != Effect::Deny;
    claims.call.approved_by.clone_from(&questions.signed_by);

    if is_denied {
        evidence.dry_run = Some(dry_run(&fenced, &decision, &[]));
        return Err(denial(&decision));
    }
    claims.call.mandate_ids = ids_of(&questions.draws);

    if !call.is_dry_run {
        fenced.check_credentials()?;
    }
    Ok(Judged { fenced: Box::new(fenced), decision, questions })
}

async fn decide(call: &Call, request: &PolicyRequest<'_>) -> Result<Decision> {
    // In a block, so that a policy which panics before its first `await` is contained too.
    let deciding = contained("the policy", async { call.tenant.policy.decide(request).await });

    deciding.await.map_err(|error| {
        Error::new(ErrorKind::PolicyError, format!("policy could not be evaluated: {error}"))
    })
}

fn denial(decision: &Decision) -> Error {
    let reasons: Vec<_> =
        decision.rules.iter().map(|rule| format!("{} ({})", rule.explanation, rule.id)).collect();
    Error::new(ErrorKind::PolicyDenied, format!("policy denies the call: {}", reasons.join("; ")))
}

fn dry_run(planned: &Planned, decision: &Decision, asked_flows: &[Flow]) -> DryRun {
    let contract = planned.contract();
    let plan = Plan::clone(planned.plan());

    let mut dry_run =
        DryRun::new(contract, plan, planned.plan_hash(), decision.effect, decision.rules.clone());
    dry_run.flows = asked_flows.to_vec();
    dry_run.may_memorize = decision.may_memorize;
    dry_run.may_train = decision.may_train;
    dry_run.routing.clone_from(&planned.choice().notes);
    if contract.review().state == ReviewState::Deprecated {
        dry_run.risk_flags.insert(RiskFlag::Deprecated);
    }
    dry_run
}

impl Judged {
    /// Gives up the judgement, so that another plan can be judged.
    pub(super) fn into_planned(self) -> Planned {
        self.fenced.into_planned()
    }

    /// Policy's decision, after the mandates. Its effect is to allow or to ask.
    pub(in crate::call) fn decision(&self) -> &Decision {
        &self.decision
    }

    pub(super) fn questions(&self) -> &Questions {
        &self.questions
    }

    /// The people whom the call needs, if it needs any.
    pub(super) fn audience(&self, call: &Call) -> Audience {
        Audience::new(&self.decision.approvers, call.tenant.node.serves_team)
    }

    /// The plan and the decision, as a person or a host is shown them.
    pub(in crate::call) fn dry_run(&self) -> DryRun {
        dry_run(&self.fenced, &self.decision, &self.questions.flows)
    }

    /// The hash that ties a person's answer to this very call.
    pub(in crate::call) fn binding(&self, call: &Call) -> Result<Digest> {
        let review = self.contract().review();
        let own = binding(
            &call.caller,
            review,
            self.arguments_hash(),
            self.plan_hash(),
            &self.verdict().flows,
        )?;

        // What a script was allowed must not run outside it, where it would lack the run's labels.
        match &call.script {
            Some(run) => Digest::blake3_of(&(own, run.code_hash())),
            None => Ok(own),
        }
    }

    /// Whether a person would have to agree before the call's result goes to the model.
    pub(in crate::call) fn asks_about_model(&self) -> bool {
        self.questions.flows.iter().any(|flow| flow.destination.is_model())
    }
}

impl Deref for Judged {
    type Target = Fenced;

    fn deref(&self) -> &Fenced {
        &self.fenced
    }
}
