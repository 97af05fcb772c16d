//! The limits on whatever comes from outside.

use gcs_contract::{Error, Result, json};
use serde::{Deserialize, Serialize};

const MIB: usize = 1024 * 1024;

/// Bounds on size and time. A refusal names the setting that was passed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// The size of an API description: 64 MiB.
    pub max_description_bytes: usize,
    /// The operations of one connector: 20,000.
    pub max_operations: usize,
    /// The nesting of documents, arguments and results: 128. It can be raised to 256.
    pub max_nesting: usize,
    /// The size of one call's arguments as JSON: 4 MiB.
    pub max_argument_bytes: usize,
    /// The size of a response after decompression: 16 MiB.
    pub max_response_bytes: usize,
    /// The time for one call, retries included and the wait for a person not: 30 seconds.
    pub call_timeout_ms: u64,
    /// The time for discovering one connector's operations: 2 minutes.
    pub discovery_timeout_ms: u64,
    /// How long a call waits for an answer, and how long the answer then stands: 1 hour each.
    pub approval_ttl_ms: u64,
    /// The users who can have their own connection to one connector at once: 32.
    pub max_connections: usize,
    /// How long such a connection stays open unused: 10 minutes.
    pub connection_idle_ms: u64,
    /// After how long without a call a session's labels are cleared: never, since a conversation
    /// can be taken up again after any time.
    pub session_idle_ms: u64,
    /// The calls that one connector can be running at once: 256. A further one fails as overloaded.
    pub max_concurrent_calls: usize,
    /// After how long without a sign of life from its process a mutation's outcome is unknown, and
    /// another process may change a credential that it was changing: 15 seconds.
    pub writer_lease_ms: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_description_bytes: 64 * MIB,
            max_operations: 20_000,
            max_nesting: 128,
            max_argument_bytes: 4 * MIB,
            max_response_bytes: 16 * MIB,
            call_timeout_ms: 30_000,
            discovery_timeout_ms: 120_000,
            approval_ttl_ms: 3_600_000,
            max_connections: 32,
            connection_idle_ms: 600_000,
            session_idle_ms: i64::MAX as u64,
            max_concurrent_calls: 256,
            writer_lease_ms: 15_000,
        }
    }
}

impl Limits {
    pub(crate) fn check(&self) -> Result<()> {
        if self.max_nesting > json::NESTING_CEILING {
            let ceiling = json::NESTING_CEILING;
            return Err(Error::invalid(format!("limits.max_nesting can be at most {ceiling}")));
        }
        Ok(())
    }

    pub(crate) fn response_too_large(&self) -> Error {
        Error::limit("the response is too large", "max_response_bytes", self.max_response_bytes)
    }
}
