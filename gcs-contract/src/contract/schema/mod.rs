//! Checking values against a contract's JSON Schemas, in bounded time.

mod meter;
mod metered_value;
mod pattern;
mod validator;

pub use validator::SchemaValidator;
