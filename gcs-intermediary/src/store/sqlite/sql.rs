//! The tables of the SQLite store, and the statements over them.

use std::path::Path;
use std::time::{Duration, Instant};

use gcs_contract::{Error, ErrorKind, Result};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, TransactionBehavior, params};

use crate::store::interface::{Batch, Commit, Expect, LogEntry, LogRange, Record, Scan, Trim};

/// "GCSC", which marks the file as ours.
const APPLICATION_ID: i32 = 0x4743_5343;
/// Each leads from one format to the next, and a store's format is how many it has had.
const MIGRATIONS: [&str; 2] = [TABLES, FORMAT_2];
/// How long to wait for another process's transaction.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

// Replacing a row gives it a new AUTOINCREMENT id, so a record's version never repeats.
const TABLES: &str = "
    CREATE TABLE records (
        version INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT NOT NULL UNIQUE,
        value BLOB NOT NULL
    );
    CREATE TABLE log (
        chain TEXT NOT NULL,
        sequence INTEGER NOT NULL,
        value BLOB NOT NULL,
        PRIMARY KEY (chain, sequence)
    );
    CREATE TABLE revision (value INTEGER NOT NULL);
    INSERT INTO revision VALUES (0);
";

// Format 2 has a signed index among its records. A process of format 1 that still runs would not keep
// that up. It reads this column for every call, so it stops.
const FORMAT_2: &str = "ALTER TABLE revision RENAME COLUMN value TO number";

pub(super) fn failed(error: rusqlite::Error) -> Error {
    use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};

    let is_damage = matches!(error.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase));
    let kind = if is_damage { ErrorKind::StoreDamaged } else { ErrorKind::Store };
    Error::new(kind, format!("the SQLite store failed: {error}"))
}

pub(super) fn open(path: &Path) -> Result<Connection> {
    let mut connection = Connection::open(path).map_err(failed)?;
    connection.busy_timeout(BUSY_TIMEOUT).map_err(failed)?;
    migrate(&mut connection, &MIGRATIONS)?;
    Ok(connection)
}

/// All of them are applied, or none.
fn migrate(connection: &mut Connection, migrations: &[&str]) -> Result<()> {
    let is_current = format_of(connection, migrations.len())? == migrations.len();
    use_write_ahead_log(connection).map_err(failed)?;
    if is_current {
        return Ok(());
    }
    let change =
        connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failed)?;
    // Another process may have got there first.
    let due = migrations[format_of(&change, migrations.len())?..].join(";");
    let marks = format!(
        "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {}",
        migrations.len()
    );
    change.execute_batch(&format!("{due}; {marks}")).and_then(|()| change.commit()).map_err(failed)
}

/// It is 0 for an empty file. Fails unless that or a store that this release can read.
fn format_of(connection: &Connection, newest: usize) -> Result<usize> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    let marks: (i32, i32, i64) =
        connection.query_row(query, [], |row| row.try_into()).map_err(failed)?;
    match marks {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, format, _) => crate::store::readable_format(format, newest),
        _ => Err(Error::new(ErrorKind::Store, "the file is another program's database")),
    }
}

/// SQLite does not apply the busy timeout while it switches the journal mode.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "wal") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && started.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            done => return done,
        }
    }
}

// Not a `Transaction`, which would parse its statements anew each time.
pub(super) fn begin(connection: &Connection) -> rusqlite::Result<()> {
    connection.prepare_cached("BEGIN IMMEDIATE")?.execute([]).map(drop)
}

/// Ends the transaction that has [begun](begin), whatever happens.
pub(super) fn apply_and_commit(
    connection: &Connection,
    batches: &[Batch],
) -> rusqlite::Result<Vec<Commit>> {
    let run = |statement| connection.prepare_cached(statement)?.execute([]);
    let commits: rusqlite::Result<_> =
        batches.iter().map(|batch| apply(connection, batch)).collect();
    let committed = commits.and_then(|commits| run("COMMIT").map(|_| commits));
    if !connection.is_autocommit() {
        run("ROLLBACK")?;
    }
    committed
}

fn apply(connection: &Connection, batch: &Batch) -> rusqlite::Result<Commit> {
    if !admits(connection, batch)? {
        return Ok(Commit::Conflict);
    }
    for write in &batch.writes {
        match &write.value {
            Some(value) => connection
                .prepare_cached("REPLACE INTO records (key, value) VALUES (?, ?)")?
                .execute(params![write.key, value])?,
            None => connection
                .prepare_cached("DELETE FROM records WHERE key = ?")?
                .execute([&write.key])?,
        };
    }
    for entry in &batch.appends {
        connection.prepare_cached("INSERT INTO log VALUES (?, ?, ?)")?.execute(params![
            entry.chain,
            integer(entry.sequence),
            entry.value
        ])?;
    }
    for Trim { chain, through } in &batch.trims {
        connection.execute(
            "DELETE FROM log WHERE chain = ? AND sequence <= ?",
            params![chain, integer(*through)],
        )?;
    }
    if batch.advance_revision {
        connection.prepare_cached("UPDATE revision SET number = number + 1")?.execute([])?;
    }
    Ok(Commit::Applied)
}

