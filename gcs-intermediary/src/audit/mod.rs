//! The audit log: signed records in hash chains, one set of chains for each tenant.

mod journal;
mod reader;

pub(crate) use journal::Journal;
pub use reader::AuditLog;
