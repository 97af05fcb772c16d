//! For a mutation whose exact steps depend on what is there, the connector looks first.
//!
//! That comes after policy, so that a denied call reads nothing. The plan that results goes through
//! the mandate and policy gates again, and is the one that a person sees.

use std::sync::Arc;

use gcs_contract::{Plan, Result};

use super::policy::Judged;
use super::terms::terms_of;
use super::{labels, mandate, policy};
use crate::base::contained;
use crate::call::editing_turn::EditingTurn;
use crate::call::evidence::Evidence;
use crate::call::state::Call;
use crate::handles::{Loan, Permit, Purpose};

/// Proof that the call's plan is the one to run, and was judged.
pub(in crate::call) struct Settled(Judged);

impl Settled {
    pub(super) fn into_judged(self) -> Judged {
        self.0
    }
}

pub(in crate::call) async fn settle(
    call: &Call,
    evidence: &mut Evidence,
    judged: Judged,
) -> Result<Settled> {
    if !judged.plan().only_looks {
        return Ok(Settled(judged));
    }
    Box::pin(with_exact_plan(call, evidence, judged)).await.map(Settled)
}

/// What the look finds is the provider's data, and so is the reason why it fails. If a person must agree
/// before the model learns that, the call keeps its first plan, which then runs only to give the reason.
async fn with_exact_plan(call: &Call, evidence: &mut Evidence, judged: Judged) -> Result<Judged> {
    // A host may show a dry run to its model.
    let is_withheld = judged.asks_about_model();
    if judged.choice().resumed.is_some() || (call.is_dry_run && is_withheld) {
        return Ok(judged);
    }

    judged.choice().route.live.health.check_unpaused(&call.caller.user)?;
    let turn = EditingTurn::wait_for(call, &judged.choice().route.live, judged.plan()).await?;
    let found = look(call, evidence, &judged).await;
    call.check_not_cancelled()?;
    if found.is_err() && is_withheld {
        return Ok(judged);
    }
    if found.is_err() || call.is_dry_run {
        labels::label_session(call, &judged, judged.verdict(), false).await?;
    }

    let planned = judged.into_planned().with_plan(found?, turn)?;
    let fenced = mandate::check(call, evidence, planned).await?;
    policy::judge(call, evidence, fenced).await
}

async fn look(call: &Call, evidence: &Evidence, judged: &Judged) -> Result<Plan> {
    let live = &judged.choice().route.live;
    let limit = call.time_limit(judged.contract());
    let terms = Arc::new(terms_of(call, evidence, judged, limit));
    let loan = Loan::new(&live.lender, Purpose::Call(Arc::clone(&terms)));

    let permit = Permit::new(Arc::clone(&loan), Arc::clone(&terms), None);
    let looking = async {
        tokio::select! {
            biased;
            found = contained("the connector", live.connector.look(permit)) => found,
            () = terms.deadline.passed() => Err(limit.exceeded()),
        }
    };
    let found = call.unless_cancelled(looking).await;

    if let Some(span) = &terms.span {
        span.end();
    }
    let found = loan.close().map_or(found, Err);
    found.map_err(|error| {
        loan.sanitizer().error(error.with_delivery(gcs_contract::Delivery::NotSent))
    })
}
