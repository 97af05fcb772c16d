//! The folder in which a node keeps its key and its store.

#[cfg(feature = "backup")]
pub(crate) mod archive;
mod folder;
mod keys;
mod locks;
mod private;

pub use folder::Home;
