//! One call, from proposal to attestation.

mod arguments;
mod choice;
mod cleaning;
mod clearance;
mod cut;
mod ending;
mod execution;
mod for_model;
mod journey;
mod judgement;
mod labelling;
mod observer;
mod outcome;
mod relay;
mod request;
mod road;

pub use for_model::ToolResult;
pub use outcome::CallOutcome;
pub use request::{CallRequest, Cancellation};
pub(crate) use road::call;
