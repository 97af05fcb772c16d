//! Typed reading on top of a store.

use gcs_contract::{Error, ErrorKind, Result, json};
use serde::de::DeserializeOwned;

use super::interface::{Batch, Expect, Record, Scan, Store};

const FIRST_PAGE: usize = 1000;
const MAX_PAGE: usize = 64_000;

/// A value with the version that a write must expect.
#[derive(Clone, Debug)]
pub(crate) struct Versioned<T> {
    pub(crate) version: u64,
    pub(crate) value: T,
}

pub(crate) fn decode<T: DeserializeOwned>(record: &Record) -> Result<Versioned<T>> {
    if record.value.is_empty() {
        let message = format!("the stored record {} was edited or removed", record.key);
        return Err(Error::new(ErrorKind::Integrity, message));
    }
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

/// The value at `key` as it will be after `batch`, and the condition under which that may replace it.
pub(crate) async fn get_after<T: DeserializeOwned>(
    store: &dyn Store,
    batch: &Batch,
    key: &str,
) -> Result<(Option<T>, Expect)> {
    if let Some(write) = batch.writes.iter().find(|write| write.key == key) {
        return Ok((write.value.as_deref().map(json::parse_record).transpose()?, write.expect));
    }

    let stored = get(store, key).await?;
    let unchanged = Expect::unchanged(stored.as_ref().map(|stored| stored.version));
    Ok((stored.map(|stored| stored.value), unchanged))
}

/// Puts `value` into `batch`, in place of any that it has for `key`.
pub(crate) fn replace_in(batch: &mut Batch, key: String, expect: Expect, value: Vec<u8>) {
    batch.writes.retain(|write| write.key != key);
    batch.put(key, expect, value);
}

pub(crate) async fn scan_all(store: &dyn Store, prefix: String) -> Result<Vec<Record>> {
    let mut scan = Scan::new(prefix, FIRST_PAGE);
    let mut records = Vec::new();
    loop {
        let page = store.scan(scan.clone()).await?;
        let more = page.last().filter(|_| page.len() >= scan.limit).map(|last| last.key.clone());
        records.extend(page);

        let Some(after) = more else { return Ok(records) };
        scan.after = after;
        // Each page is checked against the whole index, so many small ones would take quadratic time.
        scan.limit = (scan.limit * 4).min(MAX_PAGE);
    }
}

/// Advances the store's revision until it is greater than `revision`.
pub(crate) async fn advance_revision_past(store: &dyn Store, revision: u64) -> Result<()> {
    // A store can only count up by one. Syncing the last step makes all of them durable.
    for left in (store.revision().await?..=revision).map(|now| revision - now) {
        let step = Batch { advance_revision: true, sync: left == 0, ..Batch::default() };
        let _ = store.commit(step).await?;
    }
    Ok(())
}
