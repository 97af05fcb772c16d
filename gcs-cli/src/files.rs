//! Reading and replacing whole text files.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use gcs_capability::{Error, Result, decode_text};

pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|error| unreadable(path, &error))?;
    Ok(decode_text(&bytes).ok_or_else(|| unreadable(path, &"it is not a text file"))?.into_owned())
}

fn unreadable(path: &Path, why: &dyn Display) -> Error {
    Error::invalid(format!("cannot read {}: {why}", path.display()))
}

/// Whoever reads the file meanwhile, or after a crash, sees the old text or the new.
pub(crate) fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || {
        // Not `NamedTempFile::new_in`, whose files only their owner can read.
        let folder = path.parent().unwrap_or(Path::new("."));
        let mut draft =
            tempfile::Builder::new().make_in(folder, |it| std::fs::File::create_new(it))?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| Error::invalid(format!("cannot write {}: {error}", path.display())))
}
