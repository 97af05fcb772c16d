//! The folder in which a node keeps its key and its store.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gcs_contract::{Ed25519Signer, Error, ErrorKind, Result};
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, ExposeSecretMut, SecretBox};

use crate::builder::Builder;
use crate::store::SqliteStore;

const KEY_FILE: &str = "node.key";
const STORE_FILE: &str = "store.db";

/// A folder that holds a node's key (`node.key`) and its SQLite store (`store.db`).
///
/// Whoever can write to it can approve anything, so it is made for its owner only, and is never
/// lent to a connector. Several processes may use it at once.
#[derive(Clone, Debug)]
pub struct Home {
    path: PathBuf,
}

impl Home {
    /// Opens the folder, or makes it. Fails if that is not possible.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut folders = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        let made = folders.recursive(true).create(path).and_then(|()| path.canonicalize());
        Ok(Self { path: made.map_err(|error| unusable(path, &error))? })
    }

    /// Whether `path` is a home that has been used.
    pub fn exists(path: impl AsRef<Path>) -> bool {
        path.as_ref().join(STORE_FILE).exists()
    }

    /// The folder's canonical path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A builder with this home's store and key, which are made on first use. It blocks.
    ///
    /// Fails if either cannot be read. A damaged or lost key is never replaced.
    pub fn builder(&self) -> Result<Builder> {
        // The key is made first, so a store without one has lost it.
        if Self::exists(&self.path) && !self.path.join(KEY_FILE).exists() {
            let message = format!(
                "{} has a store but no {KEY_FILE}; restore it from a backup",
                self.path.display()
            );
            return Err(Error::new(ErrorKind::Integrity, message));
        }
        let signer = self.signer()?;
        let store = self.path.join(STORE_FILE);
        // SQLite would make it readable by all, and it holds the arguments of waiting calls.
        self.create_private(&store, b"")?;
        let mut builder =
            Builder::new().store(SqliteStore::open(store)?).signer(signer).protect(&self.path);
        builder.sandbox_folder = Some(self.path.join("sandbox"));
        Ok(builder)
    }

    fn signer(&self) -> Result<Ed25519Signer> {
        let path = self.path.join(KEY_FILE);
        let fresh = Zeroizing::new(hex::encode(Ed25519Signer::generate()?.seed().expose_secret()));
        self.create_private(&path, fresh.as_bytes())?;
        let text = Zeroizing::new(std::fs::read(&path).map_err(|error| unusable(&path, &error))?);
        let mut seed = SecretBox::new(Box::new([0; 32]));
        hex::decode_to_slice(text.trim_ascii(), seed.expose_secret_mut()).map_err(|_| {
            let message = "is not a key of 64 hex digits; restore it from a backup";
            Error::new(ErrorKind::Integrity, format!("{} {message}", path.display()))
        })?;
        Ok(Ed25519Signer::from_seed(&seed))
    }

    /// The file appears whole or not at all, and of two racing processes the first wins.
    fn create_private(&self, path: &Path, content: &[u8]) -> Result<()> {
        if path.exists() {
            return Ok(());
        }
        let created = tempfile::NamedTempFile::new_in(&self.path).and_then(|mut file| {
            file.write_all(content)?;
            file.as_file().sync_all()?;
            // Closed first: closing a file later would drop the locks that SQLite holds on it.
            file.into_temp_path().persist_noclobber(path).map_err(|refused| refused.error)
        });
        match created {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                Err(unusable(path, &error))
            }
            _ => Ok(()),
        }
    }
}

fn unusable(path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Store, format!("cannot use {}: {error}", path.display()))
}
