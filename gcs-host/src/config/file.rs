//! A configuration file that people and programs both edit.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcs_contract::{ConnectorId, Error, ErrorKind, Result};
use gcs_intermediary::files::{NOT_UTF_8, Readers, decode_text, replace_file};
use parking_lot::Mutex;
use serde::Serialize;

use super::connector::ConnectorConfig;
use super::document::Document;
use super::model::Config;
use super::store::StoreConfig;

/// A TOML configuration on disk. Its methods block.
///
/// Edits keep its comments, are atomic, and exclude each other across processes. Each fails if the
/// file is malformed or cannot be replaced.
///
/// ```
/// use gcs_host::{ConfigFile, ConnectorConfig};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let file = ConfigFile::in_home(folder.path());
/// let docs = ConnectorConfig::new("files", &serde_json::json!({ "path": "documents" }))?;
/// file.add_connector(&"docs".parse()?, &docs)?;
///
/// assert_eq!(file.load()?.connectors["docs"].kind, "files");
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ConfigFile {
    path: PathBuf,
    /// The text that was last read, and what it says.
    parsed: Arc<Mutex<Option<Parsed>>>,
}

#[derive(Debug)]
struct Parsed {
    text: String,
    config: Arc<Config>,
}

impl ConfigFile {
    /// The file at `path`, which need not exist yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), parsed: Arc::default() }
    }

    /// The `gcs.toml` of the home at `folder`. Neither need exist yet.
    pub fn in_home(folder: impl AsRef<Path>) -> Self {
        Self::new(folder.as_ref().join("gcs.toml"))
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Reads the file; a missing one counts as empty.
    ///
    /// Fails if it is unreadable or malformed, or is neither UTF-8 nor has a byte-order mark.
    pub fn load(&self) -> Result<Config> {
        Ok(Config::clone(&*self.current()?))
    }

    #[cfg(feature = "host")]
    pub(crate) fn has_connector(&self, name: &ConnectorId) -> Result<bool> {
        Ok(self.current()?.connectors.contains_key(name))
    }

    fn current(&self) -> Result<Arc<Config>> {
        let text = self.read()?;
        let mut parsed = self.parsed.lock();
        if let Some(known) = parsed.as_ref().filter(|known| known.text == text) {
            return Ok(Arc::clone(&known.config));
        }

        let parent = self.path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let config = Config::from_toml(&text, parent.unwrap_or(Path::new(".")));
        let config = Arc::new(config.map_err(|error| error.context(self.path.display()))?);
        *parsed = Some(Parsed { text, config: Arc::clone(&config) });
        Ok(config)
    }

    /// Adds a connector. Fails if there is one of that name.
    pub fn add_connector(&self, name: &ConnectorId, config: &ConnectorConfig) -> Result<()> {
        self.edit(|document| document.add_connector(name, config))
    }

    /// Sets one setting of a connector. Fails if there is no such connector.
    pub fn set(&self, name: &ConnectorId, setting: &str, value: &impl Serialize) -> Result<()> {
        self.edit(|document| document.set(name, setting, value))
    }

    /// Writes the settings in which `new` differs from `old`. Fails if there is no such connector.
    pub fn change(
        &self,
        name: &ConnectorId,
        old: &ConnectorConfig,
        new: &ConnectorConfig,
    ) -> Result<()> {
        self.edit(|document| document.change(name, old, new))
    }

    /// Sets the `[store]` table.
    pub fn set_store(&self, store: &StoreConfig) -> Result<()> {
        self.edit(|document| document.set_store(store))
    }

    /// Removes a connector, and says whether there was one.
    pub fn remove_connector(&self, name: &ConnectorId) -> Result<bool> {
        self.edit(|document| Ok(document.remove_connector(name)))
    }

    fn edit<T>(&self, change: impl FnOnce(&mut Document) -> Result<T>) -> Result<T> {
        // The lock is on a file of its own, since the configuration is replaced and not rewritten.
        let lock = File::create(self.path.with_added_extension("lock"))
            .map_err(|error| self.unusable(&error))?;
        lock.lock().map_err(|error| self.unusable(&error))?;

        let mut document =
            Document::parse(&self.read()?).map_err(|error| error.context(self.path.display()))?;
        let result = change(&mut document)?;

        replace_file(&self.path, document.to_text().as_bytes(), Readers::Owner)
            .map_err(|error| self.unusable(&error))?;
        Ok(result)
    }

    fn read(&self) -> Result<String> {
        let bytes = match std::fs::read(&self.path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            Err(error) => return Err(self.unusable(&error)),
        };

        match decode_text(&bytes) {
            Some(text) => Ok(text.into_owned()),
            None => {
                Err(Error::invalid(format!("cannot read {}: {NOT_UTF_8}", self.path.display())))
            }
        }
    }

    fn unusable(&self, error: &io::Error) -> Error {
        Error::new(ErrorKind::Store, format!("cannot use {}: {error}", self.path.display()))
    }
}
