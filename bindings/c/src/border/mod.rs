//! The functions that the library exports.

pub(crate) mod dart;
pub(crate) mod functions;
