//! The folder in which a node keeps its key and its store.

mod folder;
mod keys;
mod locks;
mod private;

pub use folder::Home;
