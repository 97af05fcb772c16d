//! A call's span and metrics. They hold names that an administrator chose, and nothing that a model or provider wrote.

use std::time::Instant;

use gcs_contract::CallSubject;
use tracing::Span;
use tracing::field::Empty;

use super::outcome::CallOutcome;

pub(super) struct Observer {
    pub(super) span: Span,
    began: Instant,
}

impl Observer {
    pub(super) fn begin(call: &CallSubject) -> Self {
        let (request_id, tenant) = (call.request_id.as_str(), call.caller.tenant.as_str());
        let span = tracing::info_span!(
            "call",
            request_id,
            tenant,
            capability = Empty,
            connector = Empty,
            outcome = Empty,
            reason = Empty
        );
        Self { span, began: Instant::now() }
    }

    pub(super) fn end(self, outcome: &CallOutcome) {
        // Without a contract's hash, the names are whatever the model asked for.
        let call = outcome
            .attestation
            .as_ref()
            .map(|it| &it.call)
            .filter(|it| it.capability_hash.is_some());
        let connector = call.and_then(|it| it.connector_id.as_ref()).map_or("", |it| it.as_str());
        let (status, reason) =
            (outcome.status.as_str(), outcome.error.as_ref().map_or("", |it| it.kind().as_str()));
        self.span.record(
            "capability",
            call.and_then(|it| it.capability_id.as_ref()).map(|it| it.as_str()),
        );
        self.span.record("connector", connector).record("outcome", status).record("reason", reason);
        metrics::counter!("gcs_calls_total", "connector" => connector.to_owned(), "outcome" => status, "reason" => reason).increment(1);
        metrics::histogram!("gcs_call_seconds", "connector" => connector.to_owned())
            .record(self.began.elapsed());
    }
}
