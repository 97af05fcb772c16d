//! The mandate gate: the call lies inside the mandate that its caller carries, if they carry one.

use std::ops::Deref;
use std::sync::Arc;

use gcs_contract::{Error, ErrorKind, Mandate, PlanTerms, Result};
use gcs_policy::{CallFacts, FlowVerdict, Outside, Use, check_plan_terms, match_chain};

use super::flows;
use super::plan::Planned;
use crate::approval::Draw;
use crate::call::evidence::Evidence;
use crate::call::state::Call;
use crate::store::Batch;

/// Proof that no fence stops the call.
pub(in crate::call) struct Fenced {
    planned: Planned,
    verdict: FlowVerdict,
    /// The mandate that the caller carries, and those above it.
    fence: Vec<Draw>,
}

pub(in crate::call) async fn check(
    call: &Call,
    evidence: &mut Evidence,
    planned: Planned,
) -> Result<Fenced> {
    evidence.claims.call.plan_hash = Some(evidence.salt.apply(&planned.plan_hash()));
    let verdict = flows::judge(call, &planned, planned.choice().revision).await?;

    let mut fenced = Fenced { planned, verdict, fence: Vec::new() };
    if call.caller.mandate.is_some() {
        fenced.fence = Box::pin(check_fence(call, evidence, &fenced)).await?;
    }
    Ok(fenced)
}

async fn check_fence(call: &Call, evidence: &mut Evidence, fenced: &Fenced) -> Result<Vec<Draw>> {
    let mandates = call.tenant.mandates.at(fenced.choice().revision).await?;
    let facts = fenced.facts(call);
    let chain = mandates.fence_of(&call.caller, facts.now_ms)?;
    evidence.claims.call.mandate_ids =
        chain.iter().map(|mandate| mandate.mandate_id.clone()).collect();

    let draws = draw_on(call, chain, &facts, Use::Fence).await?.map_err(outside)?;

    for plan in draws.iter().filter_map(|draw| draw.mandate.plan.as_ref()) {
        let has_platform = call.tenant.handle_services.programs.has_platform_of(plan);
        check_plan_terms(plan, &call.caller, facts.contract, has_platform).map_err(outside)?;
    }
    Ok(draws)
}

fn outside(Outside(why): Outside) -> Error {
    Error::new(ErrorKind::OutsideMandate, format!("the call lies outside its mandate: {why}"))
}

/// What the call would take from each mandate of `chain`, or why one does not admit it or has no
/// room for it. Nothing is spent before the intent.
pub(super) async fn draw_on(
    call: &Call,
    chain: Vec<Arc<Mandate>>,
    facts: &CallFacts<'_>,
    asked: Use<'_>,
) -> Result<Result<Vec<Draw>, Outside>> {
    let links: Vec<_> = chain.iter().map(Arc::as_ref).collect();
    let admitting = match match_chain(&links, facts, asked) {
        Ok(admitting) => admitting,
        Err(outside) => return Ok(Err(outside)),
    };

    let mut draws = Vec::new();
    for (mandate, mut admitting) in chain.into_iter().zip(admitting) {
        // To carry a flow uses up no call, if an allowance is there for just that.
        admitting.sort_by_key(|index| !mandate.terms.allowances[*index].flows_only);
        draws.push(Draw { mandate, admitting });
    }

    let room = call.tenant.counts.charge(&draws, facts.contract, &mut Batch::default()).await?;
    Ok(room.map(|()| draws))
}

impl Fenced {
    pub(super) fn into_planned(self) -> Planned {
        self.planned
    }

    /// What the rule for private data says. Its flows are all that the call opens, asked about or
    /// not.
    pub(in crate::call) fn verdict(&self) -> &FlowVerdict {
        &self.verdict
    }

    pub(super) fn fence(&self) -> &[Draw] {
        &self.fence
    }

    /// Fails if other calls have used its fence up since it passed.
    pub(super) async fn check_room(&self, call: &Call) -> Result<()> {
        let room =
            call.tenant.counts.charge(&self.fence, self.contract(), &mut Batch::default()).await?;
        room.map_err(outside)
    }

    /// What the execution plan that the call is under demands, and when that ends.
    pub(super) fn execution_plan(&self) -> Option<(&PlanTerms, u64)> {
        let mut mandates = self.fence.iter().map(|draw| &draw.mandate);
        mandates.find_map(|mandate| mandate.plan.as_ref().zip(mandate.terms.expires_at_ms))
    }

    /// All that a mandate's limits are about.
    pub(super) fn facts<'a>(&'a self, call: &'a Call) -> CallFacts<'a> {
        let live = &self.choice().route.live;

        CallFacts {
            caller: &call.caller,
            contract: self.contract(),
            lineage: &self.contract().review().lineage,
            arguments: self.arguments(),
            plan: self.plan(),
            flows: &self.verdict.flows,
            folders: &live.record().authority.folders,
            reputation: live.health.reputations().connector.score(),
            is_flagged: self.choice().session.labels().flagged,
            now_ms: call.tenant.node.now_ms(),
        }
    }
}

impl Deref for Fenced {
    type Target = Planned;

    fn deref(&self) -> &Planned {
        &self.planned
    }
}
