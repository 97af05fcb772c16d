//! The index's file: SQLite, with an FTS5 table that holds tokens and no text.
//!
//! It consists of units, each of which says what one version of one file holds. A unit never changes,
//! so several processes can fill one index.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::types::Type;
use rusqlite::{Connection, Error, Result, Row, Transaction, TransactionBehavior, params};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::tokens::Tokens;

/// The items of a unit are the rows of `words` from `first` on.
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = FAST;
    PRAGMA journal_size_limit = 4194304;
    CREATE TABLE IF NOT EXISTS units (
        first INTEGER PRIMARY KEY, key INTEGER NOT NULL, place INTEGER NOT NULL UNIQUE,
        count INTEGER NOT NULL, items TEXT NOT NULL
    );
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
        tokens, content = '', contentless_delete = 1, detail = none, tokenize = ascii
    );";
/// Another process writes for a fraction of a second at a time.
const PATIENCE: Duration = Duration::from_secs(2);

/// What one version of a file, or of a part of one, holds.
#[derive(Clone)]
pub(super) struct Unit<T> {
    pub(super) first: i64,
    pub(super) items: Box<[T]>,
}

/// By their keys, which are hashes already.
pub(super) type Units<T> = FxHashMap<u64, Unit<T>>;

/// All the units, and the rows that match, unless nothing is ruled out.
pub(super) type Selected<T> = (Arc<Units<T>>, Option<Vec<i64>>);

/// A unit that is not stored yet.
pub(super) struct NewUnit<T> {
    pub(super) key: u64,
    /// Stands for the file or part. A unit takes the place of any earlier one there.
    pub(super) place: u64,
    pub(super) items: Vec<(T, Tokens)>,
}

pub(super) struct Database<T> {
    connection: Connection,
    units: Arc<Units<T>>,
    /// SQLite's count of other connections' changes, when the units were read.
    read_at: Option<i64>,
}

impl<T: Clone + Serialize + DeserializeOwned> Database<T> {
    /// With an empty path, it is a temporary one.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.busy_timeout(PATIENCE)?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self { connection, units: Arc::default(), read_at: None })
    }

    /// The units, and the rows that match `expression` in order, as they were at one moment.
    pub(super) fn select(&mut self, expression: Option<&str>) -> Result<Selected<T>> {
        let reading = self.connection.transaction()?;
        catch_up(&reading, &mut self.units, &mut self.read_at)?;

        let matching = |expression| {
            let mut select = reading
                .prepare_cached("SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid")?;
            select.query_map([expression], |row| row.get(0))?.collect::<Result<Vec<_>>>()
        };
        Ok((Arc::clone(&self.units), expression.map(matching).transpose()?))
    }

    pub(super) fn add(&mut self, added: Vec<NewUnit<T>>) -> Result<()> {
        self.write(|writing, units| {
            let last = "SELECT coalesce((SELECT first + max(count, 1) FROM units ORDER BY first DESC LIMIT 1), 1)";
            let mut first: i64 = writing.query_row(last, [], |row| row.get(0))?;

            // FTS5 writes out all that it has gathered whenever rows do not come in order.
            for unit in &added {
                remove(writing, units, "place", unit.place.cast_signed())?;
            }

            let mut add_unit = writing.prepare_cached("INSERT INTO units VALUES (?, ?, ?, ?, ?)")?;
            let mut add_words = writing.prepare_cached("INSERT INTO words (rowid, tokens) VALUES (?, ?)")?;
            for NewUnit { key, place, items } in added {
                for (row, (_, tokens)) in (first..).zip(&items) {
                    add_words.execute(params![row, tokens.as_str()])?;
                }

                let items: Box<[T]> = items.into_iter().map(|(item, _)| item).collect();
                let text = serde_json::to_string(&items).map_err(|error| Error::ToSqlConversionFailure(error.into()))?;
                let count = items.len() as i64;
                add_unit.execute(params![first, key.cast_signed(), place.cast_signed(), count, text])?;

                units.insert(key, Unit { first, items });
                first += count.max(1);
            }
            Ok(())
        })
    }

    pub(super) fn remove(&mut self, keys: &[u64]) -> Result<()> {
        self.write(|writing, units| {
            let mut firsts: Vec<_> =
                keys.iter().filter_map(|key| Some(units.get(key)?.first)).collect();
            firsts.sort_unstable();
            firsts.into_iter().try_for_each(|first| remove(writing, units, "first", first))
        })
    }

    fn write(
        &mut self,
        change: impl FnOnce(&Transaction<'_>, &mut Units<T>) -> Result<()>,
    ) -> Result<()> {
        let writing = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        catch_up(&writing, &mut self.units, &mut self.read_at)?;

        // If this fails halfway, what is in memory is read again.
        let read_at = self.read_at.take();
        change(&writing, Arc::make_mut(&mut self.units))?;
        writing.commit()?;
        self.read_at = read_at;
        Ok(())
    }
}

/// Reads the units again if another process has changed them.
fn catch_up<T: DeserializeOwned>(
    within: &Transaction<'_>,
    units: &mut Arc<Units<T>>,
    read_at: &mut Option<i64>,
) -> Result<()> {
    let now = Some(within.query_row("PRAGMA data_version", [], |row| row.get(0))?);
    if *read_at == now {
        return Ok(());
    }

    let unit = |row: &Row<'_>| {
        let items = serde_json::from_str(row.get_ref(2)?.as_str()?);
        let items =
            items.map_err(|error| Error::FromSqlConversionFailure(2, Type::Text, error.into()))?;
        Ok((row.get::<_, i64>(0)?.cast_unsigned(), Unit { first: row.get(1)?, items }))
    };
    let mut select = within.prepare("SELECT key, first, items FROM units")?;
    *units = Arc::new(select.query_map([], unit)?.collect::<Result<_>>()?);
    *read_at = now;
    Ok(())
}

/// Removes the unit whose `column` has `value`, if there is one.
fn remove<T>(
    writing: &Transaction<'_>,
    units: &mut Units<T>,
    column: &str,
    value: i64,
) -> Result<()> {
    let mut select = writing
        .prepare_cached(&format!("SELECT key, first, count FROM units WHERE {column} = ?"))?;
    let found = select.query_row([value], |row| {
        Ok((row.get::<_, i64>(0)?, row.get::<_, i64>(1)?, row.get::<_, i64>(2)?))
    });
    let (key, first, count) = match found {
        Err(Error::QueryReturnedNoRows) => return Ok(()),
        found => found?,
    };

    writing.prepare_cached("DELETE FROM units WHERE first = ?")?.execute([first])?;
    let mut remove_words = writing.prepare_cached("DELETE FROM words WHERE rowid = ?")?;
    for row in first..first + count {
        remove_words.execute([row])?;
    }
    units.remove(&key.cast_unsigned());
    Ok(())
}
