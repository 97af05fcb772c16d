//! What a person must be asked about a call, once the signed mandates have answered what they can.

use std::sync::Arc;

use gcs_contract::{ApprovalRule, Effect, Flow, Mandate, MandateId, Result, Rule};
use gcs_policy::{CallFacts, Decision, Use};

use super::mandate::{Fenced, draw_on};
use crate::approval::{Draw, MandateSet};
use crate::call::state::Call;

/// What a person has yet to agree to, and the mandates that the call relies on.
#[derive(Default)]
pub(super) struct Questions {
    /// Whether they are asked about the call itself.
    pub(super) call: bool,
    pub(super) flows: Vec<Flow>,
    /// The flows that a mandate without an end has answered.
    pub(super) settled_flows: Vec<Flow>,
    /// Whether a rule or the contract wants a person for every such call.
    pub(super) insists: bool,
    /// Who signed a mandate that answered some other question.
    pub(super) signed_by: Option<String>,
    /// The call's fence and those mandates, each once.
    pub(super) draws: Vec<Draw>,
    /// Those of them that fence the call or allow it. The others only let data flow.
    pub(super) made_under: Vec<MandateId>,
}

/// Works out what a person must be asked, and sets the decision's effect and rules to match.
pub(super) async fn open_questions(
    call: &Call,
    fenced: &Fenced,
    decision: &mut Decision,
) -> Result<Questions> {
    let flows = fenced.verdict().flows.iter();
    let mut open = Questions {
        call: decision.effect == Effect::Ask,
        flows: flows.filter(|flow| !decision.permitted_flows.contains(flow)).cloned().collect(),
        settled_flows: Vec::new(),
        insists: decision.insists || !decision.approvers.is_empty(),
        signed_by: None,
        draws: fenced.fence().to_vec(),
        made_under: ids_of(fenced.fence()),
    };

    let contract = fenced.contract();
    let approval =
        if contract.is_read() { contract.approval.read } else { contract.approval.mutation };
    if approval == ApprovalRule::Required {
        open.insists = true;
        let rule = Rule::new("contract.approval", "the contract requires a person for every call");
        decision.rules.push(rule);
    }
    if let Some((plan, _)) = fenced.execution_plan() {
        decision.removes_flagged = true;
        if plan.asks_always {
            open.insists = true;
            decision.rules.push(Rule::new(
                "plan.human_approval",
                "the plan requires a person for every call",
            ));
        }
    }

    if !open.insists && (open.call || !open.flows.is_empty()) {
        Box::pin(apply_mandates(call, fenced, &mut open, &mut decision.rules)).await?;
    }
    for flow in &open.flows {
        decision.rules.push(Rule::new("flow", format!("the call could take {flow}")));
    }

    let is_asked = open.insists || open.call || !open.flows.is_empty();
    if is_asked {
        // Nobody is asked about a call that lacks consent only because its fence has just run out.
        Box::pin(fenced.check_room(call)).await?;
    }
    if is_asked && fenced.choice().session.labels().flagged {
        let explanation =
            "this session has read flagged text, so only a mandate for one task applies";
        decision.rules.push(Rule::new("session.flagged", explanation));
    }
    decision.effect = if is_asked { Effect::Ask } else { Effect::Allow };
    Ok(open)
}

/// Takes out of `open` the questions that a mandate answers, and adds a rule for each.
async fn apply_mandates(
    call: &Call,
    fenced: &Fenced,
    open: &mut Questions,
    rules: &mut Vec<Rule>,
) -> Result<()> {
    let mandates = call.tenant.mandates.at(fenced.choice().revision).await?;
    let facts = fenced.facts(call);

    if open.call
        && let Some(draws) = find_consent(call, &mandates, &facts, Use::ConsentToCall).await?
    {
        // A mandate that is also the fence is counted once, under an allowance that gave consent.
        open.draws.retain(|fence| !contains(&draws, fence));
        rules.push(open.rely_on(draws, "such calls"));
        open.made_under = ids_of(&open.draws);
        open.call = false;
    }

    for flow in std::mem::take(&mut open.flows) {
        let Some(draws) = find_consent(call, &mandates, &facts, Use::ConsentToFlow(&flow)).await?
        else {
            open.flows.push(flow);
            continue;
        };

        if draws.iter().all(is_settled) {
            open.settled_flows.push(flow.clone());
        }
        rules.push(open.rely_on(draws, &flow.to_string()));
    }
    Ok(())
}

/// The first mandate that answers `asked`: the one that the caller carries, or else the newest.
async fn find_consent(
    call: &Call,
    mandates: &MandateSet,
    facts: &CallFacts<'_>,
    asked: Use<'_>,
) -> Result<Option<Vec<Draw>>> {
    let carried = call.caller.mandate.as_ref().and_then(|id| mandates.get(id));
    let flow = match asked {
        Use::ConsentToFlow(flow) => Some(flow),
        _ => None,
    };

    for mandate in carried.into_iter().chain(mandates.candidates(facts, flow)?) {
        if let Some(chain) = mandates.chain(&mandate.mandate_id, facts.now_ms)
            && (!call.tenant.node.serves_team || is_signed_by(&chain, &call.caller.user))
            && let Ok(draws) = draw_on(call, chain, facts, asked).await?
        {
            return Ok(Some(draws));
        }
    }
    Ok(None)
}

/// Whether the authority of `chain` is that of `user`. A planner's comes from whoever trusted it.
fn is_signed_by(chain: &[Arc<Mandate>], user: &str) -> bool {
    chain.iter().rev().find_map(|mandate| mandate.signed_by.as_deref()) == Some(user)
}

/// Whether the mandate will go on letting any such call carry its flows.
fn is_settled(draw: &Draw) -> bool {
    let terms = &draw.mandate.terms;
    let is_unbounded = |index: &usize| terms.allowances[*index].arguments.is_empty();

    terms.expires_at_ms.is_none()
        && terms.holder.session.is_none()
        && draw.admitting.iter().any(is_unbounded)
}

pub(super) fn ids_of(draws: &[Draw]) -> Vec<MandateId> {
    draws.iter().map(|draw| draw.mandate.mandate_id.clone()).collect()
}

fn contains(draws: &[Draw], wanted: &Draw) -> bool {
    draws.iter().any(|draw| draw.mandate.mandate_id == wanted.mandate.mandate_id)
}

impl Questions {
    /// Notes that the chain in `draws` has allowed `what`, and returns the rule that says so.
    fn rely_on(&mut self, draws: Vec<Draw>, what: &str) -> Rule {
        let signed = draws.iter().map(|draw| &draw.mandate).find(|mandate| mandate.is_consent());
        let id = signed.map_or("", |mandate| mandate.mandate_id.as_str());
        let person = signed.and_then(|mandate| mandate.signed_by.clone()).unwrap_or_default();

        let rule = Rule::new(format!("grant.{id}"), format!("{person} has allowed {what}"));
        self.signed_by.get_or_insert(person);
        for draw in draws {
            if !contains(&self.draws, &draw) {
                self.draws.push(draw);
            }
        }
        rule
    }
}
