//! What belongs to the host: the header's types, its callbacks, and its process.

pub(crate) mod callbacks;
#[cfg(all(feature = "programs", unix))]
pub(crate) mod signals;
pub(crate) mod types;
