//! Declarative configuration: the content of `gcs.toml`, which any host can load.

mod alerts;
mod applied;
mod builtin;
mod connector;
mod document;
mod file;
mod kinds;
mod model;
mod network;
mod store;
mod team;
mod telemetry;

pub use alerts::{AlertAddress, AlertChannel, AlertSettings};
pub use applied::AppliedConfig;
pub use connector::ConnectorConfig;
pub use file::ConfigFile;
pub use kinds::ConnectorKinds;
pub use model::Config;
pub use network::NetworkConfig;
pub use store::StoreConfig;
pub use team::TeamSettings;
pub use telemetry::{Signal, TelemetrySettings};
