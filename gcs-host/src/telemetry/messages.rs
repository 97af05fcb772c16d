//! The parts of OTLP's messages that all signals share, and its form of a span.

use std::time::SystemTime;

use gcs_intermediary::{Span, SpanKind};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{
    self as trace, ResourceSpans, ScopeSpans, Status, span, status,
};

/// This process. Its `instance` must be no other's, since its counts start at zero.
pub(super) fn resource(instance: &str) -> Resource {
    let attributes = [
        ("service.name", "gcs"),
        ("service.version", env!("CARGO_PKG_VERSION")),
        ("service.instance.id", instance),
    ];
    Resource {
        attributes: attributes.map(|(name, value)| attribute(name, value)).into(),
        ..Resource::default()
    }
}

pub(super) fn scope() -> Option<InstrumentationScope> {
    Some(InstrumentationScope {
        name: "gcs".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        ..InstrumentationScope::default()
    })
}

pub(super) fn attribute(name: &str, value: &str) -> KeyValue {
    KeyValue { key: name.into(), value: Some(text(value)), ..KeyValue::default() }
}

pub(super) fn text(value: &str) -> AnyValue {
    AnyValue { value: Some(any_value::Value::StringValue(value.into())) }
}

pub(super) fn nanoseconds(time: SystemTime) -> u64 {
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    since_epoch.as_nanos().try_into().unwrap_or(u64::MAX)
}

pub(super) fn traces(spans: &[Span], resource: &Resource) -> ExportTraceServiceRequest {
    let spans = ScopeSpans {
        scope: scope(),
        spans: spans.iter().map(span_of).collect(),
        ..ScopeSpans::default()
    };
    let own = ResourceSpans {
        resource: Some(resource.clone()),
        scope_spans: vec![spans],
        ..ResourceSpans::default()
    };
    ExportTraceServiceRequest { resource_spans: vec![own] }
}

fn span_of(ended: &Span) -> trace::Span {
    let kind = match ended.kind {
        SpanKind::Server => span::SpanKind::Server,
        SpanKind::Internal => span::SpanKind::Internal,
        SpanKind::Client => span::SpanKind::Client,
    };
    let has_failed = ended.attributes.iter().any(|(name, _)| *name == "error.type");

    trace::Span {
        trace_id: ended.context.trace_id.into(),
        span_id: ended.context.span_id.into(),
        parent_span_id: ended.parent_id.map(Vec::from).unwrap_or_default(),
        name: ended.name.clone(),
        kind: kind.into(),
        start_time_unix_nano: nanoseconds(ended.began),
        end_time_unix_nano: nanoseconds(ended.began + ended.duration),
        attributes: ended.attributes.iter().map(|(name, value)| attribute(name, value)).collect(),
        status: has_failed
            .then(|| Status { code: status::StatusCode::Error.into(), ..Status::default() }),
        ..trace::Span::default()
    }
}
