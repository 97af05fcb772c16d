//! A SQLite file, also while its application has it open. Nothing is written to it or beside it.

mod costly;
mod memory;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use base64::Engine;
use gcs_contract::{
    ConnectorRecord, Error, ErrorKind, FileMode, FolderReference, Plan, ProviderId, Result,
};
use gcs_intermediary::{Connector, Discovery, Grant, Output, Permit, PlanRequest, Skipped};
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Value as Stored, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::shared::local::{LocalCall, LocalSource};
use crate::shared::settings::is_default;
use crate::shared::sql::table::{self, QueryError, Table};
use crate::shared::sql::{self, NamedQuery, Request, Statement};
use crate::shared::text::{Extent, encoding_of};
use memory::MemoryBound;

/// The time and the memory are looked at once in so many steps, each of which may add 16 MiB.
const STEPS_PER_LOOK: i32 = 16;
/// A query that is younger cannot have taken much, so the memory that is used up is another's.
const INNOCENT_TIME: Duration = Duration::from_millis(10);
/// How often one that was stopped beside others is tried again.
const MEMORY_RETRIES: usize = 2;
/// The pragmas that only describe, whatever their argument.
const DESCRIBING: &str = "compile_options data_version foreign_key_check foreign_key_list function_list index_info index_list index_xinfo integrity_check page_count quick_check table_info table_list table_xinfo";
/// Those that do when they have none.
const ASKING: &str =
    "application_id encoding foreign_keys journal_mode page_size schema_version user_version";
const TABLES: &str =
    "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'
    AND (?1 IS NULL OR name = ?1 COLLATE NOCASE) ORDER BY name";
const COLUMNS: &str = r#"SELECT t.name, t.type, c.name, c.type, NOT c."notnull", c.pk > 0,
    (SELECT f."table" || coalesce('.' || f."to", '') FROM pragma_foreign_key_list(t.name) f WHERE f."from" = c.name)
    FROM sqlite_schema t, pragma_table_xinfo(t.name) c WHERE t.name = ?1 AND t.type != 'trigger' AND c.hidden != 1 ORDER BY c.cid"#;

/// The settings of a [`SqliteConnector`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SqliteSettings {
    /// The database file.
    pub path: PathBuf,
    /// The provider. It defaults to the connector's name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provider: Option<ProviderId>,
    /// Fixed statements, by name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub queries: BTreeMap<String, NamedQuery>,
}

impl SqliteSettings {
    /// The file at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), provider: None, queries: BTreeMap::new() }
    }
}

/// Offers `database.schema.read`, `database.query.readonly` and named queries over a SQLite file.
#[derive(Clone, Debug)]
pub struct SqliteConnector {
    local: LocalSource,
    queries: BTreeMap<String, NamedQuery>,
}

impl SqliteConnector {
    /// Fails if `name` is no connector name, or the path is a folder.
    pub fn new(name: &str, settings: SqliteSettings) -> Result<Self> {
        if settings.path.is_dir() {
            return Err(Error::invalid(format!(
                "{} is a folder; name the database file",
                settings.path.display()
            )));
        }
        let local = LocalSource::new(
            name,
            "sqlite",
            settings.provider.as_ref(),
            FolderReference::new(settings.path),
            &["database_records"],
        )?;
        Ok(Self { local, queries: settings.queries })
    }
}

#[async_trait]
impl Connector for SqliteConnector {
    fn record(&self) -> ConnectorRecord {
        self.local.record.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        sql::discover(&self.local.record, "SQLite", "?1, ?2 and so on", &self.queries, |it| {
            self.local.declare_in(&mut it.contract).map(drop)
        })
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        sql::plan(request, self.local.step("", FileMode::Read))
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let work = |call: &LocalCall<'_>| {
            let (request, permit) = (Request::of(call.permit)?, call.permit);
            let path = call.folder.locate("")?;
            table::output(with_database(&path, permit, |database| match &request {
                Request::Query(statement) => run(database, statement, permit),
                Request::Schema(name) => schema(database, name.as_deref(), permit),
            }))
        };
        self.local.run(permit, work).await
    }
}

