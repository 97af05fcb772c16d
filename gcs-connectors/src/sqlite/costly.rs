//! The functions whose time is the product of two arguments' lengths.
//!
//! SQLite can stop a statement only between its steps, and one such call can take hours. So each is
//! wrapped in one that first looks at the lengths, and then has another connection work it out.

use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Error, Result, params_from_iter};

use crate::shared::text::{Extent, encoding_of};

/// Each with how many arguments it has.
const FUNCTIONS: [(&str, i32); 11] = [
    ("glob", 2),
    ("instr", 2),
    ("json_patch", 2),
    ("jsonb_patch", 2),
    ("like", 2),
    ("like", 3),
    ("ltrim", 2),
    ("replace", 3),
    ("rtrim", 2),
    ("trim", 2),
    ("unhex", 2),
];
/// About a second's work at worst.
const MAX_PRODUCT: usize = 1 << 29;
/// From here on, a call first asks whether the statement is still wanted.
const SLOW_PRODUCT: usize = 1 << 16;

pub(super) fn guard(
    database: &Connection,
    max_length: i32,
    is_over: impl Fn() -> bool + Clone + Send + 'static,
) -> Result<()> {
    let plain = Connection::open_in_memory()?;
    plain.set_limit(rusqlite::limits::Limit::SQLITE_LIMIT_LENGTH, max_length)?;
    let plain = Arc::new(Mutex::new(plain));

    for (name, count) in FUNCTIONS {
        let sql = format!("SELECT \"{name}\"({})", vec!["?"; count as usize].join(", "));
        let plain = Arc::clone(&plain);
        let is_over = is_over.clone();

        let flags = FunctionFlags::SQLITE_UTF8
            | FunctionFlags::SQLITE_DETERMINISTIC
            | FunctionFlags::SQLITE_INNOCUOUS;
        database.create_scalar_function(name, count, flags, move |call| {
            let product = length(call.get_raw(0)).saturating_mul(length(call.get_raw(1)));
            if product > MAX_PRODUCT {
                return Err(Error::UserFunctionError(
                    format!("the arguments of {name} are too long").into(),
                ));
            }
            if product > SLOW_PRODUCT && is_over() {
                return Err(Error::SqliteFailure(
                    rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_INTERRUPT),
                    None,
                ));
            }
            work_out(&plain.lock(), &sql, call)
        })?;
    }
    Ok(())
}

fn work_out(plain: &Connection, sql: &str, call: &Context<'_>) -> Result<Value> {
    let arguments = (0..call.len()).map(|at| call.get_raw(at));
    plain.prepare_cached(sql)?.query_row(params_from_iter(arguments), |row| {
        Ok(match row.get_ref(0)? {
            // A database may hold text in a legacy encoding.
            ValueRef::Text(bytes) if str::from_utf8(bytes).is_err() => {
                Value::Text(encoding_of(bytes, None, Extent::Whole).decode(bytes).0.into())
            }
            _ => row.get(0)?,
        })
    })
}

fn length(value: ValueRef<'_>) -> usize {
    value.as_bytes().map_or(0, <[u8]>::len)
}
