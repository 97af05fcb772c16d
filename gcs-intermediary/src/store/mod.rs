//! Storage: versioned records, append-only chains, and one atomic batch over both.

mod authenticated;
mod copy;
mod interface;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
pub(crate) mod records;
#[cfg(feature = "sqlite")]
mod sqlite;

pub use authenticated::Restored;
pub(crate) use authenticated::{AuthenticatedStore, Keys};
pub use copy::{Copied, copy_store};
pub use interface::{
    Batch, Commit, Expect, LogEntry, LogRange, Record, RecordWrite, Scan, Store, Trim,
};
pub use memory::MemoryStore;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;

#[cfg(any(feature = "postgres", feature = "sqlite"))]
fn readable_format(format: i32, newest: usize) -> gcs_contract::Result<usize> {
    usize::try_from(format).ok().filter(|it| *it <= newest).ok_or_else(|| {
        let message =
            format!("the store has format {format}, and this release reads up to format {newest}");
        gcs_contract::Error::new(gcs_contract::ErrorKind::Store, message)
    })
}
