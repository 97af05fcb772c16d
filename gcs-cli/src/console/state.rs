//! What every page works with.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::State;
use gcs_capability::Host;
use parking_lot::Mutex;

use super::access::Access;

pub(super) struct ConsoleState {
    pub(super) host: Host,
    pub(super) access: Access,
    /// What the last decisions did, by the number in the address that they led to. No message
    /// travels in an address, where whoever makes a link could choose it.
    pub(super) notices: Mutex<BTreeMap<u64, String>>,
}

/// How a handler receives it.
pub(super) type Shared = State<Arc<ConsoleState>>;
