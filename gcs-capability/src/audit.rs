//! The signed log: its records, and checking them with nothing but public keys.

pub use gcs_contract::{
    AttestationClaims, CallSubject, ChainHead, Checkpoint, ConnectorChange, EventRecord, LogEvent,
    LogFault, LogFaultKind, LogPosition, LogRecord, LogSummary, LogVerifier, Salt, Sealed,
    SigningDomain,
};
pub use gcs_intermediary::{Archived, AuditLog, Found, LogCursor, LogFollower, LogQuery};
