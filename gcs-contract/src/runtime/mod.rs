//! The GCS runtime's own records: the plan that its planner signs, and views of ours in its form.
//!
//! No view is stored.

pub(crate) mod asset;
pub(crate) mod attestation;
pub(crate) mod plan;
mod plan_fields;
pub(crate) mod records;
pub(crate) mod signature;
