//! Reading JSON from outside, with a bound on its nesting so that it cannot exhaust the stack.

pub use gcs_contract::json::{NESTING_CEILING, has_long_integer, parse};
