//! Stand-ins for the collations that only a database's own application has.
//!
//! An index is in the order of the real one, and a search in it by a stand-in could miss rows. So
//! such an index is only ever read from end to end.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{self, AtomicBool};

use rusqlite::{Connection, Result};

use crate::shared::local::fold;
use crate::shared::sql::table::QueryError;

const OWN: &str =
    "SELECT name FROM pragma_collation_list WHERE upper(name) NOT IN ('BINARY', 'NOCASE', 'RTRIM')";
/// Each index that has a collation `?1`, its table, and whether it is that table itself.
const INDEXES: &str = "SELECT DISTINCT i.name, t.name, t.wr AND i.origin = 'pk'
    FROM pragma_table_list t, pragma_index_list(t.name) i, pragma_index_xinfo(i.name) c
    WHERE t.schema = 'main' AND t.type = 'table' AND c.coll = ?1 COLLATE NOCASE";
const VIEWS: &str = "SELECT 'CREATE TEMP' || substr(sql, length('CREATE') + 1) FROM sqlite_schema WHERE type = 'view'";
/// The steps of a compiled statement that search in an index.
const SEARCHING: [&str; 7] =
    ["Found", "NotFound", "NoConflict", "SeekGE", "SeekGT", "SeekLE", "SeekLT"];

#[derive(Default)]
pub(super) struct StandIns {
    names: Vec<String>,
    /// The tables that have an index in the order of one of them.
    tables: HashSet<String>,
    is_used: Arc<AtomicBool>,
}

impl StandIns {
    pub(super) fn add_to(database: &Connection) -> Result<Self> {
        // Once the schema is read, the list has also the collations that it only names.
        database.prepare("SELECT 1 FROM sqlite_schema")?;
        let mut stand_ins = Self { names: column_of(database, OWN)?, ..Self::default() };
        if stand_ins.names.is_empty() {
            return Ok(stand_ins);
        }

        // Within one transaction the schema is not read again, which would undo what follows.
        database.execute_batch("PRAGMA temp_store = MEMORY; BEGIN")?;
        stand_ins.tables = stand_ins.retire_indexes(database)?;
        for name in &stand_ins.names {
            let compare = comparison_for(name);
            let is_used = Arc::clone(&stand_ins.is_used);
            database.create_collation(name.as_str(), move |first, second| {
                is_used.store(true, atomic::Ordering::Relaxed);
                compare(first, second)
            })?;
        }
        Ok(stand_ins)
    }

    /// Has the planner leave alone the indexes that have such a collation, and returns their tables.
    fn retire_indexes(&self, database: &Connection) -> Result<HashSet<String>> {
        let mut tables = HashSet::new();
        for name in &self.names {
            let mut listing = database.prepare(INDEXES)?;
            let rows = listing.query_map([name], |row| <(String, String, bool)>::try_from(row))?;

            for (index, table, is_table) in rows.collect::<Result<Vec<_>>>()? {
                // SQLite gives an index up when it finds that it lacks its collation. This is never run.
                if !is_table {
                    let _ = database.prepare(&format!("REINDEX main.{}", quoted(&index)));
                }
                tables.insert(table);
            }
        }
        Ok(tables)
    }

    /// Whether `sql` would search in such an index all the same, as it does in one that is unique.
    pub(super) fn is_searched_by(&self, database: &Connection, sql: &str) -> bool {
        !self.names.is_empty() && self.searches_index(database, sql).unwrap_or(false)
    }

    /// Puts a temporary view before each of their tables. It is found before the table of its name, and
    /// no condition gets past its `LIMIT`.
    pub(super) fn hide_tables(&self, database: &Connection) -> Result<()> {
        // The database's own views would go straight to the tables, so each gets a temporary twin.
        let twins = column_of(database, VIEWS)?;
        let covers = self.tables.iter().map(|name| quoted(name));
        let covers = covers
            .map(|name| format!("CREATE TEMP VIEW {name} AS SELECT * FROM main.{name} LIMIT -1"));
        covers.chain(twins).try_for_each(|sql| database.execute(&sql, []).map(drop))
    }

    /// The error for a statement that cannot be kept from searching.
    pub(super) fn refusal(&self) -> QueryError {
        QueryError::Rejected(format!(
            "this would search an index in the order of the application's own collation ({}), and could \
             miss rows; put a + before the column, as in IN (SELECT +name FROM …), and leave out main.",
            self.names.join(", ")
        ))
    }

    /// Fails only for a statement that has no plan of its own, such as `EXPLAIN`.
    fn searches_index(&self, database: &Connection, sql: &str) -> Result<bool> {
        let mut explained = database.prepare(&format!("EXPLAIN {sql}"))?;
        let mut steps = explained.raw_query();

        let mut cursors = HashSet::new();
        while let Some(step) = steps.next()? {
            let (name, cursor): (String, i64) = (step.get("opcode")?, step.get("p1")?);
            let keys = step.get::<_, String>("p4").unwrap_or_default().to_ascii_lowercase();
            let is_own = |collation: &String| keys.contains(&collation.to_ascii_lowercase());

            if ["OpenRead", "ReopenIdx"].contains(&&*name) && self.names.iter().any(is_own) {
                cursors.insert(cursor);
            }
            if SEARCHING.contains(&&*name) && cursors.contains(&cursor) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What a result must say, if a stand-in has compared anything.
    pub(super) fn note(&self) -> Option<String> {
        self.is_used.load(atomic::Ordering::Relaxed).then(|| {
            let names = self.names.join(", ");
            format!("only the application has the collation {names}, so texts were compared by one like it, and their order may differ")
        })
    }
}

/// Its name is all that there is to go by.
fn comparison_for(name: &str) -> fn(&str, &str) -> Ordering {
    let name = name.to_ascii_lowercase();

    // Android's two ignore both case and accents.
    if ["localized", "phonebook"].contains(&&*name) {
        return |first, second| fold(first).cmp(&fold(second));
    }
    if ["nocase", "unicase", "icase", "insensitive", "_ci"].iter().any(|sign| name.contains(sign)) {
        return |first, second| first.to_lowercase().cmp(&second.to_lowercase());
    }
    |first, second| fold(first).cmp(&fold(second)).then_with(|| first.cmp(second))
}

fn column_of(database: &Connection, sql: &str) -> Result<Vec<String>> {
    database.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
