//! What is at stake in a call: what it does, and which arguments say to whom, to what and how much.
//!
//! It is worked out from the contract's names, description, class and schema, so that it also holds
//! for contracts that were approved earlier. Where the evidence is unclear, an argument counts as a
//! target, which makes a person's answer cover less.

mod action;
mod allowance;
mod arguments;
mod role;
mod vocabulary;
mod words;

pub use action::Action;
pub use allowance::Width;
pub(crate) use arguments::local_paths;
pub use arguments::{Stake, Stakes};
