//! A preopened folder in which nothing can be changed. What is not implemented here is refused.

use std::any::Any;
use std::path::PathBuf;

use async_trait::async_trait;
use wasmi_wasi::wasi_common::dir::{OpenResult, ReaddirCursor, ReaddirEntity};
use wasmi_wasi::wasi_common::file::{FdFlags, FileType, Filestat, OFlags};
use wasmi_wasi::wasi_common::{Error, ErrorExt, WasiDir, WasiFile};

pub(super) struct ReadOnly<T: ?Sized>(pub(super) Box<T>);

/// Whether a file that is opened in this way can be made or changed.
pub(super) fn opens_to_change(open: OFlags, write: bool, flags: FdFlags) -> bool {
    write || open.intersects(OFlags::CREATE | OFlags::TRUNCATE) || flags.contains(FdFlags::APPEND)
}

#[async_trait]
impl WasiDir for ReadOnly<dyn WasiDir> {
    fn as_any(&self) -> &dyn Any {
        self
    }

    async fn open_file(
        &self,
        follow: bool,
        path: &str,
        open: OFlags,
        _read: bool,
        write: bool,
        flags: FdFlags,
    ) -> Result<OpenResult, Error> {
        if opens_to_change(open, write, flags) {
            return Err(Error::perm());
        }
        // Opening a pipe would block this thread for ever.
        let kind = self.0.get_path_filestat(path, follow).await?.filetype;
        if !matches!(kind, FileType::Directory | FileType::RegularFile) {
            return Err(Error::perm());
        }
        Ok(match self.0.open_file(follow, path, open, true, false, flags).await? {
            OpenResult::Dir(inner) => OpenResult::Dir(Box::new(ReadOnly(inner))),
            OpenResult::File(inner) => OpenResult::File(Box::new(ReadOnly(inner))),
        })
    }

    async fn readdir(
        &self,
        cursor: ReaddirCursor,
    ) -> Result<Box<dyn Iterator<Item = Result<ReaddirEntity, Error>> + Send>, Error> {
        self.0.readdir(cursor).await
    }

    async fn read_link(&self, path: &str) -> Result<PathBuf, Error> {
        self.0.read_link(path).await
    }

    async fn get_filestat(&self) -> Result<Filestat, Error> {
        self.0.get_filestat().await
    }

    async fn get_path_filestat(&self, path: &str, follow: bool) -> Result<Filestat, Error> {
        self.0.get_path_filestat(path, follow).await
    }
}

/// Even a file that is open only for reading could have its times set.
#[async_trait]
impl WasiFile for ReadOnly<dyn WasiFile> {
    fn as_any(&self) -> &dyn Any {
        self
    }

    async fn get_filetype(&self) -> Result<FileType, Error> {
        self.0.get_filetype().await
    }

    async fn get_filestat(&self) -> Result<Filestat, Error> {
        self.0.get_filestat().await
    }

    async fn read_vectored<'a>(
        &self,
        buffers: &mut [std::io::IoSliceMut<'a>],
    ) -> Result<u64, Error> {
        self.0.read_vectored(buffers).await
    }

    async fn read_vectored_at<'a>(
        &self,
        buffers: &mut [std::io::IoSliceMut<'a>],
        offset: u64,
    ) -> Result<u64, Error> {
        self.0.read_vectored_at(buffers, offset).await
    }

    async fn seek(&self, to: std::io::SeekFrom) -> Result<u64, Error> {
        self.0.seek(to).await
    }
}
