//! A preopened folder in which a module can change all but the protected files.

use std::any::Any;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use gcs_contract::protected_files::{
    changes_protection, holds_protected, is_in_git_folder, protected_part, would_found_repository,
};
use wasmi_wasi::wasi_common::dir::{OpenResult, ReaddirCursor, ReaddirEntity};
use wasmi_wasi::wasi_common::file::{FdFlags, Filestat, OFlags};
use wasmi_wasi::wasi_common::{Error, ErrorExt, SystemTimeSpec, WasiDir};

use super::read_only::{ReadOnly, opens_to_change};

pub(super) struct Guarded {
    inner: Box<dyn WasiDir>,
    /// The same folder, for finding where a path leads.
    handle: wasmi_wasi::Dir,
    /// Where it is, with the preopened folder as the root.
    path: PathBuf,
}

impl Guarded {
    pub(super) fn new(handle: wasmi_wasi::Dir) -> std::io::Result<Self> {
        let inner = Box::new(wasmi_wasi::dir::Dir::from_cap_std(handle.try_clone()?));
        Ok(Self { inner, handle, path: "/".into() })
    }

    /// Where `path` leads. A link at its end that leads nowhere cannot be followed.
    fn locate(&self, path: &str, follows: bool) -> Result<PathBuf, Error> {
        let path = Path::new(path);
        let is_link = self.handle.symlink_metadata(path).is_ok_and(|found| found.is_symlink());

        let real = match path.parent().zip(path.file_name()) {
            Some((folder, name)) if !(follows && is_link) => {
                self.handle.canonicalize(Path::new(".").join(folder))?.join(name)
            }
            _ => self.handle.canonicalize(path)?,
        };
        Ok(self.path.join(real).components().collect())
    }

    /// The same, unless that is protected.
    fn changeable(&self, path: &str, follows: bool) -> Result<PathBuf, Error> {
        let place = self.locate(path, follows)?;
        if is_protected(&place) { Err(Error::perm()) } else { Ok(place) }
    }
}

fn is_protected(place: &Path) -> bool {
    protected_part(place, Path::new("/")).is_some() || would_found_repository(place)
}

fn as_guarded(folder: &dyn WasiDir) -> Result<&Guarded, Error> {
    folder.as_any().downcast_ref().ok_or_else(Error::perm)
}

#[async_trait]
impl WasiDir for Guarded {
    fn as_any(&self) -> &dyn Any {
        self
    }

    async fn open_file(
        &self,
        follow: bool,
        path: &str,
        open: OFlags,
        read: bool,
        write: bool,
        flags: FdFlags,
    ) -> Result<OpenResult, Error> {
        let place = self.locate(path, follow)?;
        let is_protected = is_protected(&place);
        let changes = opens_to_change(open, write, flags);
        if is_protected && changes {
            return Err(Error::perm());
        }

        Ok(match self.inner.open_file(follow, path, open, read, write, flags).await? {
            OpenResult::Dir(inner) => {
                let handle = self.handle.open_dir(path)?;
                OpenResult::Dir(Box::new(Self { inner, handle, path: place }))
            }
            OpenResult::File(file) if is_protected => OpenResult::File(Box::new(ReadOnly(file))),
            file => file,
        })
    }

    async fn create_dir(&self, path: &str) -> Result<(), Error> {
        self.changeable(path, false)?;
        self.inner.create_dir(path).await
    }

    async fn remove_dir(&self, path: &str) -> Result<(), Error> {
        self.changeable(path, false)?;
        self.inner.remove_dir(path).await
    }

    async fn unlink_file(&self, path: &str) -> Result<(), Error> {
        self.changeable(path, false)?;
        self.inner.unlink_file(path).await
    }

    async fn rename(&self, path: &str, folder: &dyn WasiDir, new_path: &str) -> Result<(), Error> {
        let folder = as_guarded(folder)?;
        let from = self.changeable(path, false)?;
        let to = folder.changeable(new_path, false)?;

        let is_file = self.handle.symlink_metadata(path)?.is_file();
        let carries_protected =
            holds_protected(&from) || holds_protected(&to) || changes_protection(&from, &to);
        if !is_file && carries_protected {
            return Err(Error::perm());
        }
        self.inner.rename(path, &*folder.inner, new_path).await
    }

    async fn hard_link(
        &self,
        path: &str,
        folder: &dyn WasiDir,
        new_path: &str,
    ) -> Result<(), Error> {
        let folder = as_guarded(folder)?;
        self.changeable(path, false)?;
        folder.changeable(new_path, false)?;

        if !self.handle.symlink_metadata(path)?.is_file() {
            return Err(Error::perm());
        }
        self.inner.hard_link(path, &*folder.inner, new_path).await
    }

    async fn symlink(&self, target: &str, path: &str) -> Result<(), Error> {
        let place = self.changeable(path, false)?;
        if holds_protected(&place) || is_in_git_folder(&place) {
            return Err(Error::perm());
        }
        self.inner.symlink(target, path).await
    }

    async fn set_times(
        &self,
        path: &str,
        accessed: Option<SystemTimeSpec>,
        changed: Option<SystemTimeSpec>,
        follow: bool,
    ) -> Result<(), Error> {
        self.changeable(path, follow)?;
        self.inner.set_times(path, accessed, changed, follow).await
    }

    async fn readdir(
        &self,
        cursor: ReaddirCursor,
    ) -> Result<Box<dyn Iterator<Item = Result<ReaddirEntity, Error>> + Send>, Error> {
        self.inner.readdir(cursor).await
    }

    async fn read_link(&self, path: &str) -> Result<PathBuf, Error> {
        self.inner.read_link(path).await
    }

    async fn get_filestat(&self) -> Result<Filestat, Error> {
        self.inner.get_filestat().await
    }

    async fn get_path_filestat(&self, path: &str, follow: bool) -> Result<Filestat, Error> {
        self.inner.get_path_filestat(path, follow).await
    }
}
