//! An open file or directory that stops working when its call ends.

use std::fmt;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use gcs_contract::Result;

use super::loan::Loan;

/// An open file or directory. Once its call has ended, every use of it fails.
pub struct LentFile {
    file: File,
    loan: Arc<Loan>,
}

impl LentFile {
    pub(super) fn new(file: File, loan: Arc<Loan>) -> Self {
        Self { file, loan }
    }

    /// Its size, times and kind.
    pub fn metadata(&self) -> io::Result<Metadata> {
        self.while_lent()?.metadata()
    }

    /// The system's handle, for a library that takes nothing else. Fails once the call has ended.
    ///
    /// No system can take back a duplicate of it, so whatever gets one must end with the call.
    pub fn handle(&self) -> Result<&File> {
        self.loan.check_open().map(|()| &self.file)
    }

    fn while_lent(&self) -> io::Result<&File> {
        self.handle().map_err(io::Error::other)
    }
}

impl Read for &LentFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.while_lent()?.read(buffer)
    }
}

impl Read for LentFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.while_lent()?.read(buffer)
    }
}

impl Seek for &LentFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.while_lent()?.seek(position)
    }
}

impl Seek for LentFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.while_lent()?.seek(position)
    }
}

impl fmt::Debug for LentFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LentFile").finish_non_exhaustive()
    }
}
