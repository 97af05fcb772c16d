//! Editing the text of a configuration, with its comments and layout kept.

use gcs_contract::{ConnectorId, Error, ErrorKind, Result};
use serde::Serialize;
use toml_edit::visit_mut::VisitMut;
use toml_edit::{DocumentMut, Formatted, Item, Table, TableLike, TomlError, Value};

use crate::toml::syntax_error;

const CONNECTORS: &str = "connectors";

/// A configuration as its author wrote it.
pub(super) struct Document {
    toml: DocumentMut,
    /// The comments of a file that has no tables yet. They would count as its trailer, and end up
    /// below the first table that is added.
    header: String,
    has_windows_line_ends: bool,
}

impl Document {
    /// Fails with the line that is wrong.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let mut toml: DocumentMut = text
            .parse()
            .map_err(|error: TomlError| syntax_error(text, error.span(), error.message()))?;

        let header =
            if toml.is_empty() { std::mem::take(&mut toml).to_string() } else { String::new() };
        Ok(Self { toml, header, has_windows_line_ends: text.contains("\r\n") })
    }

    pub(super) fn to_text(&self) -> String {
        let has_both = !self.header.trim().is_empty() && !self.toml.is_empty();
        let gap = if has_both { "\n" } else { "" };
        let text = format!("{}{gap}{}", self.header, self.toml);

        if self.has_windows_line_ends {
            return text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        text
    }

    /// Fails if there is a connector of that name.
    pub(super) fn add_connector(
        &mut self,
        name: &ConnectorId,
        config: &impl Serialize,
    ) -> Result<()> {
        let table = to_table(config)?;

        let connectors = self.toml.entry(CONNECTORS).or_insert_with(|| {
            // An implicit table has no `[connectors]` line of its own.
            let mut connectors = Table::new();
            connectors.set_implicit(true);
            Item::Table(connectors)
        });
        let item = if connectors.is_inline_table() {
            table.into_inline_table().into()
        } else {
            table.into()
        };

        let connectors = connectors
            .as_table_like_mut()
            .ok_or_else(|| Error::invalid("`connectors` is not a table"))?;
        if connectors.contains_key(name.as_str()) {
            let message = format!("there is already a connector {name}");
            return Err(Error::new(ErrorKind::Conflict, message));
        }

        connectors.insert(name.as_str(), item);
        Ok(())
    }

    /// Fails if there is no such connector.
    pub(super) fn set(
        &mut self,
        name: &ConnectorId,
        setting: &str,
        value: &impl Serialize,
    ) -> Result<()> {
        let value = value
            .serialize(toml_edit::ser::ValueSerializer::new())
            .map_err(|error| Error::invalid(error.to_string()))?;

        self.connector(name)?.insert(setting, value.into());
        Ok(())
    }

    /// Makes the connector's table say `new` where it said `old`. The other settings keep their comments.
    pub(super) fn change(
        &mut self,
        name: &ConnectorId,
        old: &impl Serialize,
        new: &impl Serialize,
    ) -> Result<()> {
        let old = to_table(old)?;
        let new = to_table(new)?;
        let connector = self.connector(name)?;

        for (setting, _) in old.iter().filter(|(setting, _)| !new.contains_key(setting)) {
            connector.remove(setting);
        }
        for (setting, value) in &new {
            if old.get(setting).is_some_and(|before| before.to_string() == value.to_string()) {
                continue;
            }

            // Inserting would drop the comment above a setting that is there already.
            match connector.get_mut(setting).filter(|written| written.is_value()) {
                Some(written) => *written = value.clone(),
                None => drop(connector.insert(setting, value.clone())),
            }
        }
        Ok(())
    }

    fn connector(&mut self, name: &ConnectorId) -> Result<&mut dyn TableLike> {
        let connectors = self.toml.get_mut(CONNECTORS).and_then(Item::as_table_like_mut);
        let connector =
            connectors.and_then(|all| all.get_mut(name.as_str())).and_then(Item::as_table_like_mut);
        connector
            .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("there is no connector {name}")))
    }

    pub(super) fn set_store(&mut self, store: &impl Serialize) -> Result<()> {
        self.toml.insert("store", to_table(store)?.into());
        Ok(())
    }

    /// Says whether there was such a connector.
    pub(super) fn remove_connector(&mut self, name: &ConnectorId) -> bool {
        let connectors = self.toml.get_mut(CONNECTORS).and_then(Item::as_table_like_mut);
        let Some(removed) = connectors.and_then(|connectors| connectors.remove(name.as_str()))
        else {
            return false;
        };

        if let Some(table) = removed.as_table() {
            self.keep_comments_above(table);
        }
        true
    }

    /// The comments above a table may be about the whole file, so they move to the next table or the end.
    fn keep_comments_above(&mut self, removed: &Table) {
        let comments = text_above(removed);
        if !comments.contains('#') {
            return;
        }

        let next = self.toml.get_mut(CONNECTORS).and_then(Item::as_table_mut).and_then(|all| {
            all.iter_mut()
                .filter_map(|(_, item)| item.as_table_mut())
                .filter(|table| table.position() > removed.position())
                .min_by_key(|table| table.position())
        });

        if let Some(next) = next {
            let own = text_above(next);
            next.decor_mut().set_prefix(comments + &own);
        } else {
            let trailing = self.toml.trailing().as_str().unwrap_or_default().to_owned();
            self.toml.set_trailing(comments + &trailing);
        }
    }
}

fn text_above(table: &Table) -> String {
    table.decor().prefix().and_then(|raw| raw.as_str()).unwrap_or_default().to_owned()
}

fn to_table(value: &impl Serialize) -> Result<Table> {
    let mut document =
        toml_edit::ser::to_document(value).map_err(|error| Error::invalid(error.to_string()))?;

    EscapeLineBreaks.visit_document_mut(&mut document);
    Ok(document.into_table())
}

/// Escapes the line breaks in strings, which would otherwise change with the file's line ends.
struct EscapeLineBreaks;

impl VisitMut for EscapeLineBreaks {
    fn visit_string_mut(&mut self, node: &mut Formatted<String>) {
        if !node.value().contains('\n') {
            return;
        }

        // A JSON string is also a TOML string, and is always on one line.
        let json = serde_json::Value::from(node.value().as_str()).to_string();
        if let Ok(Value::String(escaped)) = json.parse() {
            *node = escaped;
        }
    }
}
