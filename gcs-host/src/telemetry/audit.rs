//! Sending the signed log on, as OTLP's log records.
//!
//! How far that has got is in the store, so nothing is lost while the collector or a node is down. One
//! node at a time sends. One that dies before it has noted its progress leaves a page to be sent again.

use gcs_contract::{LogRecord, Result};
use gcs_intermediary::{Admin, Clock, LogCursor, LogQuery, SystemClock};
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::logs::v1::{self as logs, ResourceLogs, ScopeLogs, SeverityNumber};
use opentelemetry_proto::tonic::resource::v1::Resource;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::collector::Collector;
use super::messages::{attribute, scope, text};

/// Longer than sending a page takes.
const CLAIM_MS: u64 = 30_000;
/// Then the other tenants, and the spans, get their turn.
const PAGES_AT_ONCE: usize = 40;
/// The members of a record that are also attributes, for a search.
const ATTRIBUTES: [(&str, &str); 9] = [
    ("/log/tenant", "gcs.tenant"),
    ("/log/writer", "gcs.log.writer"),
    ("/request_id", "gcs.request.id"),
    ("/approval_id", "gcs.approval.id"),
    ("/capability_id", "gcs.capability"),
    ("/connector_id", "gcs.connector"),
    ("/outcome", "gcs.outcome"),
    ("/caller/user", "user.name"),
    ("/decided_by", "user.name"),
];

#[derive(Clone, Default, Serialize, Deserialize)]
struct Progress {
    cursor: LogCursor,
    /// Until when a node is sending what follows.
    claimed_until_ms: u64,
}

/// Sends what the log of `admin`'s tenant has gained.
pub(super) async fn send_new(
    admin: &Admin,
    collector: &Collector,
    resource: &Resource,
) -> Result<()> {
    let records = admin.records(&"otlp".parse()?);
    let Some(mut stored) = records.get::<Progress>("audit").await? else {
        return records.put("audit", &Progress::default(), u64::MAX).await;
    };
    if SystemClock.now_ms() < stored.value.claimed_until_ms {
        return Ok(());
    }

    let mut follower =
        admin.audit().follow(LogQuery::last(usize::MAX), stored.value.cursor.clone());
    for _ in 0..PAGES_AT_ONCE {
        let Some(found) = follower.next_page().await? else { break };

        let mut progress =
            Progress { claimed_until_ms: SystemClock.now_ms() + CLAIM_MS, ..stored.value.clone() };
        let Some(claimed) = records.replace(&stored, progress.clone()).await? else { break };

        let mut entries: Vec<_> = found.records.iter().map(entry_of).collect();
        entries.extend(
            found
                .damaged
                .iter()
                .map(|error| entry("gcs.audit.damaged", SeverityNumber::Error, error.message())),
        );
        let sent = collector.post("logs", &message(entries, resource)).await;

        progress.claimed_until_ms = 0;
        if sent.is_ok() {
            progress.cursor = follower.cursor().clone();
        }
        let released = records.replace(&claimed, progress).await?;
        sent?;

        let Some(released) = released else { break };
        stored = released;
    }
    Ok(())
}

fn entry_of(record: &LogRecord) -> logs::LogRecord {
    let whole = json!(record);
    let name = format!("gcs.audit.{}", whole["record_type"].as_str().unwrap_or_default());

    let mut entry = entry(&name, SeverityNumber::Info, &whole.to_string());
    entry.time_unix_nano = record.timestamp_ms().saturating_mul(1_000_000);
    for (pointer, name) in ATTRIBUTES {
        entry.attributes.extend(
            whole
                .pointer(pointer)
                .and_then(|value| value.as_str())
                .map(|value| attribute(name, value)),
        );
    }

    // By this a receiver knows a record that came twice.
    let at = record.position();
    entry
        .attributes
        .push(attribute("log.record.uid", &format!("{}/{}/{}", at.tenant, at.writer, at.sequence)));
    entry
}

fn entry(event_name: &str, severity: SeverityNumber, body: &str) -> logs::LogRecord {
    logs::LogRecord {
        observed_time_unix_nano: SystemClock.now_ms().saturating_mul(1_000_000),
        severity_number: severity.into(),
        event_name: event_name.into(),
        body: Some(text(body)),
        ..logs::LogRecord::default()
    }
}

fn message(log_records: Vec<logs::LogRecord>, resource: &Resource) -> ExportLogsServiceRequest {
    let records = ScopeLogs { scope: scope(), log_records, ..ScopeLogs::default() };
    let own = ResourceLogs {
        resource: Some(resource.clone()),
        scope_logs: vec![records],
        ..ResourceLogs::default()
    };
    ExportLogsServiceRequest { resource_logs: vec![own] }
}
