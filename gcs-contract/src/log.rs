//! The records of the audit log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::attestation::{CallSubject, ToolAttestation};
use crate::chain::LogPosition;
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::id::{ApprovalId, CapabilityId, ConnectorId};
use crate::json;
use crate::review::{ReviewState, ReviewedItem};
use crate::signing::{Domain, PublicKey, Sealed};
use crate::wire::FormatVersion;

/// A log record other than an attestation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct EventRecord {
    /// The record's format.
    pub format_version: FormatVersion,
    /// Its place in the log.
    pub log: LogPosition,
    /// The node that signed.
    pub intermediary_node_id: String,
    /// When, in milliseconds since the Unix epoch.
    pub timestamp_ms: u64,
    /// What happened.
    #[serde(flatten)]
    pub event: LogEvent,
}

impl EventRecord {
    /// A record of `event` at `log`, for the node `intermediary_node_id` to sign.
    pub fn new(
        log: LogPosition,
        intermediary_node_id: String,
        timestamp_ms: u64,
        event: LogEvent,
    ) -> Self {
        Self { format_version: FormatVersion::V1, log, intermediary_node_id, timestamp_ms, event }
    }
}

/// Something that happened, other than the end of a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "record_type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum LogEvent {
    /// A mutation, or a call that a person allowed, is about to be sent.
    Intent(Box<CallSubject>),
    /// A person answered a waiting call.
    Answer {
        /// The waiting call.
        approval_id: ApprovalId,
        /// What it would call.
        capability_id: CapabilityId,
        /// Whether it may run.
        allowed: bool,
        /// Who answered.
        decided_by: String,
        /// The standing grants that the answer made.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        grant_ids: Vec<String>,
    },
    /// A person gave or revoked a standing grant.
    Grant {
        /// The grant.
        grant_id: String,
        /// The hash of its record, which may hold arguments.
        grant_hash: Digest,
        /// Whether it was revoked.
        revoked: bool,
        /// Who decided.
        decided_by: String,
    },
    /// A session's labels were cleared.
    SessionReset {
        /// Whose session it is.
        user: String,
        /// The session.
        session: Option<String>,
        /// Who cleared them, or nobody if the session was idle for long enough.
        decided_by: Option<String>,
    },
    /// A person decided on contracts.
    Review {
        /// The decision.
        state: ReviewState,
        /// The contracts.
        items: Vec<ReviewedItem>,
        /// Who decided.
        decided_by: String,
    },
    /// A person gave or revoked a credential.
    Credential {
        /// The connector.
        connector_id: ConnectorId,
        /// The credential's name there.
        name: crate::id::Name,
        /// Whose it is, or nobody if it is everybody's.
        user: Option<String>,
        /// Whether it was revoked.
        revoked: bool,
        /// Who decided.
        decided_by: String,
    },
    /// A person removed a connector.
    Removal {
        /// The connector.
        connector_id: ConnectorId,
        /// Who removed it.
        decided_by: String,
    },
}

impl LogEvent {
    /// The domain in which a record of this event is signed.
    pub fn domain(&self) -> Domain {
        match self {
            Self::Intent(_) => Domain::Intent,
            Self::Answer { .. } | Self::Grant { .. } | Self::SessionReset { .. } => Domain::Answer,
            Self::Review { .. } | Self::Removal { .. } | Self::Credential { .. } => Domain::Catalog,
        }
    }
}

/// A record of the log whose signature was verified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum LogRecord {
    /// The end of a call.
    Attestation(Box<ToolAttestation>),
    /// Anything else.
    Event(Box<EventRecord>),
}

impl LogRecord {
    /// Reads a record. Fails if it is malformed, or if none of `keys` signed it.
    pub fn open(sealed: &Sealed, keys: &[PublicKey]) -> Result<Self> {
        let domain = Header::of(sealed)?.domain()?;
        if domain != Domain::Attestation {
            return Ok(Self::Event(sealed.open(domain, keys)?));
        }
        sealed.open::<serde::de::IgnoredAny>(domain, keys)?;
        Ok(Self::Attestation(Box::new(ToolAttestation::from_sealed(sealed.clone())?)))
    }

    /// Its place in the log.
    pub fn position(&self) -> &LogPosition {
        match self {
            Self::Attestation(record) => &record.log,
            Self::Event(record) => &record.log,
        }
    }

    /// When it was written, in milliseconds since the Unix epoch.
    pub fn timestamp_ms(&self) -> u64 {
        match self {
            Self::Attestation(record) => record.timestamp_ms,
            Self::Event(record) => record.timestamp_ms,
        }
    }
}

/// The fields that say how to verify a record.
#[derive(Deserialize)]
pub(crate) struct Header {
    record_type: String,
    pub(crate) log: Option<LogPosition>,
}

impl Header {
    pub(crate) fn of(sealed: &Sealed) -> Result<Self> {
        json::parse_record(sealed.record().as_bytes())
    }

    pub(crate) fn domain(&self) -> Result<Domain> {
        match self.record_type.as_str() {
            "attestation" => Ok(Domain::Attestation),
            "intent" => Ok(Domain::Intent),
            "answer" | "grant" | "session_reset" => Ok(Domain::Answer),
            "review" | "removal" | "credential" => Ok(Domain::Catalog),
            "archive" => Ok(Domain::Archive),
            "checkpoint" => Ok(Domain::Checkpoint),
            _ => Err(Error::invalid("the record's type is not known to this release")),
        }
    }
}
