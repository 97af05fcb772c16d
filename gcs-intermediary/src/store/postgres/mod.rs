//! A store on PostgreSQL, which many machines may share.

mod setup;

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use deadpool_postgres::tokio_postgres::types::ToSql;
use deadpool_postgres::tokio_postgres::{self, Config, Row};
use deadpool_postgres::{Object, Pool, PoolError};
use gcs_contract::{Error, ErrorKind, Result, SecretLocation};
use tokio::sync::OnceCell;

use super::interface::{Batch, Commit, Expect, LogEntry, LogRange, Record, Scan, Store};
use crate::net::NetworkSettings;

/// After this, a server that does not answer counts as unreachable.
const TIMEOUT: Duration = Duration::from_secs(10);
/// Steps from head to head through the index, so the cost does not grow with the log.
const HEADS: &str = "WITH RECURSIVE heads AS (
    (SELECT * FROM gcs_log WHERE chain >= $1 AND chain < $1 || chr(127) ORDER BY chain DESC, sequence DESC LIMIT 1)
    UNION ALL SELECT next.* FROM heads, LATERAL
    (SELECT * FROM gcs_log WHERE chain >= $1 AND chain < heads.chain ORDER BY chain DESC, sequence DESC LIMIT 1) next
) SELECT chain, sequence, value FROM heads ORDER BY chain";

/// A store in the tables `gcs_*` of one database, over a pool of up to 16 connections.
///
/// It connects, and makes its tables, on first use, and connects again by itself. Every batch is
/// synced.
pub struct PostgresStore {
    config: Config,
    password: Option<SecretLocation>,
    extra_roots_pem: Vec<u8>,
    pool: OnceCell<Pool>,
}

impl PostgresStore {
    /// The database at `postgres://user@host/name`. Another machine is reached over TLS, with its
    /// certificate checked, unless `?sslmode=disable`. Fails if `url` is malformed.
    pub fn new(url: &str, network: &NetworkSettings) -> Result<Self> {
        Ok(Self {
            config: setup::parse(url)?,
            password: None,
            extra_roots_pem: network.extra_roots_pem.clone(),
            pool: OnceCell::new(),
        })
    }

    /// Logs in with the password that [`SystemSecrets`](crate::SystemSecrets) finds at `location`.
    #[must_use]
    pub fn with_password(mut self, location: SecretLocation) -> Self {
        self.password = Some(location);
        self
    }

    async fn query(&self, sql: &str, values: &[&(dyn ToSql + Sync)]) -> Result<Vec<Row>> {
        let late = |_| Error::new(ErrorKind::Store, "the PostgreSQL store does not answer");
        let borrowing = async {
            let opening = || {
                setup::open(
                    self.config.clone(),
                    self.password.as_ref(),
                    self.extra_roots_pem.clone(),
                )
            };
            self.pool.get_or_try_init(opening).await?.get().await.map_err(unreachable)
        };
        let client = tokio::time::timeout(TIMEOUT, borrowing).await.map_err(late)??;
        let running = async { client.query(&client.prepare_cached(sql).await?, values).await };
        let done = tokio::time::timeout(TIMEOUT, running)
            .await
            .map_err(late)
            .and_then(|it| it.map_err(failed));
        // It may be stuck, or be to a server that has since become a standby.
        done.inspect_err(|_| drop(Object::take(client)))
    }

    async fn records(&self, sql: &str, values: &[&(dyn ToSql + Sync)]) -> Result<Vec<Record>> {
        self.query(sql, values)
            .await?
            .iter()
            .map(|row| columns(row).map(|(key, version, value)| Record::new(key, version, value)))
            .collect()
    }

