//! Changing a file in a lent folder without losing what another program writes to it meanwhile.

use std::io::{self, Read};
use std::path::Path;

use cap_std::fs::{Dir, Metadata};
use gcs_contract::{Error, ErrorKind, Result};

use crate::files::Draft;

/// Replaces `target` with what `change` makes of its content, or of `None` if it is new.
pub(super) fn update_file(
    root: &Dir,
    target: &Path,
    limit: usize,
    change: impl FnOnce(Option<Vec<u8>>) -> Result<Vec<u8>>,
    check_active: impl Fn() -> Result<()>,
) -> Result<()> {
    let failed = |error| unwritable(target, &error);

    // Our own calls, in any process, take turns where folders can be locked.
    let turn = root.open(".").map(cap_std::fs::File::into_std);
    if let Ok(folder) = &turn {
        let _ = folder.lock();
    }

    let metadata = root.metadata(target).ok();
    let old = match &metadata {
        Some(metadata) => {
            check_changeable(target, metadata, limit)?;
            Some(read(root, target, limit).map_err(failed)?)
        }
        None => None,
    };
    let new = change(old.clone())?;

    let permissions = metadata.map(|metadata| metadata.permissions());
    let draft = Draft::write(root, target, &new, permissions).map_err(failed)?;
    check_active()?;

    // Other programs take no lock, so their changes can only be noticed, as late as possible.
    if read(root, target, limit).ok() != old {
        return Err(Error::new(ErrorKind::Conflict, "another program changed the file meanwhile"));
    }
    draft.put_in_place().map_err(failed)
}

fn check_changeable(target: &Path, metadata: &Metadata, limit: usize) -> Result<()> {
    if !metadata.is_file() || metadata.permissions().readonly() {
        return Err(unwritable(target, &io::Error::other("it is read-only, or no file")));
    }
    if metadata.len() > limit as u64 {
        return Err(Error::limit(
            "the file is too large to change",
            "max_description_bytes",
            limit,
        ));
    }
    Ok(())
}

fn read(root: &Dir, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    root.open(path)?.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn unwritable(target: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Unavailable, format!("{} cannot be written: {error}", target.display()))
}
