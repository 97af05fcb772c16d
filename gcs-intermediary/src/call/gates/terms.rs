//! What a connector is told of a call, when it looks and when it executes.

use std::sync::Arc;

use super::policy::Judged;
use crate::base::SpanKind;
use crate::call::evidence::Evidence;
use crate::call::state::Call;
use crate::call::time_limit::TimeLimit;
use crate::handles::{CallTerms, Deadline, SideMessages};

pub(super) fn terms_of(
    call: &Call,
    evidence: &Evidence,
    judged: &Judged,
    limit: TimeLimit,
) -> CallTerms {
    let contract = judged.contract();
    let span = call
        .span
        .as_ref()
        .and_then(|span| span.child(SpanKind::Client, contract.capability_id.as_str()));
    if let Some(span) = &span {
        span.set("gcs.connector", &contract.provider.connector_id);
    }

    CallTerms {
        span: span.map(Box::new),
        subject: evidence.claims.call.clone(),
        made_under: judged.questions().made_under.clone(),
        contract: Arc::clone(&judged.choice().route.contract),
        arguments: Arc::clone(judged.arguments()),
        plan: Arc::clone(judged.plan()),
        deadline: Deadline::after(limit.duration(), limit.with_progress().duration()),
        turn: Arc::clone(&call.turn),
        page_bytes: call.page_bytes,
        side_messages: SideMessages::default(),
        log_level: call.answering.attendant().and_then(|attendant| attendant.log_level()),
        respondent: call.answering.respondent().cloned(),
        removes_flagged: judged.decision().removes_flagged,
    }
}
