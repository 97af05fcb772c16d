//! The audit log: signed records in hash chains, one set of chains for each tenant.

mod archive;
mod backlog;
mod journal;
mod query;
mod reader;
mod underway;

pub use archive::Archived;
pub(crate) use journal::Journal;
pub use query::LogQuery;
pub use reader::AuditLog;
pub(crate) use underway::{begin_call, recover_calls};
