//! The log's records, and whether it is intact.

use std::collections::{BTreeSet, HashSet};

use gcs_capability::audit::{
    CallSubject, ConnectorChange, LogEvent, LogFault, LogRecord, LogSummary,
};
use gcs_capability::contract::ReviewedItem;
use gcs_capability::{Delivery, ToolAttestation};

use super::text::{count, joined};

/// Who, what, the outcome, and a detail.
type Cells = [String; 4];

/// Each record with its cells in a table.
pub(crate) fn rows(records: &[LogRecord]) -> impl DoubleEndedIterator<Item = (&LogRecord, Cells)> {
    let mut attested = HashSet::new();
    for record in records {
        if let LogRecord::Attestation(attestation) = record {
            attested.insert(attestation.call.request_id.as_str());
        }
    }

    records.iter().map(move |record| {
        let mut cells = row(record);
        if matches!(record, LogRecord::Event(_))
            && call_in(record).is_some_and(|call| !attested.contains(call.request_id.as_str()))
        {
            cells[3] = "no outcome is recorded".into();
        }
        (record, cells)
    })
}

/// The cells of one record, whatever others there are.
pub(crate) fn row(record: &LogRecord) -> Cells {
    match record {
        LogRecord::Attestation(attestation) => describe_attestation(attestation),
        LogRecord::Event(record) => describe_event(&record.event),
        _ => Cells::default(),
    }
}

/// The call of an attestation or an intent.
pub(crate) fn call_in(record: &LogRecord) -> Option<&CallSubject> {
    match record {
        LogRecord::Attestation(attestation) => Some(&attestation.call),
        LogRecord::Event(record) => match &record.event {
            LogEvent::Intent(call) => Some(call),
            _ => None,
        },
        _ => None,
    }
}

/// The result of verifying the log, in one sentence.
pub(crate) fn verdict(verdict: &Result<LogSummary, LogFault>) -> String {
    let summary = match verdict {
        Ok(summary) => summary,
        Err(fault) => return format!("The log is NOT intact: {fault}."),
    };

    let records = count(summary.records as usize, "record");
    let chains = count(summary.chains, "chain");
    match summary.archived {
        0 => format!("The log is intact: {records} in {chains}."),
        archived => {
            format!("The log is intact: {records} in {chains}, after {archived} that are archived.")
        }
    }
}

fn describe_attestation(attestation: &ToolAttestation) -> Cells {
    let mut detail = attestation.reason_code.clone();
    if attestation.delivery == Some(Delivery::Unknown) && detail != "outcome_unknown" {
        detail += ", effect unknown";
    }
    // A call that did not run may name a mandate that answered only a part of its question.
    let is_under_mandate = attestation.safe_to_execute || attestation.call.caller.mandate.is_some();
    if is_under_mandate && !attestation.call.mandate_ids.is_empty() {
        detail.to_mut().push_str(&format!(", under {}", joined(&attestation.call.mandate_ids)));
    }
    describe_call(&attestation.call, attestation.outcome.as_str(), &detail)
}

fn describe_event(event: &LogEvent) -> Cells {
    match event {
        LogEvent::Intent(call) => {
            let detail = match &call.approved_by {
                Some(person) if call.approval_id.is_none() => format!("by a mandate of {person}"),
                Some(person) => format!("allowed by {person}"),
                None => String::new(),
            };
            describe_call(call, "sending", &detail)
        }
        LogEvent::Answer {
            approval_id,
            capability_id,
            allowed,
            needs_another,
            decided_by,
            identity,
            ..
        } => {
            let mut detail = format!("approval {approval_id}");
            if *needs_another {
                detail += ", which needs another person";
            }
            if let Some(person) = identity {
                detail += &format!(", verified by {}", person.verified_by);
            }
            cells(
                decided_by,
                capability_id.as_str(),
                if *allowed { "allowed" } else { "denied" },
                &detail,
            )
        }
        LogEvent::Review { state, items, is_rollback, decided_by, .. } => cells(
            decided_by,
            &reviewed(items),
            if *is_rollback { "rolled back" } else { state.as_str() },
            "review",
        ),
        LogEvent::Undo { call_id, connector_id, decided_by, .. } => {
            cells(decided_by, connector_id.as_str(), "undo", &format!("call {call_id}"))
        }
        LogEvent::UserRemoval { user, decided_by, .. } => {
            cells(decided_by, user, "removed", "user")
        }
        LogEvent::Change { connector_id, change, decided_by, .. } => {
            let outcome = match change {
                ConnectorChange::Disabled => "disabled",
                ConnectorChange::Enabled => "enabled",
                _ => "changed",
            };
            cells(decided_by, connector_id.as_str(), outcome, "connector")
        }
        LogEvent::Removal { connector_id, decided_by, .. } => {
            cells(decided_by, connector_id.as_str(), "removed", "connector")
        }
        LogEvent::Credential { connector_id, name, revoked, decided_by, .. } => {
            let outcome = if *revoked { "revoked" } else { "given" };
            cells(decided_by, &format!("{name}@{connector_id}"), outcome, "credential")
        }
        LogEvent::Grant { grant_id, capabilities, user, revoked, decided_by, .. } => {
            let mut detail = "mandate".to_owned();
            if !capabilities.is_empty() {
                detail += &format!(" for {}", joined(capabilities));
            }
            if let Some(user) = user {
                detail += &format!(", held by {user}");
            }
            // The record is the same for one that was revoked, and one whose session is over.
            cells(
                decided_by,
                grant_id.as_str(),
                if *revoked { "ended" } else { "granted" },
                &detail,
            )
        }
        LogEvent::Restore { withdrawn, decided_by, .. } => {
            cells(decided_by, "the store", "restored", &format!("{withdrawn} withdrawn"))
        }
        LogEvent::SessionReset { user, provider: Some(provider), .. } => {
            cells(user, provider, "reset", "provider")
        }
        LogEvent::SessionReset { user, session, decided_by, .. } => {
            let who = decided_by.as_deref().unwrap_or("(idle time)");
            let session = session.as_deref().unwrap_or_default();
            cells(who, session, "reset", &format!("session of {user}"))
        }
        _ => Cells::default(),
    }
}

fn describe_call(call: &CallSubject, outcome: &str, detail: &str) -> Cells {
    let capability = call.capability_id.as_ref().map_or("(no such capability)", |id| id.as_str());
    cells(&call.caller.user, capability, outcome, detail)
}

/// The one capability that was reviewed, or how many of which connectors.
fn reviewed(items: &[ReviewedItem]) -> String {
    if let [item] = items {
        return item.capability_id.to_string();
    }

    let connectors: BTreeSet<_> = items.iter().map(|item| &item.connector_id).collect();
    format!("{} of {}", count(items.len(), "contract"), joined(connectors))
}

fn cells(who: &str, what: &str, outcome: &str, detail: &str) -> Cells {
    [who, what, outcome, detail].map(str::to_owned)
}
