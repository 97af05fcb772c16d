//! What SQLite's errors mean for a call.

use gcs_contract::{Error, ErrorKind};
use rusqlite::ErrorCode;

use super::memory;
use crate::shared::sql::table::QueryError;

pub(super) fn refusal(error: rusqlite::Error) -> QueryError {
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

pub(super) fn too_much_memory() -> QueryError {
    let most = memory::MAX_BYTES >> 20;
    let message = format!("the statement needs too much memory (queries share {most} MiB)");
    QueryError::Failed(Error::new(ErrorKind::LimitExceeded, message))
}
