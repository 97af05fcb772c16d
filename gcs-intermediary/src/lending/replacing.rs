//! Replacing a file so that a reader, or a crash, sees either the old content or the new.

use std::io::{self, Read, Write};
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions};
use gcs_contract::{Error, ErrorKind, Result};

use crate::services::random_hex;

pub(super) fn replace(
    root: &Dir,
    target: &Path,
    limit: usize,
    change: impl FnOnce(Option<Vec<u8>>) -> Result<Vec<u8>>,
    check_active: impl Fn() -> Result<()>,
) -> Result<()> {
    let failed = |error: io::Error| {
        Error::new(
            ErrorKind::Unavailable,
            format!("{} cannot be written: {error}", target.display()),
        )
    };
    // Our own calls, in any process, take turns. Other programs are only noticed.
    let folder = root.open(".").map(cap_std::fs::File::into_std).ok();
    folder.iter().for_each(|folder| drop(folder.lock()));
    let before = root.metadata(target).ok();
    let old = match &before {
        None => None,
        Some(it) if !it.is_file() || it.permissions().readonly() => {
            return Err(failed(io::Error::other("it is read-only, or no file")));
        }
        Some(it) if it.len() > limit as u64 => {
            return Err(Error::limit(
                "the file is too large to change",
                "max_description_bytes",
                limit,
            ));
        }
        Some(_) => Some(read(root, target, limit).map_err(failed)?),
    };
    let new = change(old.clone())?;
    let draft = target.with_file_name(format!(".gcs-{}.tmp", random_hex::<8>()?));
    let write = || {
        let mut file = root.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
        before.iter().try_for_each(|it| file.set_permissions(it.permissions()))?;
        file.write_all(&new)?;
        file.sync_all()
    };
    let done = write().map_err(failed).and_then(|()| check_active()).and_then(|()| {
        if read(root, target, limit).ok() != old {
            return Err(Error::new(
                ErrorKind::Conflict,
                "another program changed the file meanwhile",
            ));
        }
        root.rename(&draft, root, target).map_err(failed)
    });
    match done {
        Ok(()) => folder.iter().for_each(|folder| drop(folder.sync_all())),
        Err(_) => drop(root.remove_file(&draft)),
    }
    done
}

fn read(root: &Dir, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    root.open(path)?.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    Ok(bytes)
}
