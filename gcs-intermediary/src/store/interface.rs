//! What a host implements in order to bring its own storage.

use async_trait::async_trait;
use gcs_contract::Result;

/// Keeps opaque bytes. Everything that the library stores is a record or a log entry, so an
/// adapter needs no change when the library gains a feature.
///
/// Keys and chain names are ASCII and are ordered by their bytes. Errors have the kind
/// [`Store`](gcs_contract::ErrorKind::Store); a call that meets one does not run.
#[async_trait]
pub trait Store: Send + Sync {
    /// The record at `key`.
    async fn get(&self, key: &str) -> Result<Option<Record>>;

    /// The records that `scan` selects, in order of key.
    async fn scan(&self, scan: Scan) -> Result<Vec<Record>>;

    /// Applies all of `batch` or, if one of its conditions does not hold, none of it.
    async fn commit(&self, batch: Batch) -> Result<Commit>;

    /// How many batches have advanced the revision. It is read on every call, so keep it cheap.
    async fn revision(&self) -> Result<u64>;

    /// The last entry of each chain whose name starts with `prefix`, in order of name.
    async fn log_heads(&self, prefix: &str) -> Result<Vec<LogEntry>>;

    /// The entries that `range` selects, in order of sequence.
    async fn read_log(&self, range: LogRange) -> Result<Vec<LogEntry>>;
}

/// A stored value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// Its key.
    pub key: String,
    /// Changes with each write, and never repeats for a key, even after the key was deleted.
    pub version: u64,
    /// Its bytes.
    pub value: Vec<u8>,
}

impl Record {
    /// The record at `key`.
    pub fn new(key: String, version: u64, value: Vec<u8>) -> Self {
        Self { key, version, value }
    }
}

/// One page of the records whose keys share a prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scan {
    /// What the keys start with.
    pub prefix: String,
    /// Only keys greater than this one. It is empty for the first page.
    pub after: String,
    /// At most this many.
    pub limit: usize,
}

impl Scan {
    /// The first `limit` records under `prefix`.
    pub fn new(prefix: impl Into<String>, limit: usize) -> Self {
        Self { prefix: prefix.into(), after: String::new(), limit }
    }
}

/// One entry of a chain.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogEntry {
    /// The chain's name.
    pub chain: String,
    /// Its number in the chain.
    pub sequence: u64,
    /// One line of JSON.
    pub value: Vec<u8>,
}

impl LogEntry {
    /// Entry number `sequence` of `chain`.
    pub fn new(chain: String, sequence: u64, value: Vec<u8>) -> Self {
        Self { chain, sequence, value }
    }
}

/// One page of a chain.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogRange {
    /// The chain's name.
    pub chain: String,
    /// Only entries with a greater number.
    pub after: u64,
    /// At most this many.
    pub limit: usize,
}

impl LogRange {
    /// Up to `limit` entries of `chain` that follow number `after`.
    pub fn new(chain: impl Into<String>, after: u64, limit: usize) -> Self {
        Self { chain: chain.into(), after, limit }
    }
}

/// Changes that happen together or not at all. No key appears in it twice, and a chain's entries are in order.
///
/// A field that a later release adds is a hint, which a store may ignore.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Batch {
    /// Records to write or delete, each with its condition.
    pub writes: Vec<RecordWrite>,
    /// Entries to append. Each requires that its chain has no entry with that number or a greater.
    pub appends: Vec<LogEntry>,
    /// Entries to delete, since they were archived.
    pub trims: Vec<Trim>,
    /// If set, the revision that the store must be at.
    pub expect_revision: Option<u64>,
    /// Whether the revision goes up by one.
    pub advance_revision: bool,
    /// Whether the batch must survive a loss of power once `commit` has returned.
    pub sync: bool,
}

impl Batch {
    /// An empty batch that is synced.
    pub fn synced() -> Self {
        Self { sync: true, ..Self::default() }
    }

    /// Adds a write of `value` to `key`.
    pub fn put(&mut self, key: String, expect: Expect, value: Vec<u8>) {
        self.writes.push(RecordWrite { key, expect, value: Some(value) });
    }

    /// Adds a deletion of `key`.
    pub fn delete(&mut self, key: String, expect: Expect) {
        self.writes.push(RecordWrite { key, expect, value: None });
    }
}

/// One compare-and-swap.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecordWrite {
    /// The record's key.
    pub key: String,
    /// What must be there now.
    pub expect: Expect,
    /// The new value, or `None` to delete the record.
    pub value: Option<Vec<u8>>,
}

/// The start of a chain. It never includes the last entry.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trim {
    /// The chain's name.
    pub chain: String,
    /// The number of the last entry that goes.
    pub through: u64,
}

/// The condition of a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expect {
    /// None.
    Any,
    /// There is no such record.
    Absent,
    /// The record has this version.
    Version(u64),
}

impl Expect {
    /// The condition that a record still has `version`, or is still absent.
    pub fn unchanged(version: Option<u64>) -> Self {
        version.map_or(Self::Absent, Self::Version)
    }

    /// Whether the condition holds for a record that has `version`, or is absent.
    pub fn holds(self, version: Option<u64>) -> bool {
        self == Self::Any || self == Self::unchanged(version)
    }
}

/// What became of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Commit {
    /// All of it was applied.
    Applied,
    /// A condition did not hold, and nothing changed.
    Conflict,
}
