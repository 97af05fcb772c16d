//! This process as one node on a store, and how nodes take turns.

mod alerts;
mod host_records;
mod lease;
mod lock;
mod state;

pub use alerts::{Alert, StoredAlert};
pub use host_records::{HostRecord, HostRecords};
pub(crate) use lease::Lease;
pub(crate) use lock::StoreLock;
pub(crate) use state::Node;
