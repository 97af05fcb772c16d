//! What every part of the intermediary works with.

use std::fs::File;
use std::sync::Arc;

use crate::base::{Clock, Limits, NodeKeys};
use crate::store::{AuthenticatedStore, Store};

/// The store, keys, clock and limits of this process. All tenants share them.
pub(crate) struct Node {
    /// The host's store, with the checks that it has beyond the [`Store`] trait.
    pub(crate) authenticated: AuthenticatedStore,
    pub(crate) keys: NodeKeys,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) limits: Limits,
    /// Whether people answer only for themselves, and only as somebody verified.
    pub(crate) serves_team: bool,
    /// Whether [alerts](crate::Alert) are stored for the host to deliver.
    pub(crate) keeps_alerts: bool,
    /// The host's lock on its folder, which is held for as long as the store is open.
    pub(crate) _lock: Option<Arc<File>>,
}

impl Node {
    pub(crate) fn store(&self) -> &dyn Store {
        &self.authenticated
    }

    /// The host's time, in milliseconds since the Unix epoch.
    pub(crate) fn now_ms(&self) -> u64 {
        self.clock.now_ms()
    }
}
