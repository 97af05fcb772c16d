//! A home opened whole: its store, `gcs.toml`, policy files and connectors.

mod builder;
mod connectors;
mod credentials;
mod follow;
mod handle;
#[cfg(feature = "import")]
mod import;
mod state;
mod storage;
mod warning;
#[cfg(any(feature = "mcp", feature = "process"))]
mod widening;

pub use builder::HostBuilder;
pub use connectors::{Added, HostConnectors};
pub use credentials::{CredentialGiven, HostCredentials};
pub use handle::Host;
#[cfg(feature = "import")]
pub use import::{ImportOptions, Imported};
pub use storage::StoreRestored;
pub use warning::Warning;
#[cfg(any(feature = "mcp", feature = "process"))]
pub use widening::Widening;
