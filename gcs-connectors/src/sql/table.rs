//! Rows, within their limits.

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::{Output, Permit};
use serde_json::{Value, json};

use super::{DEFAULT_ROWS, MAX_ROWS, Statement};

/// Beyond this, JavaScript and others round a JSON number.
const MAX_EXACT: u64 = 1 << 53;

/// Why there are no rows.
pub(super) enum Refusal {
    /// What the database said of the statement, from which a model can correct it.
    Said(String),
    Failed(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) fn answer(outcome: Result<Value, Refusal>) -> Result<Output> {
    match outcome {
        Ok(result) => Ok(Output::json(result)),
        Err(Refusal::Said(message)) => Ok(Output::json(json!({ "error": message })).into_error()),
        Err(Refusal::Failed(error)) => Err(error),
    }
}

pub(super) struct Table {
    pub(super) rows: Vec<Vec<Value>>,
    pub(super) max_rows: usize,
    bytes_left: usize,
    pub(super) is_cut: bool,
}

impl Table {
    /// It takes half of `max_response_bytes`, since escapes and framing come on top.
    pub(super) fn new(statement: &Statement, permit: &Permit) -> Self {
        let max_rows = statement.limit.unwrap_or(DEFAULT_ROWS);
        Self {
            rows: Vec::new(),
            max_rows,
            bytes_left: permit.limits().max_response_bytes / 2,
            is_cut: false,
        }
    }

    /// Whether the row got in. If not, no more are wanted.
    pub(super) fn push(&mut self, row: impl Iterator<Item = Value>) -> bool {
        let mut kept = Vec::new();
        for value in row {
            let left = self.bytes_left.checked_sub(value.to_string().len() + 12);
            self.is_cut |= left.is_none() || self.rows.len() == self.max_rows;
            if self.is_cut {
                return false;
            }
            self.bytes_left = left.unwrap_or(0);
            kept.push(value);
        }
        self.rows.push(kept);
        true
    }

    pub(super) fn with_columns(self, columns: &[impl AsRef<str>]) -> Value {
        let columns: Vec<_> = columns.iter().map(AsRef::as_ref).collect();
        json!({ "columns": columns, "rows": self.rows, "truncated": self.is_cut })
    }
}

pub(super) fn integer(number: i64) -> Value {
    if number.unsigned_abs() < MAX_EXACT { number.into() } else { number.to_string().into() }
}

/// A statement that describes columns, as [`schema`] takes them.
pub(super) fn describing(sql: &str, table: Option<&str>) -> Statement {
    Statement { sql: sql.into(), params: vec![table.into()], limit: Some(MAX_ROWS) }
}

/// From rows of table, kind, column, type, nullable, primary key and reference, in order of table.
pub(super) fn schema(rows: &[Value], wanted: Option<&str>) -> Result<Value> {
    if let Some(name) = wanted.filter(|_| rows.is_empty()) {
        return Err(Error::new(ErrorKind::NotFound, format!("there is no table or view {name:?}")));
    }
    let column = |row: &Value| {
        let is_so = |flag: &Value| *flag == true || *flag == 1;
        let mut column = json!({ "name": row[2], "type": row[3], "nullable": is_so(&row[4]), "primary_key": is_so(&row[5]) });
        if !row[6].is_null() {
            column["references"] = row[6].clone();
        }
        column
    };
    let tables = rows.chunk_by(|a, b| a[0] == b[0]).map(|rows| {
        json!({ "name": rows[0][0], "kind": rows[0][1], "columns": rows.iter().map(column).collect::<Vec<_>>() })
    });
    Ok(json!({ "tables": tables.collect::<Vec<_>>() }))
}
