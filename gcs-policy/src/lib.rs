//! Policy for the GCS Capability System: whether a planned call runs, waits for a person, or is
//! refused, and what may be done with its result.
//!
//! Policy only decides. The intermediary enforces, and asks policy only about calls whose contract
//! a person has approved.

pub mod danger;
mod defaults;
mod engine;

pub use defaults::DefaultPolicy;
pub use engine::{Decision, PolicyEngine, PolicyRequest};
