//! The records of the audit log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::audit::attestation::ToolAttestation;
use crate::audit::chain::LogPosition;
use crate::audit::event::LogEvent;
use crate::base::error::{Error, Result};
use crate::base::format_version::FormatVersion;
use crate::base::json;
use crate::base::sealed::Sealed;
use crate::base::signing::{PublicKey, SigningDomain};

/// A log record other than an attestation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct EventRecord {
    /// The record's format.
    pub format_version: FormatVersion,
    /// The record's place in the log.
    pub log: LogPosition,
    /// The node that signed.
    pub intermediary_node_id: String,
    /// When the record was signed, in milliseconds since the Unix epoch.
    pub timestamp_ms: u64,
    /// What happened.
    #[serde(flatten)]
    pub event: LogEvent,
}

impl EventRecord {
    /// A record of `event` at `log`, for the node `intermediary_node_id` to sign.
    #[doc(hidden)]
    pub fn new(
        log: LogPosition,
        intermediary_node_id: String,
        timestamp_ms: u64,
        event: LogEvent,
    ) -> Self {
        Self { format_version: FormatVersion::V1, log, intermediary_node_id, timestamp_ms, event }
    }
}

/// A record of the log whose signature was verified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum LogRecord {
    /// The end of a call.
    Attestation(Box<ToolAttestation>),
    /// Any other event, such as an intent or a person's decision.
    Event(Box<EventRecord>),
}

impl LogRecord {
    /// Verifies a record of the log, and reads it.
    ///
    /// # Errors
    ///
    /// Fails with `integrity` if none of `keys` signed the record, and with `invalid_input` if it
    /// is malformed or of a type that this release does not know.
    pub fn open(sealed: &Sealed, keys: &[PublicKey]) -> Result<Self> {
        let domain = Header::of(sealed)?.domain()?;
        if domain != SigningDomain::Attestation {
            return Ok(Self::Event(sealed.open(domain, keys)?));
        }

        // An attestation keeps its signed bytes, so this only verifies them.
        sealed.open::<serde::de::IgnoredAny>(domain, keys)?;
        Ok(Self::Attestation(Box::new(ToolAttestation::from_sealed(sealed.clone())?)))
    }

    /// The record's place in the log.
    pub fn position(&self) -> &LogPosition {
        match self {
            Self::Attestation(record) => &record.log,
            Self::Event(record) => &record.log,
        }
    }

    /// When the record was written, in milliseconds since the Unix epoch.
    pub fn timestamp_ms(&self) -> u64 {
        match self {
            Self::Attestation(record) => record.timestamp_ms,
            Self::Event(record) => record.timestamp_ms,
        }
    }
}

/// The fields that say how to verify a record. They are read first, and are not yet to be believed.
#[derive(Deserialize)]
pub(crate) struct Header {
    record_type: String,
    /// A checkpoint has no place in a chain.
    pub(crate) log: Option<LogPosition>,
}

impl Header {
    pub(crate) fn of(sealed: &Sealed) -> Result<Self> {
        json::parse_record(sealed.record().as_bytes())
    }

    /// The domain in which a record of this type must be signed.
    pub(crate) fn domain(&self) -> Result<SigningDomain> {
        let domain = format!("gcs/log/{}/v1", self.record_type).parse();
        domain.map_err(|_| Error::invalid("the record's type is not known to this release"))
    }
}
