//! Running a model's JavaScript, whose only reach is calls through the intermediary.
//!
//! The engine runs in a fork, and exchanges lines of JSON with the process that made it.

mod declarations;
mod engine;
mod messages;
mod running;
mod runs;

pub(crate) use declarations::declaration_of;
pub(crate) use runs::Scripts;
