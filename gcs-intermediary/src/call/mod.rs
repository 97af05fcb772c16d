//! One call, from proposal to attestation.
//!
//! Read `road` first: it is the order of the gates, each of which has a file in `gates`. `rounds`
//! goes around the road. It picks a route, connects, and starts again when a route fails or the
//! store has changed.

mod attempt;
mod choice;
mod cleaning;
mod cut;
mod evidence;
mod fault;
mod flows;
mod gates;
mod labels;
mod observer;
mod outcome;
mod reconnect;
mod relay;
mod repair;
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