fn admits(connection: &Connection, batch: &Batch) -> rusqlite::Result<bool> {
    if let Some(expected) = batch.expect_revision
        && revision(connection)? != expected
    {
        return Ok(false);
    }
    for write in batch.writes.iter().filter(|write| write.expect != Expect::Any) {
        let mut query = connection.prepare_cached("SELECT version FROM records WHERE key = ?")?;
        if !write.expect.holds(query.query_row([&write.key], |row| number(row, 0)).optional()?) {
            return Ok(false);
        }
    }
    for entry in &batch.appends {
        let mut query =
            connection.prepare_cached("SELECT 1 FROM log WHERE chain = ? AND sequence >= ?")?;
        if query.exists(params![entry.chain, integer(entry.sequence)])? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn copy_file(from: &Path, to: &Path, node_ids: &[String]) -> Result<()> {
    let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY;
    let source = Connection::open_with_flags(from, flags).map_err(failed)?;
    if format_of(&source, MIGRATIONS.len())? == 0 {
        return Err(Error::new(ErrorKind::Store, "it is empty"));
    }

    // A chain is named after the node that writes it.
    let is_ours = "SELECT NOT EXISTS (SELECT 1 FROM log) OR EXISTS
        (SELECT 1 FROM (SELECT DISTINCT chain FROM log), json_each(?1) WHERE instr(chain, '/' || value))";
    let node_ids = serde_json::json!(node_ids).to_string();
    if !source.query_row(is_ours, [node_ids], |row| row.get::<_, bool>(0)).map_err(failed)? {
        let message = "it is another home's store: no key that this one trusts has signed its log";
        return Err(Error::new(ErrorKind::Store, message));
    }
    source.execute("VACUUM INTO ?1", [to.to_string_lossy()]).map(drop).map_err(failed)
}

pub(super) fn revision(connection: &Connection) -> rusqlite::Result<u64> {
    connection.prepare_cached("SELECT number FROM revision")?.query_row([], |row| number(row, 0))
}

pub(super) fn get(connection: &Connection, key: &str) -> rusqlite::Result<Option<Record>> {
    let query = "SELECT key, version, value FROM records WHERE key = ?";
    connection.prepare_cached(query)?.query_row([key], record).optional()
}

/// Fails for a record that fills more than a page, without reading it.
pub(super) fn get_small(connection: &Connection, key: &str) -> rusqlite::Result<Option<Record>> {
    let query = "SELECT key, version, iif(length(value) < 4000, value) FROM records WHERE key = ?";
    let small = |row: &Row<'_>| Ok(Record::new(row.get(0)?, number(row, 1)?, row.get(2)?));
    connection.prepare_cached(query)?.query_row([key], small).optional()
}

pub(super) fn scan(connection: &Connection, scan: &Scan) -> rusqlite::Result<Vec<Record>> {
    let query = "SELECT key, version, value FROM records
                 WHERE key >= ? AND key < ? AND key <> ? ORDER BY key LIMIT ?";
    let Scan { prefix, after, limit } = scan;
    let values = params![prefix.max(after), end_of(prefix), after, integer(*limit)];
    connection.prepare_cached(query)?.query_map(values, record)?.collect()
}

/// Steps from head to head through the index, so the cost does not grow with the log.
pub(super) fn log_heads(connection: &Connection, prefix: &str) -> rusqlite::Result<Vec<LogEntry>> {
    let mut query = connection.prepare_cached(
        "SELECT chain, sequence, value FROM log WHERE chain >= ? AND chain < ?
         ORDER BY chain DESC, sequence DESC LIMIT 1",
    )?;
    let mut heads = Vec::new();
    let mut before = end_of(prefix);
    while let Some(head) = query.query_row([prefix, &before], entry).optional()? {
        before.clone_from(&head.chain);
        heads.push(head);
    }
    heads.reverse();
    Ok(heads)
}

pub(super) fn read_log(
    connection: &Connection,
    range: &LogRange,
) -> rusqlite::Result<Vec<LogEntry>> {
    let query = "SELECT chain, sequence, value FROM log
                 WHERE chain = ? AND sequence > ? ORDER BY sequence LIMIT ?";
    let values = params![range.chain, integer(range.after), integer(range.limit)];
    connection.prepare_cached(query)?.query_map(values, entry)?.collect()
}

fn record(row: &Row<'_>) -> rusqlite::Result<Record> {
    Ok(Record::new(row.get(0)?, number(row, 1)?, bytes(row, 2)?))
}

fn entry(row: &Row<'_>) -> rusqlite::Result<LogEntry> {
    Ok(LogEntry::new(row.get(0)?, number(row, 1)?, bytes(row, 2)?))
}

/// A row that somebody edited may hold any type. It is read anyway, so that it can be reported.
fn bytes(row: &Row<'_>, column: usize) -> rusqlite::Result<Vec<u8>> {
    Ok(row.get_ref(column)?.as_bytes().unwrap_or_default().to_vec())
}

fn number(row: &Row<'_>, column: usize) -> rusqlite::Result<u64> {
    Ok(u64::try_from(row.get::<_, i64>(column)?).unwrap_or_default())
}

fn integer(value: impl TryInto<i64>) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

fn end_of(prefix: &str) -> String {
    format!("{prefix}{}", char::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn migrations_apply_together_or_not_at_all() -> Result<()> {
        let mut connection = Connection::open_in_memory().map_err(failed)?;
        migrate(&mut connection, &MIGRATIONS)?;
        let next = "UPDATE revision SET number = number + 7";
        assert!(migrate(&mut connection, &[TABLES, FORMAT_2, next, "nonsense"]).is_err());
        assert_eq!((format_of(&connection, 9)?, revision(&connection).map_err(failed)?), (2, 0));
        for _ in 0..2 {
            migrate(&mut connection, &[TABLES, FORMAT_2, next])?;
        }
        assert_eq!(revision(&connection).map_err(failed)?, 7);
        assert!(migrate(&mut connection, &MIGRATIONS).is_err());
        Ok(())
    }
}
