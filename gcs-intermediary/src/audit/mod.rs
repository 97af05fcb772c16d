//! The audit log: signed records in hash chains, one set of chains for each tenant.

mod archive;
mod backlog;
mod finding;
mod following;
mod journal;
mod query;
mod reader;
mod underway;

pub use archive::Archived;
pub use finding::Found;
pub use following::{LogCursor, LogFollower};
pub(crate) use journal::Journal;
pub use query::LogQuery;
pub use reader::AuditLog;
pub(crate) use underway::{begin_call, recover_calls};
