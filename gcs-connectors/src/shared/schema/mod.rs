//! Schemas in any dialect, OpenAPI's or an older draft, as self-contained JSON Schema 2020-12.
//!
//! A referenced schema is converted once and goes under `$defs`, so schemas that refer to
//! themselves stay finite. Malformed keywords are dropped, since the provider validates too.

mod converter;
mod document;
mod keywords;
mod lenient;
#[cfg(feature = "mcp")]
mod standalone;

pub(crate) use converter::{Converter, Direction, References};
pub(crate) use document::{Document, FILES, UNREAD};
pub(crate) use keywords::allow_null;
#[cfg(feature = "mcp")]
pub(crate) use standalone::{standalone_input, standalone_output};
