//! A folder of Markdown notes, such as an Obsidian vault.

mod links;
mod note;
mod search;
mod tags;

use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{ConnectorRecord, FolderReference, Plan, Result};
use gcs_intermediary::{Connector, Discovery, Grant, Output, Permit, PlanRequest};

use crate::shared::local::{Giving, LocalCall, LocalSettings, LocalSource};
use search::{Notes, Read, Search};

const SEARCH: &str = "note.search";
const READ: &str = "note.read";

/// Offers `note.search` and `note.read` over a folder of Markdown.
#[derive(Clone, Debug)]
pub struct NotesConnector {
    source: LocalSource,
    notes: Arc<Notes>,
}

impl NotesConnector {
    /// Fails if `name` is no connector name. The folder is checked when the connector is added.
    pub fn new(name: &str, settings: LocalSettings) -> Result<Self> {
        let folder = FolderReference::new(settings.path);
        LocalSource::new(name, "notes", settings.provider.as_ref(), folder, &["personal_documents"])
            .map(|source| Self { source, notes: Arc::default() })
    }
}

#[async_trait]
impl Connector for NotesConnector {
    fn record(&self) -> ConnectorRecord {
        self.source.record.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        Ok(Discovery::from_iter([
            self.source.read::<Search>(SEARCH, "Finds notes by their words and tags.")?.giving_items("path title tags snippet")?,
            self.source.read::<Read>(
                READ,
                "Reads one note, with its front matter, its links and the notes that link to it.",
            )?.giving("path title front_matter tags text links backlinks")?,
        ]))
    }

    fn plan(&self, _: &PlanRequest<'_>) -> Result<Plan> {
        Ok(self.source.plan_to_read_all())
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let notes = Arc::clone(&self.notes);
        let work = move |call: &LocalCall<'_>| match call.operation() {
            SEARCH => notes.search(call, &call.arguments()?),
            _ => notes.read(call, &call.arguments()?),
        };
        self.source.run(permit, work).await
    }
}
