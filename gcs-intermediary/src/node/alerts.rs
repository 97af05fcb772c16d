//! What a person should be told, kept in the store until the host has told them.

use std::collections::BTreeMap;
use std::sync::Arc;

use gcs_contract::{ApprovalId, Approvers, CapabilityId, ConnectorId, Result, RouteId, TenantId};
use serde::{Deserialize, Serialize};

use super::host_records::HostRecords;
use super::state::Node;
use crate::base::random_hex;
use crate::store::Batch;

/// An alert that could not be delivered for so long is given up.
const LIFETIME_MS: u64 = 3 * 24 * 3_600_000;

/// Something that needs a person. It holds no argument and no result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data")]
#[non_exhaustive]
pub enum Alert {
    /// A call began to wait.
    #[serde(rename = "call.waiting")]
    #[non_exhaustive]
    CallWaiting {
        /// The waiting call.
        approval_id: ApprovalId,
        /// Whose it is.
        user: String,
        /// What it would call.
        route: RouteId,
        /// Who must allow it. With none, any one person may.
        approvers: Vec<Approvers>,
    },
    /// A provider offers something else than before.
    #[serde(rename = "contract.drifted")]
    #[non_exhaustive]
    ContractDrifted {
        /// Its connector.
        connector_id: ConnectorId,
        /// How many contracts are new.
        proposed: usize,
        /// How many have changed.
        changed: usize,
        /// How many of those no longer run.
        suspended: usize,
        /// How many are no longer offered.
        vanished: usize,
    },
    /// A change was sent, and nobody knows whether it took effect.
    #[serde(rename = "call.outcome_unknown")]
    #[non_exhaustive]
    OutcomeUnknown {
        /// The call, as the log names it.
        request_id: String,
        /// Whose it was.
        user: String,
        /// What it called.
        capability_id: Option<CapabilityId>,
    },
}

/// An alert among [`Admin::alerts`](crate::Admin::alerts), with how far its delivery has got.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoredAlert {
    /// Its id, by which a receiver knows a repeat.
    pub id: String,
    /// When it happened, in milliseconds since the Unix epoch.
    pub at_ms: u64,
    /// What happened.
    pub alert: Alert,
    /// When the host is to try next.
    pub due_at_ms: u64,
    /// How often it has tried.
    pub tries: u32,
    /// Why the last try failed, by the name of each place that it has yet to reach.
    pub failures: BTreeMap<String, String>,
}

impl Alert {
    /// Adds this to `batch`, if the host delivers alerts. So it is stored exactly if its cause is.
    pub(crate) fn raise(
        self,
        node: &Arc<Node>,
        tenant: &TenantId,
        batch: &mut Batch,
    ) -> Result<()> {
        if !node.keeps_alerts {
            return Ok(());
        }

        let at_ms = node.now_ms();
        let id = random_hex::<12>()?;
        let stored = StoredAlert {
            id,
            at_ms,
            alert: self,
            due_at_ms: at_ms,
            tries: 0,
            failures: BTreeMap::new(),
        };
        Self::records(node, tenant).put_in(
            batch,
            &stored.id,
            &stored,
            at_ms.saturating_add(LIFETIME_MS),
        )
    }

    /// A host's kind is a `Name`, which has no colon, so none can be taken for these.
    pub(crate) fn records(node: &Arc<Node>, tenant: &TenantId) -> HostRecords {
        HostRecords::new(node, tenant, ":alert")
    }
}
