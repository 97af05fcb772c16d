//! Storage: versioned records, append-only chains, and one atomic batch over both.

mod authenticated;
mod copy;
mod interface;
pub(crate) mod keys;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
pub(crate) mod records;
#[cfg(feature = "sqlite")]
mod sqlite;
mod update;

pub(crate) use authenticated::AuthenticatedStore;
pub use authenticated::Restored;
pub use copy::{Copied, copy_store};
pub use interface::{
    Batch, Commit, Expect, LogEntry, LogRange, Record, RecordWrite, Scan, Store, Trim,
};
pub use memory::MemoryStore;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;
pub(crate) use update::{MAX_ROUNDS, Round, contended, require_applied, update};

#[cfg(any(feature = "postgres", feature = "sqlite"))]
fn readable_format(format: i32, newest: usize) -> gcs_contract::Result<usize> {
    usize::try_from(format).ok().filter(|it| *it <= newest).ok_or_else(|| {
        let message =
            format!("the store has format {format}, and this release reads up to format {newest}");
        gcs_contract::Error::new(gcs_contract::ErrorKind::Store, message)
    })
}
