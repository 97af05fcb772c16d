//! Labelling a session with what its model is about to read.

use std::borrow::Cow;
use std::sync::Arc;

use gcs_contract::{Error, ErrorKind, Label, Mandate, Result};
use gcs_policy::{FlowVerdict, is_held_by};

use super::flows;
use super::policy::Judged;
use crate::call::state::Call;

/// The verdict for what the provider says now. Fails if that would open a flow which nobody judged.
///
/// Another call may have given the provider private data while this one was on its way.
pub(super) async fn current_verdict<'a>(
    call: &Call,
    judged: &'a Judged,
) -> Result<Cow<'a, FlowVerdict>> {
    let revision = call.tenant.node.store().revision().await?;
    if revision == judged.choice().revision {
        return Ok(Cow::Borrowed(judged.verdict()));
    }

    let verdict = Box::pin(flows::judge(call, judged, revision)).await?;
    if let Some(flow) = verdict.flows.iter().find(|flow| !judged.verdict().flows.contains(flow)) {
        let message = format!("the result is withheld, since it could now take {flow}");
        return Err(Error::new(ErrorKind::PolicyDenied, message));
    }
    Ok(Cow::Owned(verdict))
}

/// Stores the labels that the session gets by reading the provider's words.
///
/// If this fails, those words must be withheld: the session could otherwise pass them on unasked.
pub(super) async fn label_session(
    call: &Call,
    judged: &Judged,
    verdict: &FlowVerdict,
    is_flagged: bool,
) -> Result<()> {
    let labels = &verdict.result_labels;
    if !is_flagged && labels.is_empty() {
        return Ok(());
    }
    if let Some(run) = &call.script {
        run.note_read(labels, is_flagged, call.is_sealed);
    }
    if call.is_alone {
        return Ok(());
    }

    let adding = async {
        if call.script.is_none() {
            let (sessions, session) = (&call.tenant.sessions, &judged.choice().session);
            if !sessions.still_holds(session, labels, is_flagged).await? {
                sessions.add_labels(&call.caller, session, labels, is_flagged).await?;
            }

            let fence = Vec::from_iter(judged.fence().iter().map(|draw| &draw.mandate));
            label_parents(call, fence, labels, is_flagged).await?;
        }
        end_consent_to_earlier_reads(call, judged).await
    };
    Box::pin(adding).await.map_err(withheld)
}

/// Like [`label_session`], for words that come from no provider now.
pub(in crate::call) async fn label_caller(
    call: &Call,
    labels: &[Label],
    is_flagged: bool,
) -> Result<()> {
    if call.is_alone || (!is_flagged && labels.is_empty()) {
        return Ok(());
    }

    let adding = async {
        let fence = call
            .tenant
            .mandates
            .current()
            .await?
            .fence_of(&call.caller, call.tenant.node.now_ms())?;
        let session = call.enter_session().await?;
        call.tenant.sessions.add_labels(&call.caller, &session, labels, is_flagged).await?;
        label_parents(call, Vec::from_iter(&fence), labels, is_flagged).await
    };
    adding.await.map_err(withheld)
}

/// A sub-agent reports to whoever handed it its mandate, so their session may hear this too.
async fn label_parents(
    call: &Call,
    fence: Vec<&Arc<Mandate>>,
    labels: &[Label],
    is_flagged: bool,
) -> Result<()> {
    let sessions = &call.tenant.sessions;
    for mandate in fence {
        let Some(name) = &mandate.derived_in else { continue };
        let mut parent = call.caller.clone();
        parent.session = Some(name.clone()).filter(|name| !name.is_empty());
        sessions.add_labels(&parent, &sessions.enter(&parent).await?, labels, is_flagged).await?;
    }
    Ok(())
}

fn withheld(error: Error) -> Error {
    error.context("the result is withheld")
}

/// A task's mandate covers what its session had read before it began. A label cannot tell that from
/// what the session now reads at the same source, so the consent ends for that source.
async fn end_consent_to_earlier_reads(call: &Call, judged: &Judged) -> Result<()> {
    let mandates = &call.tenant.mandates;
    let source = &judged.contract().provider.connector_id;
    if !mandates.at(judged.choice().revision).await?.read_before.contains(source) {
        return Ok(());
    }

    let is_above_caller = |mandate: &Mandate| {
        judged.fence().iter().any(|draw| draw.mandate.mandate_id == mandate.mandate_id)
    };
    let narrowed = |mandate: &Mandate| {
        // Labels are the session's, whichever of its agents reads.
        let mut holder = mandate.terms.holder.clone();
        holder.agent = None;
        if !is_held_by(&holder, &call.caller) && !is_above_caller(mandate) {
            return None;
        }

        let mut terms = mandate.terms.clone();
        terms
            .flows
            .as_mut()?
            .retain_mut(|flow| !flow.read_before.contains(source) || flow.leave_out(source));
        (terms != mandate.terms).then_some(terms)
    };
    Box::pin(mandates.narrow_all(narrowed, &call.caller.user)).await
}
