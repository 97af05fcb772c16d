//! The log's records, and whether it is intact.

use std::collections::HashSet;

use gcs_capability::{CallSubject, Delivery, LogEvent, LogFault, LogRecord, LogSummary};

use super::count;

/// Each record with who, what, the outcome, and a detail.
pub(crate) fn rows(
    records: &[LogRecord],
) -> impl DoubleEndedIterator<Item = (&LogRecord, [String; 4])> {
    let attested = records.iter().filter_map(|record| match record {
        LogRecord::Attestation(attestation) => Some(attestation.call.request_id.as_str()),
        _ => None,
    });
    let attested: HashSet<_> = attested.collect();
    records.iter().map(move |record| (record, describe(record, &attested)))
}

pub(crate) fn verdict(verdict: &Result<LogSummary, LogFault>) -> String {
    match verdict {
        Ok(LogSummary { records, chains, archived, .. }) => {
            let earlier = (*archived > 0).then(|| format!(", after {archived} that are archived"));
            let (records, chains) = (count(*records as usize, "record"), count(*chains, "chain"));
            format!("The log is intact: {records} in {chains}{}.", earlier.unwrap_or_default())
        }
        Err(fault) => format!("The log is NOT intact: {fault}."),
    }
}

fn describe(record: &LogRecord, attested: &HashSet<&str>) -> [String; 4] {
    let about = |call: &CallSubject, outcome: &str, detail: &str| {
        let capability =
            call.capability_id.as_ref().map_or("(no such capability)", |id| id.as_str());
        [call.caller.user.as_str(), capability, outcome, detail].map(str::to_owned)
    };
    let event = match record {
        LogRecord::Attestation(attestation) => {
            let mut detail = attestation.reason_code.clone();
            if attestation.delivery == Some(Delivery::Unknown) && detail != "outcome_unknown" {
                detail += ", effect unknown";
            }
            return about(&attestation.call, attestation.outcome.as_str(), &detail);
        }
        LogRecord::Event(record) => Some(&record.event),
        _ => None,
    };
    match event {
        Some(LogEvent::Intent(call)) if !attested.contains(call.request_id.as_str()) => {
            about(call, "sending", "no outcome is recorded")
        }
        Some(LogEvent::Intent(call)) => about(
            call,
            "sending",
            &call
                .approved_by
                .as_ref()
                .map(|person| format!("allowed by {person}"))
                .unwrap_or_default(),
        ),
        Some(LogEvent::Answer { approval_id, capability_id, allowed, decided_by, .. }) => {
            let outcome = if *allowed { "allowed" } else { "denied" };
            [
                decided_by.clone(),
                capability_id.to_string(),
                outcome.into(),
                format!("approval {approval_id}"),
            ]
        }
        Some(LogEvent::Review { state, items, decided_by, .. }) => {
            let what = if let [item] = &items[..] {
                item.capability_id.to_string()
            } else {
                let connectors: std::collections::BTreeSet<_> =
                    items.iter().map(|it| &it.connector_id).collect();
                format!("{} of {}", count(items.len(), "contract"), super::joined(connectors))
            };
            [decided_by.clone(), what, state.to_string(), "review".into()]
        }
        Some(LogEvent::Removal { connector_id, decided_by, .. }) => {
            [decided_by.clone(), connector_id.to_string(), "removed".into(), "connector".into()]
        }
        Some(LogEvent::Credential { connector_id, name, revoked, decided_by, .. }) => [
            decided_by.clone(),
            format!("{name}@{connector_id}"),
            if *revoked { "revoked" } else { "given" }.into(),
            "credential".into(),
        ],
        Some(LogEvent::Grant { grant_id, revoked, decided_by, .. }) => {
            [decided_by.as_str(), grant_id, if *revoked { "revoked" } else { "granted" }, "grant"]
                .map(str::to_owned)
        }
        Some(LogEvent::Restore { withdrawn, decided_by, .. }) => [
            decided_by.clone(),
            "the store".into(),
            "restored".into(),
            format!("{withdrawn} withdrawn"),
        ],
        Some(LogEvent::SessionReset { user, provider: Some(provider), .. }) => {
            [user.as_str(), provider, "reset", "provider"].map(str::to_owned)
        }
        Some(LogEvent::SessionReset { user, session, decided_by, .. }) => {
            let who = decided_by.as_deref().unwrap_or("(idle time)");
            [who, session.as_deref().unwrap_or_default(), "reset", &format!("session of {user}")]
                .map(str::to_owned)
        }
        _ => Default::default(),
    }
}