/// A file that nobody is changing is read without locks. One that is locked is read from a copy.
fn with_database(
    path: &Path,
    permit: &Permit,
    work: impl Fn(&Connection) -> Result<Value, QueryError>,
) -> Result<Value, QueryError> {
    let beside = |path: &Path, suffix: &str| {
        PathBuf::from([path.as_os_str(), suffix.as_ref()].join("".as_ref() as &std::ffi::OsStr))
    };
    let suffixes = ["", "-wal", "-journal"];
    let stamp = || {
        suffixes.map(|it| beside(path, it).metadata().ok().map(|it| (it.len(), it.modified().ok())))
    };
    let is_locked = |outcome: &Result<_, _>| matches!(outcome, Err(QueryError::Failed(error)) if error.kind() == ErrorKind::Conflict);
    let attempt = |path: &Path, options| within_memory(path, options, permit, &work);
    let before = stamp();
    if let [_, None, None | Some((0, _))] = before {
        let outcome = attempt(path, "mode=ro&immutable=1");
        if stamp() == before {
            return outcome;
        }
    }
    let mut outcome = attempt(path, "mode=ro");
    for _ in 0..5 {
        if !is_locked(&outcome) {
            break;
        }
        let failed = |error| {
            Error::new(
                ErrorKind::Unavailable,
                format!("the database is locked, and cannot be copied: {error}"),
            )
        };
        permit.check_active()?;
        let (before, scratch) =
            (stamp(), tempfile::Builder::new().prefix("gcs-").tempdir().map_err(failed)?);
        let copy = scratch.path().join("copy");
        let mut present = suffixes.iter().zip(&before).filter(|(_, stamp)| stamp.is_some());
        let copied = present.try_for_each(|(suffix, _)| {
            copy_privately(&beside(path, suffix), &beside(&copy, suffix))
        });
        if stamp() == before {
            // SQLite must be able to finish or undo what the journal holds.
            outcome = copied.map_err(failed).map(|()| attempt(&copy, "mode=rw"))?;
        }
    }
    outcome
}

/// Queries share their memory, so one that was stopped beside others may not be the one to blame.
fn within_memory(
    path: &Path,
    options: &str,
    permit: &Permit,
    work: &impl Fn(&Connection) -> Result<Value, QueryError>,
) -> Result<Value, QueryError> {
    for _ in 0..=MEMORY_RETRIES {
        let memory = MemoryBound::enter();
        let outcome = work(&open(path, options, permit, &memory).map_err(refusal)?);

        // The progress handler stops it for either reason.
        let is_stopped = matches!(&outcome, Err(QueryError::Failed(error)) if error.kind() == ErrorKind::Timeout);
        permit.check_active()?;
        if !is_stopped || permit.time_left().is_zero() {
            return outcome;
        }
        if memory.was_alone() {
            break;
        }
    }
    Err(too_much_memory())
}

fn copy_privately(from: &Path, to: &Path) -> std::io::Result<()> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    std::io::copy(
        &mut std::fs::File::open(from)?,
        &mut options.write(true).create_new(true).open(to)?,
    )
    .map(drop)
}

fn open(
    path: &Path,
    options: &str,
    permit: &Permit,
    memory: &MemoryBound,
) -> rusqlite::Result<Connection> {
    let uri =
        url::Url::from_file_path(path).map_err(|()| rusqlite::Error::InvalidPath(path.into()))?;
    let access = if options == "mode=rw" {
        OpenFlags::SQLITE_OPEN_READ_WRITE
    } else {
        OpenFlags::SQLITE_OPEN_READ_ONLY
    };
    let mut database = Connection::open_with_flags(
        format!("{uri}?{options}"),
        access | OpenFlags::SQLITE_OPEN_URI,
    )?;
    database.busy_timeout(Duration::from_millis(200))?;
    database.execute_batch(
        "PRAGMA query_only = ON; PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON",
    )?;
    database.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    let max_length = permit.limits().max_response_bytes.try_into().unwrap_or(i32::MAX);
    database.set_limit(Limit::SQLITE_LIMIT_LENGTH, max_length)?;

    let began = Instant::now();
    let time_left = permit.time_left();
    let is_too_large = memory.is_passed();
    let is_over = move || {
        let age = began.elapsed();
        age > time_left || (age > INNOCENT_TIME && is_too_large())
    };
    costly::guard(&database, max_length, is_over)?;
    database.progress_handler(STEPS_PER_LOOK, Some(is_over))?;
    database.authorizer(Some(|context: AuthContext<'_>| {
        let is_among =
            |list: &str, name: &str| list.split(' ').any(|it| it.eq_ignore_ascii_case(name));
        match context.action {
            AuthAction::Pragma { pragma_name: name, pragma_value: value }
                if is_among(DESCRIBING, name) || (value.is_none() && is_among(ASKING, name)) =>
            {
                Authorization::Allow
            }
            AuthAction::Pragma { .. }
            | AuthAction::Attach { .. }
            | AuthAction::Detach { .. }
            | AuthAction::Transaction { .. }
            | AuthAction::Savepoint { .. } => Authorization::Deny,
            _ => Authorization::Allow,
        }
    }))?;
    Ok(database)
}

