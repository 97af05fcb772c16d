//! A configuration file that people and programs both edit.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use gcs_contract::{ConnectorId, Error, ErrorKind, Result};
use gcs_intermediary::files::{Readers, replace_file};
use toml_edit::visit_mut::VisitMut;
use toml_edit::{DocumentMut, Formatted, Item, Table};

use super::model::{Config, ConnectorConfig};
use crate::toml::syntax_error;

const CONNECTORS: &str = "connectors";

/// A TOML configuration on disk. Edits keep its comments, are atomic, and exclude each other
/// across processes. Its methods block.
#[derive(Clone, Debug)]
pub struct ConfigFile {
    path: PathBuf,
}

impl ConfigFile {
    /// The file at `path`, which need not exist yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its content; a missing file is an empty one. Fails if it is unreadable or malformed.
    pub fn load(&self) -> Result<Config> {
        Config::from_toml(&self.read()?, folder_of(&self.path))
            .map_err(|error| error.context(self.path.display()))
    }

    /// Adds a connector. Fails if there is one of that name.
    pub fn add_connector(&self, name: &ConnectorId, config: &ConnectorConfig) -> Result<()> {
        let mut written = toml_edit::ser::to_document(config)
            .map_err(|error| Error::invalid(error.to_string()))?;
        OnOneLine.visit_document_mut(&mut written);
        self.edit(|document| {
            let connectors = document.entry(CONNECTORS).or_insert_with(|| {
                let mut table = Table::new();
                table.set_implicit(true);
                Item::Table(table)
            });
            let is_inline = connectors.is_inline_table();
            let connectors = connectors
                .as_table_like_mut()
                .ok_or_else(|| Error::invalid("`connectors` is not a table"))?;
            if connectors.contains_key(name.as_str()) {
                return Err(Error::new(
                    ErrorKind::Conflict,
                    format!("there is already a connector {name}"),
                ));
            }
            let table = written.into_table();
            connectors.insert(
                name.as_str(),
                if is_inline { table.into_inline_table().into() } else { table.into() },
            );
            Ok(())
        })
    }

    /// Sets one setting of a connector. Fails if there is no such connector.
    pub fn set(
        &self,
        name: &ConnectorId,
        setting: &str,
        value: &impl serde::Serialize,
    ) -> Result<()> {
        let value = value
            .serialize(toml_edit::ser::ValueSerializer::new())
            .map_err(|error| Error::invalid(error.to_string()))?;
        self.edit(|document| {
            let connector = document.get_mut(CONNECTORS).and_then(|all| {
                all.as_table_like_mut()?.get_mut(name.as_str())?.as_table_like_mut()
            });
            connector
                .ok_or_else(|| {
                    Error::new(ErrorKind::NotFound, format!("there is no connector {name}"))
                })?
                .insert(setting, value.into());
            Ok(())
        })
    }

    /// Sets the store.
    pub fn set_store(&self, store: &super::StoreConfig) -> Result<()> {
        let table = toml_edit::ser::to_document(store)
            .map_err(|error| Error::invalid(error.to_string()))?
            .into_table();
        self.edit(|document| {
            document.insert("store", table.into());
            Ok(())
        })
    }

    /// Removes a connector, and says whether there was one.
    pub fn remove_connector(&self, name: &ConnectorId) -> Result<bool> {
        self.edit(|document| {
            let connectors = document.get_mut(CONNECTORS).and_then(Item::as_table_like_mut);
            let Some(removed) = connectors.and_then(|connectors| connectors.remove(name.as_str()))
            else {
                return Ok(false);
            };
            keep_comments_above(&removed, document);
            Ok(true)
        })
    }

    fn edit<T>(&self, change: impl FnOnce(&mut DocumentMut) -> Result<T>) -> Result<T> {
        let lock = File::create(self.path.with_added_extension("lock"))
            .map_err(|error| self.unusable(&error))?;
        lock.lock().map_err(|error| self.unusable(&error))?;
        let text = self.read()?;
        let mut document: DocumentMut = (text.parse()).map_err(|error: toml_edit::TomlError| {
            syntax_error(&text, error.span(), error.message()).context(self.path.display())
        })?;
        // With no tables yet, a file's comments count as its trailer, and would end up below.
        let header = if document.is_empty() {
            std::mem::take(&mut document).to_string()
        } else {
            String::new()
        };
        let result = change(&mut document)?;
        let mut edited = format!(
            "{header}{}{document}",
            if header.trim().is_empty() || document.is_empty() { "" } else { "\n" }
        );
        if text.contains("\r\n") {
            edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        self.write(&edited).map_err(|error| self.unusable(&error))?;
        Ok(result)
    }

    fn read(&self) -> Result<String> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|error| self.unusable(&error))?,
        };
        let text = gcs_connectors::decode_text(&bytes);
        text.map(Into::into)
            .ok_or_else(|| Error::invalid(format!("{} is not a text file", self.path.display())))
    }

    fn write(&self, text: &str) -> io::Result<()> {
        replace_file(&self.path, text.as_bytes(), Readers::Owner)
    }

    fn unusable(&self, error: &io::Error) -> Error {
        Error::new(ErrorKind::Store, format!("cannot use {}: {error}", self.path.display()))
    }
}

/// Escapes the line breaks in strings, which would otherwise change with the file's line ends.
struct OnOneLine;

impl VisitMut for OnOneLine {
    fn visit_string_mut(&mut self, node: &mut Formatted<String>) {
        if node.value().contains('\n')
            && let Ok(toml_edit::Value::String(escaped)) =
                serde_json::Value::from(node.value().as_str()).to_string().parse()
        {
            *node = escaped;
        }
    }
}

/// The comments above a table may be about the whole file, so they move to the next table or the end.
fn keep_comments_above(removed: &Item, document: &mut DocumentMut) {
    let Some(table) = removed.as_table() else { return };
    let prefix = |table: &Table| {
        table.decor().prefix().and_then(|raw| raw.as_str()).unwrap_or_default().to_owned()
    };
    let comments = prefix(table);
    if !comments.contains('#') {
        return;
    }
    let siblings = document
        .get_mut(CONNECTORS)
        .and_then(Item::as_table_mut)
        .into_iter()
        .flat_map(Table::iter_mut);
    let later = siblings
        .filter_map(|(_, item)| item.as_table_mut())
        .filter(|other| other.position() > table.position());
    match later.min_by_key(|other| other.position()) {
        Some(next) => {
            let own = prefix(next);
            next.decor_mut().set_prefix(comments + &own);
        }
        None => {
            let trailing = document.trailing().as_str().unwrap_or_default().to_owned();
            document.set_trailing(comments + &trailing);
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
