//! Places in the log's hash chains, and the checkpoint that vouches for their heads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::format_version::FormatVersion;
use crate::base::id::TenantId;
use crate::base::sealed::Sealed;

/// A record's place in its chain. It is signed with the record, so it cannot be rewritten.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LogPosition {
    /// The tenant whose log it is.
    pub tenant: TenantId,
    /// The writer whose chain it is.
    pub writer: String,
    /// The record's number in the chain, from 1.
    pub sequence: u64,
    /// The BLAKE3 hash of the signed bytes of the record before this one.
    pub previous: Option<Digest>,
}

impl LogPosition {
    /// The start of a chain.
    pub fn first(tenant: TenantId, writer: String) -> Self {
        Self { tenant, writer, sequence: 1, previous: None }
    }

    /// Moves past `record`, which stands at this position.
    #[doc(hidden)]
    pub fn advance(&mut self, record: &Sealed) {
        self.sequence = self.sequence.saturating_add(1);
        self.previous = Some(Digest::blake3(record.record().as_bytes()));
    }
}

/// The last record of one chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ChainHead {
    /// The writer whose chain it is.
    pub writer: String,
    /// The record's number.
    pub sequence: u64,
    /// The BLAKE3 hash of the record's signed bytes.
    pub hash: Digest,
}

impl ChainHead {
    /// The head of a chain whose last record has `hash`.
    pub fn new(writer: String, sequence: u64, hash: Digest) -> Self {
        Self { writer, sequence, hash }
    }
}

/// A signed statement of how far each chain of a tenant's log had got.
///
/// A chain cannot show that its last records were cut off. A checkpoint that is kept elsewhere can.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Checkpoint {
    /// The record's format.
    pub format_version: FormatVersion,
    /// `checkpoint`; or `archive` where it stands for the records that were moved out of a log.
    pub record_type: String,
    /// The tenant whose log it is.
    pub tenant: TenantId,
    /// The node that signed.
    pub intermediary_node_id: String,
    /// When the checkpoint was signed, in milliseconds since the Unix epoch.
    pub timestamp_ms: u64,
    /// The head of every chain.
    pub heads: Vec<ChainHead>,
}

impl Checkpoint {
    /// A checkpoint of `heads`, for the node `intermediary_node_id` to sign.
    #[doc(hidden)]
    pub fn new(
        tenant: TenantId,
        intermediary_node_id: String,
        timestamp_ms: u64,
        heads: Vec<ChainHead>,
    ) -> Self {
        Self {
            format_version: FormatVersion::V1,
            record_type: "checkpoint".into(),
            tenant,
            intermediary_node_id,
            timestamp_ms,
            heads,
        }
    }
}
