//! The folders that the sandbox makes for a program.

use std::fs::{DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use gcs_contract::Result;

use super::support::unavailable;

/// What one run of a program has to itself. It is removed when this is dropped.
pub(super) struct RunFolder(PathBuf);

impl RunFolder {
    pub(super) fn in_folder(parent: &Path) -> Result<Self> {
        let making = tempfile::Builder::new()
            .prefix("gcs-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(made(parent)?);
        Ok(Self(making.map_err(unavailable)?.keep()))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        remove(&self.0);
    }
}

/// Makes `folder` for this user alone, and returns where it really is.
pub(super) fn made(folder: &Path) -> Result<PathBuf> {
    let making = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    making
        .and_then(|()| folder.canonicalize())
        .map_err(|error| unavailable(format!("{}: {error}", folder.display())))
}

/// Removes a folder that a program has used, and that no program uses any more.
pub(super) fn remove(folder: &Path) {
    if std::fs::remove_dir_all(folder).is_ok() {
        return;
    }

    // The program may have made folders that cannot be entered or changed.
    let mut pending = vec![folder.to_owned()];
    while let Some(next) = pending.pop() {
        let _ = std::fs::set_permissions(&next, Permissions::from_mode(0o700));
        let entries = next.read_dir().into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        pending.extend(folders.map(|entry| entry.path()));
    }
    let _ = std::fs::remove_dir_all(folder);
}
