//! Labelling a session with what its model is about to read.

use std::borrow::Cow;

use gcs_contract::{Error, ErrorKind, Result};
use gcs_policy::FlowVerdict;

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
    if call.is_alone || (!is_flagged && verdict.result_labels.is_empty()) {
        return Ok(());
    }

    let sessions = &call.tenant.sessions;
    let labels = &verdict.result_labels;
    let adding = async {
        sessions.add_labels(&call.caller, &judged.choice().session, labels, is_flagged).await?;

        // A sub-agent reports to whoever handed it its mandate, so their session may hear this too.
        for name in judged.fence().iter().filter_map(|draw| draw.mandate.derived_in.as_ref()) {
            let mut parent = call.caller.clone();
            parent.session = Some(name.clone()).filter(|name| !name.is_empty());
            sessions
                .add_labels(&parent, &sessions.enter(&parent).await?, labels, is_flagged)
                .await?;
        }
        Ok(())
    };
    Box::pin(adding).await.map_err(|error: Error| error.context("the result is withheld"))
}
