//! The folder in which a node keeps its key and its store.

#[cfg(feature = "backup")]
pub(crate) mod archive;
mod folder;
mod keys;
mod locks;
mod private;
#[cfg(feature = "host")]
mod secrets;

pub use folder::Home;
#[cfg(feature = "host")]
pub(crate) use folder::POLICY_FOLDER;
#[cfg(feature = "host")]
pub(crate) use secrets::{HomeSecrets, SECRETS_FOLDER};
