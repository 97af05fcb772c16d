//! A call's span and metrics. They hold names that an administrator chose, and nothing that a model
//! or provider wrote.

use std::sync::Arc;
use std::time::Instant;

use gcs_contract::{CallSubject, CapabilityId, ConnectorId};
use tracing::Span;
use tracing::field::Empty;

use super::outcome::CallOutcome;
use crate::base::OpenSpan;

pub(super) struct Observer {
    pub(super) span: Span,
    /// The same for a host's sink.
    traced: Option<Arc<OpenSpan>>,
    began: Instant,
}

impl Observer {
    pub(super) fn begin(call: &CallSubject, traced: Option<Arc<OpenSpan>>) -> Self {
        let request_id = call.request_id.as_str();
        let tenant = call.caller.tenant.as_str();
        let span = tracing::info_span!(
            "call",
            request_id,
            tenant,
            capability = Empty,
            connector = Empty,
            outcome = Empty,
            reason = Empty
        );
        if let Some(traced) = &traced {
            traced.set("gcs.request.id", request_id);
            traced.set("gcs.tenant", tenant);
        }
        Self { span, traced, began: Instant::now() }
    }

    pub(super) fn end(self, outcome: &CallOutcome) {
        // Without a contract's hash, the names are whatever the model asked for.
        let call = outcome.attestation.as_ref().map(|attestation| &attestation.call);
        let call = call.filter(|call| call.capability_hash.is_some());
        let capability =
            call.and_then(|call| call.capability_id.as_ref()).map(CapabilityId::as_str);
        let connector =
            call.and_then(|call| call.connector_id.as_ref()).map_or("", ConnectorId::as_str);
        let status = outcome.status.as_str();
        let reason = outcome.error.as_ref().map_or("", |error| error.kind().as_str());

        self.span.record("capability", capability).record("connector", connector);
        self.span.record("outcome", status).record("reason", reason);

        if let Some(traced) = &self.traced {
            if let Some(capability) = capability {
                traced.rename(format!("call {capability}"));
                traced.set("gcs.capability", capability);
                traced.set("gcs.connector", connector);
            }
            traced.set("gcs.outcome", status);
            if !reason.is_empty() {
                traced.set("error.type", reason);
            }
            traced.end();
        }

        let calls = metrics::counter!(
            "gcs_calls_total",
            "connector" => connector.to_owned(),
            "outcome" => status,
            "reason" => reason,
        );
        calls.increment(1);
        metrics::histogram!("gcs_call_seconds", "connector" => connector.to_owned())
            .record(self.began.elapsed());
    }
}
