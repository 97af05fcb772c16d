//! Holding spans until they are sent, so that no call waits for a collector.

use std::collections::VecDeque;

use gcs_contract::{Result, Salt};
use gcs_intermediary::{Admin, ServiceClient, Span, SpanSink};
use opentelemetry_proto::tonic::resource::v1::Resource;
use parking_lot::Mutex;

use super::collector::Collector;
use super::metrics::Durations;
use super::{audit, messages};
use crate::config::{Signal, TelemetrySettings};

/// While the collector is down, the oldest beyond these are dropped.
const MAX_SPANS: usize = 16_384;
const SPANS_PER_MESSAGE: usize = 1024;

#[derive(Debug)]
pub(crate) struct Exporter {
    collector: Collector,
    resource: Resource,
    spans: Mutex<VecDeque<Span>>,
    durations: Mutex<Durations>,
}

impl Exporter {
    pub(crate) fn new(settings: TelemetrySettings, http: &ServiceClient) -> Result<Self> {
        Ok(Self {
            collector: Collector::new(settings, http),
            resource: messages::resource(&format!("{:.16}", Salt::generate()?.to_string())),
            spans: Mutex::default(),
            durations: Mutex::new(Durations::new()),
        })
    }

    /// Whether calls need spans at all.
    pub(crate) fn wants_spans(&self) -> bool {
        self.wants(Signal::Traces) || self.wants(Signal::Metrics)
    }

    /// Sends an empty message, to see whether the collector takes any.
    pub(crate) async fn check(&self) -> Result<()> {
        let wanted =
            [(Signal::Traces, "traces"), (Signal::Metrics, "metrics"), (Signal::Audit, "logs")];
        for (_, path) in wanted.into_iter().filter(|(signal, _)| self.wants(*signal)) {
            self.collector.post(path, &()).await?;
        }
        Ok(())
    }

    /// Sends the spans that have ended. Those that the collector does not take are kept for the next time.
    pub(crate) async fn send_spans(&self) -> Result<()> {
        let rounds = self.spans.lock().len().div_ceil(SPANS_PER_MESSAGE);
        for _ in 0..rounds {
            let some: Vec<_> = {
                let mut spans = self.spans.lock();
                let count = spans.len().min(SPANS_PER_MESSAGE);
                spans.drain(..count).collect()
            };

            if let Err(error) =
                self.collector.post("traces", &messages::traces(&some, &self.resource)).await
            {
                let mut spans = self.spans.lock();
                let room = MAX_SPANS.saturating_sub(spans.len());
                some.into_iter().rev().take(room).for_each(|span| spans.push_front(span));
                return Err(error);
            }
        }
        Ok(())
    }

    pub(crate) async fn send_metrics(&self) -> Result<()> {
        let Some(message) = self.durations.lock().message(&self.resource) else { return Ok(()) };
        self.collector.post("metrics", &message).await
    }

    pub(crate) async fn send_audit(&self, admin: &Admin) -> Result<()> {
        if !self.wants(Signal::Audit) {
            return Ok(());
        }
        audit::send_new(admin, &self.collector, &self.resource).await
    }

    fn wants(&self, signal: Signal) -> bool {
        self.collector.settings.signals.contains(&signal)
    }
}

impl SpanSink for Exporter {
    fn record(&self, span: Span) {
        if self.wants(Signal::Metrics) {
            self.durations.lock().add(&span);
        }

        if self.wants(Signal::Traces) && span.context.is_sampled {
            let mut spans = self.spans.lock();
            if spans.len() >= MAX_SPANS {
                spans.pop_front();
            }
            spans.push_back(span);
        }
    }
}
