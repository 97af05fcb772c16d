//! Finding records in a tenant's log.

use gcs_contract::{
    CallStatus, CapabilityId, ConnectorId, Error, ErrorKind, LogRecord, MandateId, Pattern, Result,
    ReviewedItem, Sealed,
};
use serde::Deserialize;

use super::reader::{AuditLog, PAGE};
use crate::store::{LogEntry, LogRange};

/// Which records to find. Each field that is set must match.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogQuery {
    /// How many, counted from the latest.
    pub limit: usize,
    /// The user who called or decided.
    pub user: Option<String>,
    /// The capability that was called or reviewed.
    pub capability: Option<Pattern>,
    /// How the call ended. A person's denial counts as denied, even if the call was never repeated.
    pub outcome: Option<CallStatus>,
    /// The mandate, or one derived from it, that a call was under. Its making and its end match too.
    pub mandate: Option<MandateId>,
}

/// What a record says of itself, before anybody has checked its signature.
#[derive(Deserialize)]
struct Claimed {
    timestamp_ms: u64,
    caller: Option<Claimant>,
    decided_by: Option<String>,
    capability_id: Option<CapabilityId>,
    connector_id: Option<ConnectorId>,
    outcome: Option<CallStatus>,
    /// In an answer, whose call it is and what the person said.
    user: Option<String>,
    allowed: Option<bool>,
    #[serde(default)]
    items: Vec<ReviewedItem>,
    /// The mandates of a call, those that an answer gave, and one that was made or revoked.
    #[serde(default)]
    mandate_ids: Vec<String>,
    #[serde(default)]
    grant_ids: Vec<String>,
    grant_id: Option<String>,
    #[serde(default)]
    rules: Vec<String>,
}

#[derive(Deserialize)]
struct Claimant {
    user: String,
}

impl Claimed {
    fn names_mandate(&self, id: &MandateId) -> bool {
        // An attestation of format 1 names a grant only among its rules.
        let in_rules = self.rules.iter().filter_map(|rule| rule.strip_prefix("grant."));
        let named = self.mandate_ids.iter().chain(&self.grant_ids).chain(&self.grant_id);
        named.map(String::as_str).chain(in_rules).any(|named| *id == named)
    }
}

impl LogQuery {
    /// The last `limit` records of any kind.
    pub fn last(limit: usize) -> Self {
        Self { limit, user: None, capability: None, outcome: None, mandate: None }
    }

    fn matches(&self, record: &Claimed) -> bool {
        let caller = record.caller.as_ref().map(|caller| &caller.user);
        let users = [caller, record.decided_by.as_ref(), record.user.as_ref()];
        let denial = (record.allowed == Some(false)).then_some(CallStatus::Denied);
        let is_called = |pattern: &Pattern| {
            let id = record.capability_id.as_ref();
            id.is_some_and(|id| match &record.connector_id {
                Some(connector) => pattern.matches(id, connector),
                None => pattern.matches_everywhere(id),
            }) || record.items.iter().any(|it| pattern.matches(&it.capability_id, &it.connector_id))
        };
        self.user.as_ref().is_none_or(|wanted| users.contains(&Some(wanted)))
            && self.capability.as_ref().is_none_or(is_called)
            && self.outcome.is_none_or(|wanted| record.outcome.or(denial) == Some(wanted))
            && self.mandate.as_ref().is_none_or(|id| record.names_mandate(id))
    }
}

impl AuditLog {
    /// The last records that match, oldest first. Fails if one of them does not verify.
    ///
    /// There is no index: a query that matches little reads the whole log.
    pub async fn find(&self, query: &LogQuery) -> Result<Vec<LogRecord>> {
        let mut found = Vec::new();
        for head in self.heads().await? {
            let mut matches = self.latest_in(&head, query).await?;
            matches.reverse();
            found.append(&mut matches);
            found.sort_by_key(|(time, _)| *time);
            found.drain(..found.len().saturating_sub(query.limit));
        }
        let log = self.clone();
        crate::base::blocking(move || found.iter().map(|(_, entry)| log.open(entry)).collect())
            .await
    }

    /// The record at a [position](LogRecord::position). Fails if it is not there, or does not
    /// verify.
    pub async fn record(&self, writer: &str, sequence: u64) -> Result<LogRecord> {
        let range = LogRange::new(self.journal.chain(writer), sequence.saturating_sub(1), 1);
        let entries = self.journal.node.store().read_log(range).await?;
        let missing =
            || Error::new(ErrorKind::NotFound, "the log has no such record; it may be archived");
        self.open(entries.iter().find(|it| it.sequence == sequence).ok_or_else(missing)?)
    }

    /// One chain's matches, the latest first. What cannot be read matches, so that it is reported.
    async fn latest_in(&self, head: &LogEntry, query: &LogQuery) -> Result<Vec<(u64, LogEntry)>> {
        let (mut found, mut end) = (Vec::new(), head.sequence);
        while end > 0 && found.len() < query.limit {
            let after = end.saturating_sub(PAGE as u64);
            let range = LogRange::new(&head.chain, after, PAGE);
            let mut page = self.journal.node.store().read_log(range).await?;
            page.retain(|entry| entry.sequence <= end);
            end = if page.is_empty() { 0 } else { after };
            let matching = page.into_iter().rev().filter_map(|entry| {
                let sealed = Sealed::from_line(&entry.value).ok();
                match sealed.and_then(|it| serde_json::from_str::<Claimed>(it.record()).ok()) {
                    Some(record) => query.matches(&record).then_some((record.timestamp_ms, entry)),
                    None => Some((u64::MAX, entry)),
                }
            });
            let room = query.limit - found.len();
            found.extend(matching.take(room));
        }
        Ok(found)
    }

    fn open(&self, entry: &LogEntry) -> Result<LogRecord> {
        Sealed::from_line(&entry.value)
            .and_then(|sealed| LogRecord::open(&sealed, &self.journal.node.keys.trusted))
            .map_err(|error| {
                let (sequence, writer) = (entry.sequence, self.writer_of(entry));
                Error::new(
                    ErrorKind::Integrity,
                    format!("record {sequence} of chain {writer}: {error}"),
                )
            })
    }
}
