//! Reading a log forwards, in order of time, and on as it grows.

use std::collections::{BTreeMap, VecDeque};

use gcs_contract::Result;
use serde::{Deserialize, Serialize};

use super::finding::Found;
use super::query::{Claimed, LogQuery};
use super::reader::{AuditLog, PAGE};
use crate::store::{LogEntry, LogRange};

/// How far each of a log's chains has been read. The default is the log's start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogCursor(BTreeMap<String, u64>);

/// Reads the records that match a query, from [`AuditLog::follow`]. It holds a page of each chain at most.
#[derive(Debug)]
pub struct LogFollower {
    log: AuditLog,
    query: LogQuery,
    cursor: LogCursor,
    /// By chain, the entries after the cursor that were read already.
    ahead: BTreeMap<String, VecDeque<Ahead>>,
}

#[derive(Debug)]
struct Ahead {
    /// Zero for an entry that cannot be read, so that it holds up none behind it.
    timestamp_ms: u64,
    is_wanted: bool,
    entry: LogEntry,
}

impl AuditLog {
    /// Where the log ends now.
    pub async fn end(&self) -> Result<LogCursor> {
        let heads = self.heads().await?;
        Ok(LogCursor(heads.into_iter().map(|head| (head.chain, head.sequence)).collect()))
    }

    /// Reads what matches `query` after `cursor`. The query's `limit` does not apply.
    pub fn follow(&self, query: LogQuery, cursor: LogCursor) -> LogFollower {
        LogFollower { log: self.clone(), query, cursor, ahead: BTreeMap::new() }
    }
}

impl LogFollower {
    /// How far it has got, for going on later.
    pub fn cursor(&self) -> &LogCursor {
        &self.cursor
    }

    /// The next records, or `None` if there are none for now. Fails if the store does.
    pub async fn next_page(&mut self) -> Result<Option<Found>> {
        let mut unfinished = self.log.heads().await?;
        let mut cursor = self.cursor.clone();
        let mut wanted = Vec::new();

        // If the store fails half-way, all that was taken from here is read again.
        let mut ahead = std::mem::take(&mut self.ahead);
        while wanted.len() < PAGE {
            for head in &unfinished {
                let after = cursor.0.get(&head.chain).copied().unwrap_or(0);
                if after < head.sequence && ahead.get(&head.chain).is_none_or(VecDeque::is_empty) {
                    ahead.insert(head.chain.clone(), self.read(&head.chain, after).await?);
                }
            }
            unfinished
                .retain(|head| ahead.get(&head.chain).is_some_and(|entries| !entries.is_empty()));

            let queues = ahead.values_mut().filter(|entries| !entries.is_empty());
            let oldest = queues.min_by_key(|entries| entries.front().map(|next| next.timestamp_ms));
            let Some(next) = oldest.and_then(VecDeque::pop_front) else { break };

            cursor.0.insert(next.entry.chain.clone(), next.entry.sequence);
            if next.is_wanted {
                wanted.push(next.entry);
            }
        }

        let found = if wanted.is_empty() { None } else { Some(self.log.open_all(wanted).await?) };
        self.ahead = ahead;
        self.cursor = cursor;
        Ok(found)
    }

    async fn read(&self, chain: &str, after: u64) -> Result<VecDeque<Ahead>> {
        let page =
            self.log.journal.node.store().read_log(LogRange::new(chain, after, PAGE)).await?;
        tokio::task::yield_now().await;

        let judged = page.into_iter().map(|entry| {
            let claimed = Claimed::by(&entry);
            let timestamp_ms = claimed.as_ref().map_or(0, |record| record.timestamp_ms);
            Ahead { timestamp_ms, is_wanted: self.query.matches(claimed.as_ref()), entry }
        });
        Ok(judged.collect())
    }
}
