//! Making files and folders that only their owner can read.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gcs_contract::{Error, ErrorKind, Result};
use tempfile::{NamedTempFile, TempPath};

/// Makes the folder if it is missing, and returns its canonical path.
pub(super) fn create_folder(path: &Path) -> Result<PathBuf> {
    let mut builder = std::fs::DirBuilder::new();
    builder.recursive(true);
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);

    builder.create(path).map_err(|error| unusable(path, &error))?;
    path.canonicalize().map_err(|error| unusable(path, &error))
}

/// Makes the file `name` in `folder` if it is missing, and returns its path.
///
/// The file appears whole or not at all, and of two racing processes the first wins.
pub(super) fn create_file(folder: &Path, name: &str, content: &[u8]) -> Result<PathBuf> {
    let path = folder.join(name);
    if path.exists() {
        return Ok(path);
    }

    let created = draft(folder, content).and_then(|file| Ok(file.persist_noclobber(&path)?));
    match created {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(unusable(&path, &error)),
        _ => Ok(path),
    }
}

/// A temporary file in `folder`.
///
/// It is closed already, since closing it later would drop the locks that SQLite holds on it.
pub(super) fn draft(folder: &Path, content: &[u8]) -> io::Result<TempPath> {
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}

/// The error for a part of the home that cannot be read or written.
pub(super) fn unusable(path: &Path, why: &dyn std::fmt::Display) -> Error {
    Error::new(ErrorKind::Store, format!("cannot use {}: {why}", path.display()))
}
