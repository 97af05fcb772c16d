//! A store that the host brings. Values cross the border in Base64.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gcs_capability::store::{Expect, RecordWrite};
use gcs_capability::{
    Batch, Commit, Error, ErrorKind, LogEntry, LogRange, Record, Result, Scan, Store, async_trait,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::questions::Channel;

pub(crate) struct HostStore {
    /// `main`, or `mark` for the small one that is never put back with it.
    pub(crate) name: &'static str,
    pub(crate) channel: Channel,
}

#[derive(Deserialize)]
struct GivenRecord {
    key: String,
    version: u64,
    value: String,
}

#[derive(Deserialize)]
struct GivenEntry {
    chain: String,
    sequence: u64,
    value: String,
}

impl HostStore {
    async fn ask<T: DeserializeOwned>(&self, operation: &str, mut question: Value) -> Result<T> {
        question["name"] = self.name.into();
        question["operation"] = operation.into();
        self.channel.ask_for(&question, ErrorKind::Store).await
    }

    async fn entries(&self, operation: &str, question: Value) -> Result<Vec<LogEntry>> {
        let given: Vec<GivenEntry> = self.ask(operation, question).await?;
        given
            .into_iter()
            .map(|entry| Ok(LogEntry::new(entry.chain, entry.sequence, decoded(&entry.value)?)))
            .collect()
    }
}

#[async_trait]
impl Store for HostStore {
    async fn get(&self, key: &str) -> Result<Option<Record>> {
        self.ask::<Option<_>>("get", json!({ "key": key })).await?.map(record).transpose()
    }

    async fn scan(&self, scan: Scan) -> Result<Vec<Record>> {
        let question =
            json!({ "prefix": scan.prefix, "after": scan.after, "limit": bounded(scan.limit) });
        self.ask::<Vec<_>>("scan", question).await?.into_iter().map(record).collect()
    }

    async fn commit(&self, batch: Batch) -> Result<Commit> {
        let append = |entry: &LogEntry| json!({ "chain": entry.chain, "sequence": entry.sequence, "value": STANDARD.encode(&entry.value) });
        let trims =
            batch.trims.iter().map(|trim| json!({ "chain": trim.chain, "through": trim.through }));

        let question = json!({
            "writes": Value::from_iter(batch.writes.iter().map(write)),
            "appends": Value::from_iter(batch.appends.iter().map(append)),
            "trims": Value::from_iter(trims),
            "expect_revision": batch.expect_revision,
            "advance_revision": batch.advance_revision,
            "sync": batch.sync,
        });
        Ok(if self.ask("commit", question).await? { Commit::Applied } else { Commit::Conflict })
    }

    async fn revision(&self) -> Result<u64> {
        self.ask("revision", json!({})).await
    }

    async fn log_heads(&self, prefix: &str) -> Result<Vec<LogEntry>> {
        self.entries("log_heads", json!({ "prefix": prefix })).await
    }

    async fn read_log(&self, range: LogRange) -> Result<Vec<LogEntry>> {
        self.entries(
            "read_log",
            json!({ "chain": range.chain, "after": range.after, "limit": bounded(range.limit) }),
        )
        .await
    }
}

fn write(write: &RecordWrite) -> Value {
    let expect = match write.expect {
        Expect::Any => json!("any"),
        Expect::Absent => json!("absent"),
        Expect::Version(version) => json!(version),
    };
    json!({ "key": write.key, "expect": expect, "value": write.value.as_ref().map(|value| STANDARD.encode(value)) })
}

fn record(given: GivenRecord) -> Result<Record> {
    Ok(Record::new(given.key, given.version, decoded(&given.value)?))
}

fn decoded(value: &str) -> Result<Vec<u8>> {
    STANDARD.decode(value).map_err(|_| {
        Error::new(ErrorKind::Store, "the host's store gave a value that is not Base64")
    })
}

/// A limit that any language's integers hold.
fn bounded(limit: usize) -> i32 {
    limit.try_into().unwrap_or(i32::MAX)
}
