//! The connectors that are live in this process: their connections, their health, and their calls.
//!
//! Nothing here knows what was approved. The catalog does, and is built on this.

mod breaker;
mod breakers;
mod health;
mod live_connector;
mod live_set;
mod reputation;
mod slot;

pub(crate) use breaker::Observation;
pub(crate) use live_connector::LiveConnector;
pub(crate) use live_set::LiveConnectors;
pub use reputation::Reputation;
pub(crate) use slot::ConnectionSlot;
