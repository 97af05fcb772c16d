//! Records as text for a person, for the terminal and the console alike.

pub(crate) mod contract;
pub(crate) mod credential;
pub(crate) mod group;
pub(crate) mod log;
pub(crate) mod log_csv;
pub(crate) mod mandate;
pub(crate) mod period;
pub(crate) mod sandbox;
pub(crate) mod session;
mod text;

pub(crate) use text::{count, headline, joined, time};
