//! The folder in which a node keeps its key and its store.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use gcs_contract::{Ed25519Signer, Error, ErrorKind, PublicKey, Result, Signer};
use gcs_intermediary::{Builder, SqliteStore, Store};
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, ExposeSecretMut, SecretBox};

const KEY_FILE: &str = "node.key";
const TRUSTED_FILE: &str = "trusted.keys";
const STORE_FILE: &str = "store.db";
const MARK_FILE: &str = "mark.db";
const LOCK_FILE: &str = "store.lock";

/// A folder that holds a node's key (`node.key`), its SQLite store (`store.db`), and the high-water
/// mark by which it notices an older store (`mark.db`).
///
/// Whoever can write to it can approve anything, so it is made for its owner only, and is never
/// lent to a connector. Several processes may use it at once.
#[derive(Clone, Debug)]
pub struct Home {
    path: PathBuf,
    /// Every process that has the store open holds a shared lock on this, where files can be locked.
    presence: OnceLock<Option<Arc<File>>>,
}

impl Home {
    /// Opens the folder, or makes it. Fails if that is not possible.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut folders = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        let made = folders.recursive(true).create(path).and_then(|()| path.canonicalize());
        let path = made.map_err(|error| unusable(path, &error))?;
        Ok(Self { path, presence: OnceLock::new() })
    }

    /// Whether `path` is a home that has been used.
    pub fn exists(path: impl AsRef<Path>) -> bool {
        [STORE_FILE, KEY_FILE].iter().any(|name| path.as_ref().join(name).exists())
    }

    /// The folder's canonical path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A builder with this home's store and key, which are made on first use. It blocks.
    ///
    /// Fails if either cannot be read. A damaged or lost key is never replaced.
    pub fn builder(&self) -> Result<Builder> {
        self.builder_on(Arc::new(self.store()?))
    }

    /// Likewise, with another store in place of its own.
    pub fn builder_on(&self, store: Arc<dyn Store>) -> Result<Builder> {
        let mut builder =
            Builder::new().shared_store(store).signer(self.signer()?).protect(&self.path);
        if let Some(lock) = self.presence() {
            builder = builder.hold_lock(Arc::clone(lock));
        }
        let mark = self.open_private(MARK_FILE).map_err(|error| {
            let advice = "if it is corrupt, delete it, and the store is then taken as it is";
            Error::new(ErrorKind::Store, format!("{error}; {advice}"))
        })?;
        builder = builder.mark_store(mark);
        builder = builder.sandbox_folder(self.path.join("sandbox"));
        Ok(self.trusted_keys()?.into_iter().fold(builder, Builder::trust_node))
    }

    /// Its own store. It blocks, and fails as [`builder`](Self::builder) does.
    pub fn store(&self) -> Result<SqliteStore> {
        self.signer()?;
        self.presence();
        self.open_private(STORE_FILE)
    }

    fn open_private(&self, name: &str) -> Result<SqliteStore> {
        let path = self.path.join(name);
        // SQLite would make it readable by all, and a store holds the arguments of waiting calls.
        self.create_private(&path, b"")?;
        SqliteStore::open(path)
    }

    fn presence(&self) -> Option<&Arc<File>> {
        let lock = || {
            let path = self.path.join(LOCK_FILE);
            self.create_private(&path, b"").ok()?;
            let file = File::options().write(true).open(path).ok()?;
            file.lock_shared().ok()?;
            Some(Arc::new(file))
        };
        self.presence.get_or_init(lock).as_ref()
    }

    /// Keeps other processes from opening the store until this home, and all that was built from
    /// it, is dropped. Fails if one has it open.
    pub fn exclude_others(&self) -> Result<()> {
        match self.presence() {
            Some(file) if file.unlock().is_ok() && file.try_lock().is_ok() => Ok(()),
            _ => {
                let message = "another process is using this home; stop it first";
                Err(Error::new(ErrorKind::Conflict, message))
            }
        }
    }

    /// Puts a copy of `backup` in place of the store, and returns where the displaced one is kept.
    /// Call [`Admin::accept_store`](gcs_intermediary::Admin::accept_store) next. It blocks.
    ///
    /// Fails, and changes nothing, if `backup` is no sound store of this home, or another process uses the home.
    pub fn put_back_store(&self, backup: &Path) -> Result<PathBuf> {
        self.exclude_others()?;
        let draft = self.draft(b"").map_err(|error| unusable(&self.path, &error))?;
        let keys = self.trusted_keys()?.into_iter().chain([self.signer()?.public_key()]);
        let node_ids: Vec<_> = keys.map(|key| key.node_id()).collect();
        SqliteStore::copy_file(backup, &draft, &node_ids)?;

        let store = self.path.join(STORE_FILE);
        let displace = || {
            let folder =
                tempfile::Builder::new().prefix("displaced-").tempdir_in(&self.path)?.keep();
            // SQLite would apply a journal that was left behind to the backup.
            for suffix in ["", "-wal", "-shm"] {
                let name = format!("{STORE_FILE}{suffix}");
                match std::fs::rename(self.path.join(&name), folder.join(&name)) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                    _ => {}
                }
            }
            draft.persist(&store)?;
            Ok(folder.join(STORE_FILE))
        };
        displace().map_err(|error| unusable(&store, &error))
    }

    /// Adds another node's key to `trusted.keys`, for the builders that are made from now on.
    pub fn trust_node(&self, key: PublicKey) -> Result<()> {
        if self.trusted_keys()?.contains(&key) {
            return Ok(());
        }
        let path = self.path.join(TRUSTED_FILE);
        self.create_private(&path, b"")?;
        let appended = File::options().append(true).open(&path);
        appended
            .and_then(|mut file| {
                file.write_all(format!("\n{key}\n").as_bytes()).and_then(|()| file.sync_all())
            })
            .map_err(|error| unusable(&path, &error))
    }

    /// Replaces the node's key, and returns the new one. The old one stays trusted, so what it signed still counts.
    pub fn rotate_key(&self) -> Result<PublicKey> {
        let (path, new) = (self.path.join(KEY_FILE), Ed25519Signer::generate()?);
        self.trust_node(self.signer()?.public_key())?;
        self.trust_node(new.public_key())?;
        let draft = self.draft(Zeroizing::new(hex::encode(new.seed().expose_secret())).as_bytes());
        draft
            .and_then(|file| Ok(file.persist(&path)?))
            .map_err(|error| unusable(&path, &error))
            .map(|()| new.public_key())
    }

    fn trusted_keys(&self) -> Result<Vec<PublicKey>> {
        let path = self.path.join(TRUSTED_FILE);
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            read => read.map_err(|error| unusable(&path, &error))?,
        };
        let keys = text
            .trim_start_matches('\u{feff}')
            .lines()
            .filter_map(|line| line.split('#').next())
            .flat_map(str::split_whitespace);
        keys.map(|key| key.parse().map_err(|error: Error| error.context(path.display()))).collect()
    }

    fn signer(&self) -> Result<Ed25519Signer> {
        // The key is made first, so a store without one has lost it.
        if self.path.join(STORE_FILE).exists() && !self.path.join(KEY_FILE).exists() {
            let message = format!(
                "{} has a store but no {KEY_FILE}; restore it from a backup",
                self.path.display()
            );
            return Err(Error::new(ErrorKind::Integrity, message));
        }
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
        let created = self.draft(content).and_then(|file| Ok(file.persist_noclobber(path)?));
        match created {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                Err(unusable(path, &error))
            }
            _ => Ok(()),
        }
    }

    /// It is closed, since closing a file later would drop the locks that SQLite holds on it.
    fn draft(&self, content: &[u8]) -> io::Result<tempfile::TempPath> {
        let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
        file.write_all(content)?;
        file.as_file().sync_all().map(|()| file.into_temp_path())
    }
}

fn unusable(path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Store, format!("cannot use {}: {error}", path.display()))
}
