//! Typed reading on top of a store.

use gcs_contract::{Error, ErrorKind, Result, json};
use serde::de::DeserializeOwned;

use super::interface::{Record, Scan, Store};

const PAGE: usize = 1000;

/// How often a compare-and-swap is tried. Each round has a winner, so this bounds the rivals.
pub(crate) const MAX_ROUNDS: usize = 256;

/// A value with the version that a write must expect.
#[derive(Clone, Debug)]
pub(crate) struct Versioned<T> {
    pub(crate) version: u64,
    pub(crate) value: T,
}

pub(crate) fn decode<T: DeserializeOwned>(record: &Record) -> Result<Versioned<T>> {
    match json::parse_record(&record.value) {
        Ok(value) => Ok(Versioned { version: record.version, value }),
        Err(error) => Err(Error::new(
            ErrorKind::Integrity,
            format!("the stored record {} cannot be read: {error}", record.key),
        )),
    }
}

pub(crate) async fn get<T: DeserializeOwned>(
    store: &dyn Store,
    key: &str,
) -> Result<Option<Versioned<T>>> {
    store.get(key).await?.as_ref().map(decode).transpose()
}

pub(crate) async fn scan_all(store: &dyn Store, prefix: String) -> Result<Vec<Record>> {
    let mut scan = Scan::new(prefix, PAGE);
    let mut records = Vec::new();
    loop {
        let page = store.scan(scan.clone()).await?;
        let more = page.last().filter(|_| page.len() >= PAGE).map(|last| last.key.clone());
        records.extend(page);
        match more {
            Some(after) => scan.after = after,
            None => return Ok(records),
        }
    }
}

pub(crate) fn contended() -> Error {
    Error::new(ErrorKind::Conflict, "others kept changing the same records; try again")
}
