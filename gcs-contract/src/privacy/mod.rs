//! What may be done with data: its scope and restrictions, the labels of a session that has read
//! it, where it may flow, and the form in which it goes to a host's memory.
//!
//! The rule that judges flows is in `gcs-policy`. This folder imports only `base`.

pub(crate) mod asset;
pub(crate) mod flow;
pub(crate) mod labels;
pub(crate) mod restrictions;
