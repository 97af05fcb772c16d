//! The model's files, each with the hash that it must have.

use std::io::{self, Read, Write};
use std::path::Path;

use gcs_contract::{Digest, Error, ErrorKind, Result};

#[derive(Clone, Copy)]
pub(super) struct PinnedFile {
    pub(super) name: &'static str,
    pub(super) bytes: usize,
    pub(super) sha256: &'static str,
}

pub(super) const VOCABULARY: PinnedFile = PinnedFile {
    name: "vocab.txt",
    bytes: 231_508,
    sha256: "sha256:07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
};
pub(super) const WEIGHTS: PinnedFile = PinnedFile {
    name: "model.safetensors",
    bytes: 90_868_376,
    sha256: "sha256:53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
};
pub(super) static FILES: [PinnedFile; 2] = [VOCABULARY, WEIGHTS];

impl PinnedFile {
    pub(super) fn read_in(&self, folder: &Path) -> Result<Vec<u8>> {
        let path = folder.join(self.name);
        let mut bytes = Vec::with_capacity(self.bytes + 1);

        let read = std::fs::File::open(&path)
            .and_then(|file| file.take(self.bytes as u64 + 1).read_to_end(&mut bytes));
        read.map_err(|error| Error::invalid(format!("cannot read {}: {error}", path.display())))?;
        self.check(&bytes).map(|()| bytes)
    }

    /// It replaces the file at once, and only with the pinned content.
    pub(super) fn write_in(&self, folder: &Path, bytes: &[u8]) -> Result<()> {
        self.check(bytes)?;

        let writing = || -> io::Result<()> {
            std::fs::create_dir_all(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(bytes)?;
            draft.as_file().sync_all()?;
            draft.persist(folder.join(self.name)).map(drop).map_err(|refused| refused.error)
        };
        writing().map_err(|error| {
            Error::new(ErrorKind::Store, format!("cannot write to {}: {error}", folder.display()))
        })
    }

    fn check(&self, bytes: &[u8]) -> Result<()> {
        let hash = Digest::sha256(bytes).to_string();
        if hash != self.sha256 {
            let message =
                format!("{} has the hash {hash}, and not the pinned {}", self.name, self.sha256);
            return Err(Error::new(ErrorKind::Integrity, message));
        }
        Ok(())
    }
}
