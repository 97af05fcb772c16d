//! The capability contract, and all that happens to one before it is called: declaring, correcting,
//! validating, reviewing, locking, and comparing with a later version.
//!
//! This folder imports `base`, `privacy` and `connector`.

pub(crate) mod access;
pub(crate) mod apply_correction;
pub(crate) mod capability;
pub(crate) mod capability_contract;
pub(crate) mod drift;
pub(crate) mod execution;
pub(crate) mod lockfile;
pub(crate) mod output_schema;
pub(crate) mod review;
pub(crate) mod schema;
pub(crate) mod sections;
pub(crate) mod validation;
pub(crate) mod validation_report;
mod within_authority;
