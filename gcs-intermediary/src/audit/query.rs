//! Which of a log's records are wanted.

use gcs_contract::{
    ApprovalId, CallStatus, CapabilityId, ConnectorId, MandateId, Pattern, ReviewedItem, Sealed,
};
use serde::Deserialize;

use crate::store::LogEntry;

/// Which records to find. Each field that is set must match.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogQuery {
    /// How many, counted from the latest.
    pub limit: usize,
    /// The user who called or decided, in any case.
    pub user: Option<String>,
    /// The user who is looking, and may see only what they called or decided.
    pub reader: Option<String>,
    /// The capability that was called or reviewed.
    pub capability: Option<Pattern>,
    /// How the call ended. A person's denial counts as denied, even if the call was never repeated.
    pub outcome: Option<CallStatus>,
    /// The mandate, or one derived from it, that a call was under. Its making and its end match too.
    pub mandate: Option<MandateId>,
    /// The session that called, or was reset.
    pub session: Option<String>,
    /// The waiting call: its answers, and each time that it was made.
    pub approval: Option<ApprovalId>,
    /// The call, by its `request_id`.
    pub request: Option<String>,
    /// The earliest time, in milliseconds since the Unix epoch.
    pub since_ms: Option<u64>,
    /// The time before which the records were written.
    pub until_ms: Option<u64>,
    /// The kind of record, such as `intent`.
    pub(crate) record_type: Option<&'static str>,
}

/// What a record says of itself, before anybody has checked its signature.
#[derive(Deserialize)]
pub(super) struct Claimed {
    pub(super) timestamp_ms: u64,
    record_type: Option<String>,
    caller: Option<Claimant>,
    decided_by: Option<String>,
    #[serde(default)]
    approvers: Vec<Claimant>,
    capability_id: Option<CapabilityId>,
    connector_id: Option<ConnectorId>,
    outcome: Option<CallStatus>,
    approval_id: Option<ApprovalId>,
    request_id: Option<String>,
    /// In an answer, whose call it is and what the person said.
    user: Option<String>,
    session: Option<String>,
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
    session: Option<String>,
}

impl Claimed {
    /// `None` if `entry` cannot be read.
    pub(super) fn by(entry: &LogEntry) -> Option<Self> {
        serde_json::from_str(Sealed::from_line(&entry.value).ok()?.record()).ok()
    }

    fn users(&self) -> impl Iterator<Item = &String> {
        let people = self.caller.iter().chain(&self.approvers).map(|person| &person.user);
        people.chain(&self.decided_by).chain(&self.user)
    }

    fn session(&self) -> Option<&String> {
        self.caller.as_ref().and_then(|caller| caller.session.as_ref()).or(self.session.as_ref())
    }

    fn outcome(&self) -> Option<CallStatus> {
        self.outcome.or((self.allowed == Some(false)).then_some(CallStatus::Denied))
    }

    fn names_capability(&self, pattern: &Pattern) -> bool {
        let is_called = self.capability_id.as_ref().is_some_and(|id| match &self.connector_id {
            Some(connector) => pattern.matches(id, connector),
            None => pattern.matches_everywhere(id),
        });
        is_called
            || self
                .items
                .iter()
                .any(|item| pattern.matches(&item.capability_id, &item.connector_id))
    }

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
        Self {
            limit,
            user: None,
            reader: None,
            capability: None,
            outcome: None,
            mandate: None,
            session: None,
            approval: None,
            request: None,
            since_ms: None,
            until_ms: None,
            record_type: None,
        }
    }

    /// A record that cannot be read matches, so that it is reported.
    pub(super) fn matches(&self, record: Option<&Claimed>) -> bool {
        let Some(record) = record else { return true };
        let is_user = |wanted: &String| {
            record.users().any(|user| user.to_lowercase() == wanted.to_lowercase())
        };

        self.since_ms.is_none_or(|since| record.timestamp_ms >= since)
            && self.until_ms.is_none_or(|until| record.timestamp_ms < until)
            && self.reader.as_ref().is_none_or(|reader| record.users().any(|user| user == reader))
            && self.user.as_ref().is_none_or(is_user)
            && self.capability.as_ref().is_none_or(|pattern| record.names_capability(pattern))
            && self.outcome.is_none_or(|wanted| record.outcome() == Some(wanted))
            && self.mandate.as_ref().is_none_or(|id| record.names_mandate(id))
            && self.session.as_ref().is_none_or(|wanted| record.session() == Some(wanted))
            && (self.approval.is_none() || record.approval_id == self.approval)
            && (self.request.is_none() || record.request_id == self.request)
            && self.record_type.is_none_or(|wanted| record.record_type.as_deref() == Some(wanted))
    }
}
