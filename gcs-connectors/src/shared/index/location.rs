//! Where an index is kept, and making a new one in place of one that is of no use.

use std::fs::File;
use std::path::{Path, PathBuf};

use gcs_contract::Digest;
use gcs_intermediary::Permit;
use rusqlite::{Error, ErrorCode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::database::Database;

/// Raise this whenever a file would give other tokens or items than before.
const EDITION: u32 = 2;

/// `None` if there is nowhere to keep it. Its name stands for all else that decides what a file gives.
pub(super) fn of(permit: &Permit) -> Option<PathBuf> {
    let limits = permit.limits();
    let build = (EDITION, env!("CARGO_PKG_VERSION"), cfg!(feature = "documents"));
    let terms =
        (build, limits.max_description_bytes, limits.max_response_bytes, limits.max_nesting);

    let name = format!("index-{}.db", Digest::blake3_of(&terms).ok()?.short());
    Some(permit.cache_folder().ok()??.join(name))
}

/// The index at `path`; or, if none can be kept there, one that lasts as long as it is open.
pub(super) fn open<T: Clone + Serialize + DeserializeOwned>(
    path: Option<&Path>,
) -> Option<Database<T>> {
    let lasting = path.and_then(|path| {
        if path.exists() {
            match Database::open(path) {
                Err(error) if is_damage(&error) => std::fs::remove_file(path).ok()?,
                opened => return opened.ok(),
            }
        }
        create(path)?;
        Database::open(path).ok()
    });
    lasting.or_else(|| Database::open(Path::new("")).ok())
}

pub(super) fn is_damage(error: &Error) -> bool {
    matches!(error, Error::FromSqlConversionFailure(..))
        || matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        )
}

/// Makes an empty file for its owner alone, and deletes what earlier indexes have left beside it.
fn create(path: &Path) -> Option<()> {
    let others: Vec<_> =
        path.parent()?.read_dir().ok()?.flatten().map(|entry| entry.path()).collect();

    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    if options.write(true).create_new(true).open(path).is_err() {
        // Another process may have been first.
        return path.exists().then_some(());
    }

    for other in others {
        let _ = std::fs::remove_file(other);
    }
    Some(())
}
