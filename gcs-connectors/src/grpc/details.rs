//! The details of a failure, in the standard messages of `google.rpc`.

use std::sync::LazyLock;
use std::time::Duration;

use prost::Message;
use prost_reflect::prost_types::Any;
use prost_reflect::{DescriptorPool, DynamicMessage};
use serde_json::{Value, json};

use crate::shared::api::encoding::decode_base64;

/// The fields that tell a caller what to do. `DebugInfo` is left out, since it has the server's stack.
const STANDARD: &str = r#"syntax = "proto3"; package google.rpc;
    message Span { int64 seconds = 1; int32 nanos = 2; }
    message RetryInfo { Span retry_delay = 1; }
    message ErrorInfo { string reason = 1; string domain = 2; map<string, string> metadata = 3; }
    message FieldViolation { string field = 1; string description = 2; string reason = 3; }
    message BadRequest { repeated FieldViolation field_violations = 1; }
    message QuotaViolation { string subject = 1; string description = 2; }
    message QuotaFailure { repeated QuotaViolation violations = 1; }
    message PreconditionViolation { string type = 1; string subject = 2; string description = 3; }
    message PreconditionFailure { repeated PreconditionViolation violations = 1; }
    message ResourceInfo { string resource_type = 1; string resource_name = 2; string owner = 3; string description = 4; }
    message RequestInfo { string request_id = 1; }
    message Link { string description = 1; string url = 2; }
    message Help { repeated Link links = 1; }
    message LocalizedMessage { string locale = 1; string message = 2; }"#;

static MESSAGES: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let mut pool = DescriptorPool::new();
    if let Ok(file) = protox_parse::parse("details.proto", STANDARD) {
        // Without it, each detail is given by its type alone.
        let _ = pool.add_file_descriptor_proto(file);
    }
    pool
});

#[derive(Message)]
struct Status {
    #[prost(message, repeated, tag = "3")]
    details: Vec<Any>,
}

/// The details in the header `grpc-status-details-bin`, and how long they ask a client to wait.
pub(super) fn read(header: &str) -> (Vec<Value>, Option<Duration>) {
    let status = decode_base64(header).and_then(|bytes| Status::decode(&*bytes).ok());
    let details: Vec<_> = status.unwrap_or_default().details.iter().map(describe).collect();

    let delay = details.iter().find_map(|detail| detail.get("retryDelay")).map(|delay| {
        // In JSON, 64 bits are written as text.
        let seconds = delay["seconds"].as_str().and_then(|text| text.parse().ok());
        let nanos = Duration::from_nanos(delay["nanos"].as_u64().unwrap_or(0));
        Duration::from_secs(seconds.unwrap_or(0)).saturating_add(nanos)
    });
    (details, delay)
}

fn describe(detail: &Any) -> Value {
    let name = detail.type_url.rsplit('/').next().unwrap_or_default();
    let known = MESSAGES.get_message_by_name(name);
    let message = known.and_then(|known| DynamicMessage::decode(known, &*detail.value).ok());

    let fields = message.and_then(|message| serde_json::to_value(message).ok());
    let mut described = fields.unwrap_or_else(|| json!({ "note": "its content is not shown" }));
    described["@type"] = name.into();
    described
}
