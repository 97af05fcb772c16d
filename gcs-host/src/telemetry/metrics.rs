//! Histograms of how long spans took, since the process began.

use std::collections::BTreeMap;
use std::time::SystemTime;

use gcs_intermediary::{Span, SpanKind};
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::metrics::v1::{
    AggregationTemporality, Histogram, HistogramDataPoint, Metric, ResourceMetrics, ScopeMetrics,
    metric,
};
use opentelemetry_proto::tonic::resource::v1::Resource;

use super::messages::{attribute, nanoseconds, scope};

/// The bounds that the conventions for MCP advise, in seconds.
const BOUNDS: [f64; 14] =
    [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];
/// The attributes whose values are few. An id would make a series of every call.
const DIMENSIONS: [&str; 8] = [
    "error.type",
    "gcs.connector",
    "gcs.outcome",
    "gen_ai.operation.name",
    "gen_ai.prompt.name",
    "gen_ai.tool.name",
    "mcp.method.name",
    "network.transport",
];
/// Beyond so many series of one metric, the rest are counted together, as OpenTelemetry's own SDKs do.
const MAX_SERIES: usize = 2000;

type Attributes = Vec<(&'static str, String)>;

#[derive(Debug)]
pub(super) struct Durations {
    since: SystemTime,
    metrics: BTreeMap<&'static str, BTreeMap<Attributes, Series>>,
}

#[derive(Debug, Default)]
struct Series {
    buckets: [u64; BOUNDS.len() + 1],
    seconds: f64,
}

impl Durations {
    pub(super) fn new() -> Self {
        Self { since: SystemTime::now(), metrics: BTreeMap::new() }
    }

    pub(super) fn add(&mut self, span: &Span) {
        let is_mcp = span.attributes.iter().any(|(name, _)| *name == "mcp.method.name");
        let name = match span.kind {
            SpanKind::Server => "mcp.server.operation.duration",
            SpanKind::Internal => "gcs.call.duration",
            SpanKind::Client if is_mcp => "mcp.client.operation.duration",
            SpanKind::Client => "gcs.provider.duration",
        };
        let all = self.metrics.entry(name).or_default();

        let mut attributes: Attributes =
            span.attributes.iter().filter(|(name, _)| DIMENSIONS.contains(name)).cloned().collect();
        attributes.sort();
        if all.len() >= MAX_SERIES && !all.contains_key(&attributes) {
            attributes = vec![("otel.metric.overflow", "true".into())];
        }

        let seconds = span.duration.as_secs_f64();
        let series = all.entry(attributes).or_default();
        series.buckets[BOUNDS.partition_point(|bound| *bound < seconds)] += 1;
        series.seconds += seconds;
    }

    /// `None` before the first span.
    pub(super) fn message(&self, resource: &Resource) -> Option<ExportMetricsServiceRequest> {
        let metrics: Vec<_> =
            self.metrics.iter().map(|(name, all)| self.metric(name, all)).collect();
        if metrics.is_empty() {
            return None;
        }

        let metrics = ScopeMetrics { scope: scope(), metrics, ..ScopeMetrics::default() };
        let own = ResourceMetrics {
            resource: Some(resource.clone()),
            scope_metrics: vec![metrics],
            ..ResourceMetrics::default()
        };
        Some(ExportMetricsServiceRequest { resource_metrics: vec![own] })
    }

    fn metric(&self, name: &str, all: &BTreeMap<Attributes, Series>) -> Metric {
        let points = all.iter().map(|(attributes, series)| HistogramDataPoint {
            attributes: attributes.iter().map(|(name, value)| attribute(name, value)).collect(),
            start_time_unix_nano: nanoseconds(self.since),
            time_unix_nano: nanoseconds(SystemTime::now()),
            count: series.buckets.iter().sum(),
            sum: Some(series.seconds),
            bucket_counts: series.buckets.into(),
            explicit_bounds: BOUNDS.into(),
            ..HistogramDataPoint::default()
        });

        let histogram = Histogram {
            data_points: points.collect(),
            aggregation_temporality: AggregationTemporality::Cumulative.into(),
        };
        Metric {
            name: name.into(),
            unit: "s".into(),
            data: Some(metric::Data::Histogram(histogram)),
            ..Metric::default()
        }
    }
}
