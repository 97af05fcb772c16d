//! What the database connectors share: their contracts, plans and results.

mod contracts;
mod named_query;
mod request;
pub(crate) mod table;

pub(crate) use contracts::{discover, plan};
pub use named_query::NamedQuery;
pub(crate) use request::{Request, Statement};
