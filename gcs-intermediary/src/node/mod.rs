//! This process as one node on a store, and how nodes take turns.

mod lease;
mod lock;
mod state;

pub(crate) use lease::Lease;
pub(crate) use lock::StoreLock;
pub(crate) use state::Node;
