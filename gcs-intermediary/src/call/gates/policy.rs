//! The policy gate: its decision, the flows of private data, and the grants that answer for a
//! person.

use std::ops::Deref;

use gcs_contract::{
    ApprovalRule, Caller, Digest, DryRun, Effect, Error, ErrorKind, Flow, Plan, Result,
    ReviewState, RiskFlag, Rule,
};
use gcs_policy::{Decision, FlowVerdict, PolicyRequest, grant_covers};

use super::flows;
use super::plan::Planned;
use crate::approval::{ApprovedContract, binding};
use crate::base::contained;
use crate::call::evidence::Evidence;
use crate::call::state::Call;

/// Proof that policy does not deny the call. It may still need a person.
pub(in crate::call) struct Judged {
    /// Boxed, since each later proof holds this one and is moved along the road.
    planned: Box<Planned>,
    decision: Decision,
    verdict: FlowVerdict,
    questions: Questions,
}

/// What a person has yet to agree to.
#[derive(Default)]
pub(super) struct Questions {
    /// Whether they are asked about the call itself.
    pub(super) call: bool,
    pub(super) flows: Vec<Flow>,
    /// Who gave a grant that answered some other question.
    pub(super) granted_by: Option<String>,
}

pub(in crate::call) async fn judge(
    call: &Call,
    evidence: &mut Evidence,
    planned: Planned,
) -> Result<Judged> {
    let contract = planned.contract();
    evidence.claims.call.plan_hash = Some(evidence.salt.apply(&planned.plan_hash()));
    let verdict = flows::judge(call, &planned, planned.choice().revision).await?;

    let mut request =
        PolicyRequest::new(&call.caller, contract, planned.arguments(), planned.plan());
    request.review_state = contract.review().state;
    request.trust_class = planned.choice().route.live.record().trust_class;
    request.labels = planned.choice().session.labels();
    request.flows = &verdict.flows;
    request.provider_scope = verdict.scope;
    let mut decision = call.unless_cancelled(decide(call, &request)).await?;

    // Whatever is not known to let a call through denies it.
    let is_denied = !matches!(decision.effect, Effect::Allow | Effect::Ask);
    let questions = if is_denied {
        Questions::default()
    } else {
        open_questions(call, &request, contract, &mut decision).await?
    };

    let claims = &mut evidence.claims;
    claims.policy_hash = decision.policy_hash.unwrap_or(claims.policy_hash);
    claims.rules = decision.rules.iter().map(|rule| rule.id.clone()).collect();
    claims.dry_run_ok = decision.effect != Effect::Deny;
    claims.call.approved_by.clone_from(&questions.granted_by);

    if is_denied {
        evidence.dry_run = Some(dry_run(&planned, &decision, &[]));
        return Err(denial(&decision));
    }
    if !call.is_dry_run {
        planned.check_credentials()?;
    }
    Ok(Judged { planned: Box::new(planned), decision, verdict, questions })
}

async fn decide(call: &Call, request: &PolicyRequest<'_>) -> Result<Decision> {
    // In a block, so that a policy which panics before its first `await` is contained too.
    let deciding = contained("the policy", async { call.tenant.policy.decide(request).await });

    deciding.await.map_err(|error| {
        Error::new(ErrorKind::PolicyError, format!("policy could not be evaluated: {error}"))
    })
}

/// Works out what a person must be asked, and sets the decision's effect and rules to match.
async fn open_questions(
    call: &Call,
    request: &PolicyRequest<'_>,
    contract: &ApprovedContract,
    decision: &mut Decision,
) -> Result<Questions> {
    let unpermitted = request.flows.iter().filter(|flow| !decision.permitted_flows.contains(flow));
    let mut open = Questions {
        call: decision.effect == Effect::Ask,
        flows: unpermitted.cloned().collect(),
        granted_by: None,
    };

    if !open.is_empty() {
        Box::pin(apply_grants(call, request, contract, &mut open, &mut decision.rules)).await?;
    }
    for flow in &open.flows {
        decision.rules.push(Rule::new("flow", format!("the call could take {flow}")));
    }

    // No grant answers for this.
    let approval =
        if contract.is_read() { contract.approval.read } else { contract.approval.mutation };
    let is_required = approval == ApprovalRule::Required;
    if is_required {
        decision
            .rules
            .push(Rule::new("contract.approval", "the contract requires a person for every call"));
    }

    decision.effect = if is_required || !open.is_empty() { Effect::Ask } else { Effect::Allow };
    Ok(open)
}

/// Takes out of `open` the questions that a standing grant answers, and adds a rule for each.
async fn apply_grants(
    call: &Call,
    request: &PolicyRequest<'_>,
    contract: &ApprovedContract,
    open: &mut Questions,
    rules: &mut Vec<Rule>,
) -> Result<()> {
    let grants = call.tenant.grants.all().await?;
    let now_ms = call.tenant.node.now_ms();
    let lineage = &contract.review().lineage;

    // Without a flow, the question is about the call itself.
    let mut is_granted = |flow: Option<&Flow>| {
        let Some(grant) =
            grants.iter().find(|grant| grant_covers(grant, request, flow, lineage, now_ms))
        else {
            return false;
        };

        let what = flow.map_or_else(|| "such calls".into(), Flow::to_string);
        let explanation = format!("{} has allowed {what}", grant.granted_by);
        rules.push(Rule::new(format!("grant.{}", grant.grant_id), explanation));
        open.granted_by = Some(grant.granted_by.clone());
        true
    };
    open.flows.retain(|flow| !is_granted(Some(flow)));
    open.call = open.call && !is_granted(None);

    if request.labels.flagged {
        let explanation = "this session has read flagged text, so standing grants do not apply";
        rules.push(Rule::new("session.flagged", explanation));
    }
    Ok(())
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

impl Questions {
    fn is_empty(&self) -> bool {
        !self.call && self.flows.is_empty()
    }
}

impl Judged {
    /// Policy's decision, after the grants. Its effect is to allow or to ask.
    pub(in crate::call) fn decision(&self) -> &Decision {
        &self.decision
    }

    /// What the rule for private data says. Its flows are all that the call opens, asked about or
    /// not.
    pub(in crate::call) fn verdict(&self) -> &FlowVerdict {
        &self.verdict
    }

    pub(super) fn questions(&self) -> &Questions {
        &self.questions
    }

    /// The plan and the decision, as a person or a host is shown them.
    pub(super) fn dry_run(&self) -> DryRun {
        dry_run(&self.planned, &self.decision, &self.questions.flows)
    }

    /// The hash that ties a person's answer to this very call.
    pub(in crate::call) fn binding(&self, caller: &Caller) -> Result<Digest> {
        binding(
            caller,
            self.contract().review(),
            self.arguments_hash(),
            self.plan_hash(),
            &self.verdict.flows,
        )
    }
}

impl Deref for Judged {
    type Target = Planned;

    fn deref(&self) -> &Planned {
        &self.planned
    }
}
