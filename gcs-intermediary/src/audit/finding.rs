//! Finding the latest records that match a query.

use gcs_contract::{Error, ErrorKind, LogRecord, Result, Sealed};

use super::query::{Claimed, LogQuery};
use super::reader::{AuditLog, PAGE};
use crate::base::blocking;
use crate::store::{LogEntry, LogRange};

/// The records that match a query.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Found {
    /// Those that verify, oldest first.
    pub records: Vec<LogRecord>,
    /// What is wrong with each of the others.
    pub damaged: Vec<Error>,
}

impl AuditLog {
    /// The last records that match, oldest first. Fails if one of them does not verify.
    ///
    /// There is no index: a query that matches little reads the whole log, or back to its `since_ms`.
    pub async fn find(&self, query: &LogQuery) -> Result<Vec<LogRecord>> {
        let mut found = self.search(query).await?;
        found.damaged.pop().map_or(Ok(found.records), Err)
    }

    /// Like [`find`](Self::find), but a record that does not verify hides none of the others.
    pub async fn search(&self, query: &LogQuery) -> Result<Found> {
        let mut found = Vec::new();
        for head in self.heads().await? {
            let mut matches = self.latest_in(&head, query).await?;
            matches.reverse();
            found.append(&mut matches);
            found.sort_by_key(|(time, _)| *time);
            found.drain(..found.len().saturating_sub(query.limit));
        }
        self.open_all(found.into_iter().map(|(_, entry)| entry).collect()).await
    }

    /// The record at a [position](LogRecord::position). Fails if it is not there, or does not
    /// verify.
    pub async fn record(&self, writer: &str, sequence: u64) -> Result<LogRecord> {
        self.matching_record(writer, sequence, &LogQuery::last(1)).await
    }

    /// Like [`record`](Self::record), but one that does not match `query` counts as not there.
    pub async fn matching_record(
        &self,
        writer: &str,
        sequence: u64,
        query: &LogQuery,
    ) -> Result<LogRecord> {
        let range = LogRange::new(self.journal.chain(writer), sequence.saturating_sub(1), 1);
        let entries = self.journal.node.store().read_log(range).await?;

        let is_wanted = |entry: &&LogEntry| {
            entry.sequence == sequence && query.matches(Claimed::by(entry).as_ref())
        };
        match entries.iter().find(is_wanted) {
            Some(entry) => self.open(entry),
            None => Err(Error::new(
                ErrorKind::NotFound,
                "the log has no such record; it may be archived",
            )),
        }
    }

    /// One chain's matches with their times, the latest first.
    async fn latest_in(&self, head: &LogEntry, query: &LogQuery) -> Result<Vec<(u64, LogEntry)>> {
        let mut found = Vec::new();
        let mut end = head.sequence;

        while end > 0 && found.len() < query.limit {
            let after = end.saturating_sub(PAGE as u64);
            let range = LogRange::new(&head.chain, after, PAGE);
            let mut page = self.journal.node.store().read_log(range).await?;
            page.retain(|entry| entry.sequence <= end);

            // A clock can be set back, so one old record does not end the search. A page of them does.
            let mut reaches_period = false;
            for entry in page.into_iter().rev() {
                let claimed = Claimed::by(&entry);
                let time = claimed.as_ref().map_or(u64::MAX, |record| record.timestamp_ms);
                reaches_period |= time >= query.since_ms.unwrap_or(0);

                if found.len() < query.limit && query.matches(claimed.as_ref()) {
                    found.push((time, entry));
                }
            }
            end = if reaches_period { after } else { 0 };
        }
        Ok(found)
    }

    pub(super) async fn open_all(&self, entries: Vec<LogEntry>) -> Result<Found> {
        let log = self.clone();
        blocking(move || {
            let mut found = Found::default();
            for entry in &entries {
                match log.open(entry) {
                    Ok(record) => found.records.push(record),
                    Err(error) => found.damaged.push(error),
                }
            }
            Ok(found)
        })
        .await
    }

    fn open(&self, entry: &LogEntry) -> Result<LogRecord> {
        let opened = Sealed::from_line(&entry.value)
            .and_then(|sealed| LogRecord::open(&sealed, &self.journal.node.keys.trusted));

        opened.map_err(|error| {
            let message =
                format!("record {} of chain {}: {error}", entry.sequence, self.writer_of(entry));
            Error::new(ErrorKind::Integrity, message)
        })
    }
}
