//! Storage: versioned records, append-only chains, and one atomic batch over both.

mod interface;
mod memory;
pub(crate) mod records;
#[cfg(feature = "sqlite")]
mod sqlite;

pub use interface::{Batch, Commit, Expect, LogEntry, LogRange, Record, Scan, Store, Write};
pub use memory::MemoryStore;
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;