fn run(database: &Connection, statement: &Statement, permit: &Permit) -> Result<Value, QueryError> {
    let mut prepared = database.prepare(&statement.sql).map_err(refusal)?;
    if !prepared.readonly() || prepared.column_count() == 0 {
        return Err(QueryError::Rejected(
            "the database is read-only, and only a statement that returns rows can run".into(),
        ));
    }
    let columns: Vec<String> = prepared.column_names().map(Into::into).collect();
    let mut rows = prepared
        .query(rusqlite::params_from_iter(statement.params.iter().map(stored)))
        .map_err(refusal)?;
    let mut table = Table::new(statement, permit);
    while let Some(row) = rows.next().map_err(refusal)? {
        if !table.push((0..columns.len()).filter_map(|at| row.get_ref(at).ok()).map(value)) {
            break;
        }
    }
    Ok(table.with_columns(&columns))
}

fn schema(
    database: &Connection,
    wanted: Option<&str>,
    permit: &Permit,
) -> Result<Value, QueryError> {
    let rows_of = |sql, name| {
        run(database, &table::schema_statement(sql, name), permit)
            .map(|it| it["rows"].as_array().cloned().unwrap_or_default())
    };
    let (tables, mut columns, mut skipped) = (rows_of(TABLES, wanted)?, Vec::new(), Vec::new());
    for name in tables.iter().filter_map(|row| row[0].as_str()) {
        match rows_of(COLUMNS, Some(name)) {
            Err(QueryError::Rejected(reason)) if wanted.is_none() => {
                skipped.push(Skipped::new(name, reason))
            }
            rows => columns.extend(rows?),
        }
    }
    let mut schema = table::schema(&columns, wanted)?;
    if !skipped.is_empty() {
        schema["skipped"] = json!(skipped);
    }
    Ok(schema)
}

fn stored(value: &Value) -> Stored {
    match value {
        Value::Null => Stored::Null,
        Value::Bool(flag) => Stored::Integer((*flag).into()),
        Value::Number(number) => number
            .as_i64()
            .map_or_else(|| Stored::Real(number.as_f64().unwrap_or_default()), Stored::Integer),
        Value::String(text) => Stored::Text(text.clone()),
        other => Stored::Text(other.to_string()),
    }
}

fn value(stored: ValueRef<'_>) -> Value {
    match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => table::integer(number),
        ValueRef::Real(number) if number.is_finite() => number.into(),
        ValueRef::Real(number) => number.to_string().into(),
        ValueRef::Text(bytes) => match str::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(_) => encoding_of(bytes, None, Extent::Whole).decode(bytes).0.into(),
        },
        ValueRef::Blob(bytes) => {
            json!({ "base64": base64::engine::general_purpose::STANDARD.encode(bytes) })
        }
    }
}

fn refusal(error: rusqlite::Error) -> QueryError {
    let failed = |kind, message: &str| QueryError::Failed(Error::new(kind, message));
    match error.sqlite_error_code() {
        Some(
            ErrorCode::DatabaseBusy
            | ErrorCode::DatabaseLocked
            | ErrorCode::CannotOpen
            | ErrorCode::ReadOnly
            | ErrorCode::FileLockingProtocolFailed,
        ) => failed(ErrorKind::Conflict, "the database cannot be opened for reading just now"),
        Some(ErrorCode::NotADatabase) => {
            failed(ErrorKind::InvalidInput, "the file is no SQLite database, or an encrypted one")
        }
        Some(ErrorCode::OperationInterrupted) => failed(
            ErrorKind::Timeout,
            "the statement ran out of time (the lower of its timeout_ms and limits.call_timeout_ms)",
        ),
        Some(ErrorCode::OutOfMemory) => too_much_memory(),
        Some(ErrorCode::AuthorizationForStatementDenied) => {
            QueryError::Rejected("not authorized: the database is read-only".into())
        }
        _ => QueryError::Rejected(error.to_string()),
    }
}

fn too_much_memory() -> QueryError {
    let most = memory::MAX_BYTES >> 20;
    let message = format!("the statement needs too much memory (queries share {most} MiB)");
    QueryError::Failed(Error::new(ErrorKind::LimitExceeded, message))
}