    async fn entries(&self, sql: &str, values: &[&(dyn ToSql + Sync)]) -> Result<Vec<LogEntry>> {
        self.query(sql, values)
            .await?
            .iter()
            .map(|row| columns(row).map(|(chain, at, value)| LogEntry::new(chain, at, value)))
            .collect()
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn get(&self, key: &str) -> Result<Option<Record>> {
        Ok(self
            .records("SELECT key, version, value FROM gcs_records WHERE key = $1", &[&key])
            .await?
            .pop())
    }

    async fn scan(&self, Scan { prefix, after, limit }: Scan) -> Result<Vec<Record>> {
        let sql = "SELECT key, version, value FROM gcs_records WHERE key >= $1 AND key < $1 || chr(127) AND key > $2 ORDER BY key LIMIT $3";
        self.records(sql, &[&prefix, &after, &integer(limit)]).await
    }

    async fn commit(&self, batch: Batch) -> Result<Commit> {
        let version = |expect| match expect {
            Expect::Any => None,
            Expect::Absent => Some(-1),
            Expect::Version(version) => Some(integer(version)),
        };
        let (keys, versions, contents): (Vec<_>, Vec<_>, Vec<_>) =
            batch.writes.into_iter().map(|it| (it.key, version(it.expect), it.value)).collect();
        let (chains, sequences, entries): (Vec<_>, Vec<_>, Vec<_>) = batch
            .appends
            .into_iter()
            .map(|it| (it.chain, integer(it.sequence), it.value))
            .collect();
        let (trimmed, throughs): (Vec<_>, Vec<_>) =
            batch.trims.into_iter().map(|it| (it.chain, integer(it.through))).collect();
        let (expected, advance) = (batch.expect_revision.map(integer), batch.advance_revision);
        let values: [&(dyn ToSql + Sync); 10] = [
            &expected, &advance, &keys, &versions, &contents, &chains, &sequences, &entries,
            &trimmed, &throughs,
        ];
        let applied = self
            .query(
                "SELECT WHERE gcs_commit_batch($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
                &values,
            )
            .await?;
        Ok(if applied.is_empty() { Commit::Conflict } else { Commit::Applied })
    }

    async fn revision(&self) -> Result<u64> {
        let state = self.records("SELECT '', revision, ''::bytea FROM gcs_state", &[]).await?.pop();
        state
            .map(|it| it.version)
            .ok_or_else(|| Error::new(ErrorKind::Store, "the table gcs_state is empty"))
    }

    async fn log_heads(&self, prefix: &str) -> Result<Vec<LogEntry>> {
        self.entries(HEADS, &[&prefix]).await
    }

    async fn read_log(&self, LogRange { chain, after, limit }: LogRange) -> Result<Vec<LogEntry>> {
        let sql = "SELECT chain, sequence, value FROM gcs_log WHERE chain = $1 AND sequence > $2 ORDER BY sequence LIMIT $3";
        self.entries(sql, &[&chain, &integer(after), &integer(limit)]).await
    }
}

fn columns(row: &Row) -> Result<(String, u64, Vec<u8>)> {
    let read = || {
        Ok((
            row.try_get(0)?,
            row.try_get::<_, i64>(1)?.try_into().unwrap_or_default(),
            row.try_get(2)?,
        ))
    };
    read().map_err(failed)
}

fn integer(value: impl TryInto<i64>) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

/// The server's details are left out, since they quote rows.
fn failed(error: tokio_postgres::Error) -> Error {
    let cause = error
        .as_db_error()
        .map(|it| it.message().to_owned())
        .or_else(|| std::error::Error::source(&error).map(ToString::to_string));
    Error::new(
        ErrorKind::Store,
        format!("the PostgreSQL store failed: {}", cause.unwrap_or_else(|| error.to_string())),
    )
}

fn unreachable(error: PoolError) -> Error {
    match error {
        PoolError::Backend(error) => failed(error),
        other => Error::new(ErrorKind::Store, format!("the PostgreSQL store failed: {other}")),
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore")
            .field("database", &self.config.get_dbname())
            .finish_non_exhaustive()
    }
}
