//! One call, from proposal to attestation.
//!
//! Read `road` first: it is the order of the gates, each of which has a module in `gates`. `rounds`
//! goes around the road. It picks a route, connects, and starts again when a route fails or the
//! store has changed.

mod asking;
mod choice;
mod cut;
mod evidence;
mod gates;
mod mandate_request;
mod observer;
mod outcome;
pub(crate) mod recheck;
mod reconnect;
mod request;
mod resume;
mod road;
mod rounds;
mod run;
mod selection;
mod state;
mod stop;
mod tool_result;

pub use outcome::CallOutcome;
pub use request::{CallRequest, Cancellation};
pub(crate) use run::call;
pub use tool_result::ToolResult;
