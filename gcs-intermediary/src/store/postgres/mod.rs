//! A store on PostgreSQL, which many machines may share.

mod setup;

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use deadpool_postgres::tokio_postgres::types::{ToSql, Type};
use deadpool_postgres::tokio_postgres::{self, Config, IsolationLevel, Row};
use deadpool_postgres::{Object, Pool, PoolError};
use gcs_contract::{Error, ErrorKind, Result, SecretLocation};
use tokio::sync::{Mutex, OnceCell};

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

/// A batch's conditions must see what was committed while it waited for its locks. Under any other
/// isolation than this they would not, so the batch is then not run, and the answer is null.
const COMMIT: &str = "SELECT CASE WHEN current_setting('transaction_isolation') = 'read committed'
    THEN gcs_commit_batch($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) END";

/// Each is sent with its statement, which has no name. A pooler such as PgBouncer may give every
/// statement to another session, so nothing is prepared or set for later.
type Values<'a> = [(&'a (dyn ToSql + Sync), Type)];

/// A store in the tables `gcs_*` of one database, over a pool of up to 16 connections.
///
/// It connects, and makes its tables, on first use, and connects again by itself. Every batch is
/// synced.
pub struct PostgresStore {
    config: Config,
    password: Option<SecretLocation>,
    extra_roots_pem: Vec<u8>,
    pool: OnceCell<Pool>,
    /// If this is a snapshot, the one connection whose transaction holds it.
    pinned: Option<Mutex<deadpool_postgres::ClientWrapper>>,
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
            pinned: None,
        })
    }

    /// Logs in with the password that [`SystemSecrets`](crate::SystemSecrets) finds at `location`.
    #[must_use]
    pub fn with_password(mut self, location: SecretLocation) -> Self {
        self.password = Some(location);
        self
    }

    /// The store as it is at this moment, for reading, while nodes go on writing to it.
    ///
    /// Fails if the database cannot be reached.
    pub async fn snapshot(&self) -> Result<Self> {
        let client = Object::take(self.borrow().await?);
        let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT FROM gcs_state";
        in_time(client.batch_execute(begin)).await?;

        let config = self.config.clone();
        Ok(Self {
            config,
            password: None,
            extra_roots_pem: Vec::new(),
            pool: OnceCell::new(),
            pinned: Some(Mutex::new(client)),
        })
    }

    async fn borrow(&self) -> Result<Object> {
        let opening = || {
            setup::open(self.config.clone(), self.password.as_ref(), self.extra_roots_pem.clone())
        };
        let borrowing =
            async { self.pool.get_or_try_init(opening).await?.get().await.map_err(unreachable) };
        tokio::time::timeout(TIMEOUT, borrowing).await.map_err(late)?
    }

    async fn query(&self, sql: &str, values: &Values<'_>) -> Result<Vec<Row>> {
        if let Some(pinned) = &self.pinned {
            return in_time(pinned.lock().await.query_typed(sql, values)).await;
        }

        let client = self.borrow().await?;
        let done = in_time(client.query_typed(sql, values)).await;
        // It may be stuck, or be to a server that has since become a standby.
        done.inspect_err(|_| drop(Object::take(client)))
    }

    /// Runs a batch on a database whose transactions are stricter by default. That takes three round trips.
    async fn commit_in_transaction(&self, values: &Values<'_>) -> Result<Vec<Row>> {
        let mut client = self.borrow().await?;
        let running = async {
            let change = client
                .build_transaction()
                .isolation_level(IsolationLevel::ReadCommitted)
                .start()
                .await?;
            let rows = change.query_typed(COMMIT, values).await?;
            change.commit().await.map(|()| rows)
        };

        let done = in_time(running).await;
        done.inspect_err(|_| drop(Object::take(client)))
    }

    async fn records(&self, sql: &str, values: &Values<'_>) -> Result<Vec<Record>> {
        self.query(sql, values)
            .await?
            .iter()
            .map(|row| columns(row).map(|(key, version, value)| Record::new(key, version, value)))
            .collect()
    }

    async fn entries(&self, sql: &str, values: &Values<'_>) -> Result<Vec<LogEntry>> {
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
            .records(
                "SELECT key, version, value FROM gcs_records WHERE key = $1",
                &[(&key, Type::TEXT)],
            )
            .await?
            .pop())
    }

    async fn scan(&self, Scan { prefix, after, limit }: Scan) -> Result<Vec<Record>> {
        let sql = "SELECT key, version, value FROM gcs_records WHERE key >= $1 AND key < $1 || chr(127) AND key > $2 ORDER BY key LIMIT $3";
        self.records(
            sql,
            &[(&prefix, Type::TEXT), (&after, Type::TEXT), (&integer(limit), Type::INT8)],
        )
        .await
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
        let values: &Values<'_> = &[
            (&expected, Type::INT8),
            (&advance, Type::BOOL),
            (&keys, Type::TEXT_ARRAY),
            (&versions, Type::INT8_ARRAY),
            (&contents, Type::BYTEA_ARRAY),
            (&chains, Type::TEXT_ARRAY),
            (&sequences, Type::INT8_ARRAY),
            (&entries, Type::BYTEA_ARRAY),
            (&trimmed, Type::TEXT_ARRAY),
            (&throughs, Type::INT8_ARRAY),
        ];

        let verdict = |rows: Vec<Row>| rows.first().and_then(|row| row.try_get::<_, bool>(0).ok());
        let mut is_applied = verdict(self.query(COMMIT, values).await?);
        if is_applied.is_none() && self.pinned.is_none() {
            is_applied = verdict(self.commit_in_transaction(values).await?);
        }
        match is_applied {
            Some(true) => Ok(Commit::Applied),
            Some(false) => Ok(Commit::Conflict),
            None => Err(Error::new(ErrorKind::Store, "the PostgreSQL store takes no changes")),
        }
    }

    async fn revision(&self) -> Result<u64> {
        let state = self.records("SELECT '', revision, ''::bytea FROM gcs_state", &[]).await?.pop();
        state.map(|state| state.version).ok_or_else(no_state)
    }

    async fn log_heads(&self, prefix: &str) -> Result<Vec<LogEntry>> {
        self.entries(HEADS, &[(&prefix, Type::TEXT)]).await
    }

    async fn read_log(&self, LogRange { chain, after, limit }: LogRange) -> Result<Vec<LogEntry>> {
        let sql = "SELECT chain, sequence, value FROM gcs_log WHERE chain = $1 AND sequence > $2 ORDER BY sequence LIMIT $3";
        self.entries(
            sql,
            &[(&chain, Type::TEXT), (&integer(after), Type::INT8), (&integer(limit), Type::INT8)],
        )
        .await
    }
}

async fn in_time<T>(work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
    tokio::time::timeout(TIMEOUT, work).await.map_err(late)?.map_err(failed)
}

fn late(_: tokio::time::error::Elapsed) -> Error {
    Error::new(ErrorKind::Store, "the PostgreSQL store does not answer")
}

fn no_state() -> Error {
    Error::new(ErrorKind::Store, "the table gcs_state is empty")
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
