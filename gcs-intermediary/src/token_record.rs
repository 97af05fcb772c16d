//! A bearer token as the store has it.

use gcs_contract::{Caller, Digest, FormatVersion};
use serde::{Deserialize, Serialize};

/// What is kept of a token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TokenRecord {
    /// The record's format.
    pub format_version: FormatVersion,
    /// A short name for it, which is no secret.
    pub token_id: String,
    /// Who it stands for.
    pub caller: Caller,
    /// When it was made, in milliseconds since the Unix epoch.
    pub created_at_ms: u64,
    /// When it lapses, if ever.
    pub expires_at_ms: Option<u64>,
    pub(crate) hash: Digest,
}
