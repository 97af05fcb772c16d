//! Declarative configuration: the content of `gcs.toml`, which any host can load.

mod applied;
mod file;
mod kinds;
mod model;

pub use applied::AppliedConfig;
pub use file::ConfigFile;
pub use kinds::ConnectorKinds;
pub use model::{Config, ConnectorConfig, NetworkConfig, StoreConfig};
