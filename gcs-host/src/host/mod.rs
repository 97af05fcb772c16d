//! A home opened whole: its store, `gcs.toml`, policy files and connectors.

#[cfg(feature = "backup")]
mod backup;
mod builder;
mod changing;
mod connectors;
mod credentials;
mod doctor;
mod follow;
mod handle;
#[cfg(feature = "import")]
mod import;
#[cfg(feature = "import")]
mod origins;
mod people;
mod reporting;
mod services;
mod state;
mod storage;
#[cfg(feature = "import")]
mod undo_import;
mod warning;
#[cfg(any(feature = "mcp", feature = "process"))]
mod widening;

#[cfg(feature = "backup")]
pub use backup::{BackedUp, HomeRestored};
pub use builder::HostBuilder;
pub use connectors::{Added, HostConnectors};
pub use credentials::{CredentialGiven, HostCredentials};
pub use doctor::{Check, Fault};
pub use handle::Host;
#[cfg(feature = "import")]
pub use import::{ImportOptions, Imported};
pub use storage::StoreRestored;
#[cfg(feature = "import")]
pub use undo_import::ImportUndone;
pub use warning::Warning;
#[cfg(any(feature = "mcp", feature = "process"))]
pub use widening::Widening;
