//! What a discovery has to say.

use gcs_contract::{CapabilityId, ConnectorId, SandboxRefusal};
use serde::{Deserialize, Serialize};

/// What one discovery changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DiscoveryReport {
    /// The connector.
    pub connector_id: ConnectorId,
    /// The capabilities that are new.
    pub proposed: Vec<CapabilityId>,
    /// Those whose contract changed. Each waits in review.
    pub changed: Vec<CapabilityId>,
    /// Those of them that ran until now, and no longer do.
    pub suspended: Vec<CapabilityId>,
    /// Those that the provider no longer offers.
    pub vanished: Vec<CapabilityId>,
    /// How many are as they were.
    pub unchanged: usize,
    /// The operations that were left out.
    pub skipped: Vec<Skipped>,
    /// The hosts that its program asked for meanwhile, and did without.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<SandboxRefusal>,
}

impl DiscoveryReport {
    /// A report of no change so far.
    pub(crate) fn empty(connector_id: ConnectorId, skipped: Vec<Skipped>) -> Self {
        Self {
            connector_id,
            proposed: Vec::new(),
            changed: Vec::new(),
            suspended: Vec::new(),
            vanished: Vec::new(),
            unchanged: 0,
            skipped,
            refusals: Vec::new(),
        }
    }
}

/// One item that was left out, while the rest went on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Its name at its source.
    pub source: String,
    /// Why it was left out.
    pub reason: String,
}

impl Skipped {
    /// `source` was left out because of `reason`.
    pub fn new(source: impl Into<String>, reason: impl ToString) -> Self {
        Self { source: source.into(), reason: reason.to_string() }
    }
}
