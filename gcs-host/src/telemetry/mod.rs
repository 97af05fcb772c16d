//! Traces, metrics and audit records for an OpenTelemetry collector.

mod audit;
mod collector;
mod exporter;
mod messages;
mod metrics;

pub(crate) use exporter::Exporter;
