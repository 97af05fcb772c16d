//! One call, from proposal to attestation.

mod arguments;
mod choice;
mod cleaning;
mod clearance;
mod ending;
mod execution;
mod journey;
mod judgement;
mod observer;
mod outcome;
mod request;
mod road;

pub use outcome::CallOutcome;
pub use request::{CallRequest, Cancellation};
pub(crate) use road::call;
