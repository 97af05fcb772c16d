//! Mandates: authority for a purpose, with limits.
//!
//! These are only the records, and their wording for a person. `gcs-policy` matches calls against
//! them.

pub(crate) mod allowance;
pub(crate) mod bound;
pub(crate) mod flow_allowance;
pub(crate) mod host_pattern;
pub(crate) mod plan_terms;
pub(crate) mod record;
pub(crate) mod terms;
