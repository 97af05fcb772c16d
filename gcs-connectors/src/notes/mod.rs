//! A folder of Markdown notes, such as an Obsidian vault.

mod links;
mod note;
mod search;
mod tags;

use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{CapabilityContract, ConnectorRecord, FolderReference, Plan, Result};
use gcs_intermediary::{Connector, Discovery, Grant, Output, Permit, PlanRequest};
use serde_json::Value;

use crate::shared::editing::{self, Operation};
use crate::shared::local::{Giving, LocalCall, LocalSettings, LocalSource, has_extension};
use links::EXTENSIONS;
use search::{Notes, Read, Search};

const SEARCH: &str = "note.search";
const READ: &str = "note.read";
const CHANGES: [(&str, &str); 5] = [
    ("note.create", "Creates a note in Markdown. It fails if there is one."),
    ("note.append", "Adds text at the end of a note that exists."),
    ("note.edit", "Replaces a part of a note."),
    ("note.move", "Moves or renames a note. The links to it stay as they are."),
    ("note.delete", "Deletes a note."),
];

/// Offers `note.search` and `note.read` over a folder of Markdown, and if it is writable `note.create`,
/// `.append`, `.edit`, `.move` and `.delete`.
#[derive(Clone, Debug)]
pub struct NotesConnector {
    source: LocalSource,
    notes: Arc<Notes>,
}

impl NotesConnector {
    /// Fails if `name` is no connector name. The folder is checked when the connector is added.
    pub fn new(name: &str, settings: LocalSettings) -> Result<Self> {
        let mut folder = FolderReference::new(settings.path);
        folder.writable = settings.writable;
        LocalSource::new(name, "notes", settings.provider.as_ref(), folder, &["personal_documents"])
            .map(|source| Self { source, notes: Arc::default() })
    }
}

#[async_trait]
impl Connector for NotesConnector {
    fn record(&self) -> ConnectorRecord {
        self.source.record.clone()
    }

    async fn discover(&self, grant: Grant) -> Result<Discovery> {
        let mut proposals = vec![
            self.source.read::<Search>(SEARCH, "Finds notes by their words and tags.")?.giving_items("path title tags snippet")?,
            self.source.read::<Read>(
                READ,
                "Reads one note, with its front matter, its links and the notes that link to it.",
            )?.giving("path title front_matter tags text links backlinks")?,
        ];
        for (id, description) in CHANGES.iter().filter(|_| self.source.is_writable()) {
            proposals.push(editing::propose(&self.source, &grant, id, description)?);
        }
        Ok(Discovery::from_iter(proposals))
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        if CHANGES.iter().any(|(id, _)| *id == request.contract.source.name) {
            return Ok(editing::plan(
                &self.source,
                &operation(request.contract, request.arguments)?,
            ));
        }
        Ok(self.source.plan_to_read_all())
    }

    async fn look(&self, permit: Permit) -> Result<Plan> {
        let operation = operation(permit.contract(), permit.arguments())?;
        let source = self.source.clone();
        self.source.run(permit, move |call| editing::look(&source, call, &operation)).await
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        if permit.plan().change().is_some() {
            let operation = operation(permit.contract(), permit.arguments())?;
            return self.source.run(permit, move |call| editing::apply(call, &operation)).await;
        }

        let notes = Arc::clone(&self.notes);
        let work = move |call: &LocalCall<'_>| match call.operation() {
            SEARCH => notes.search(call, &call.arguments()?),
            _ => notes.read(call, &call.arguments()?),
        };
        self.source.run(permit, work).await
    }
}

/// A path that is not yet a note's gets `.md`, so that no other kind of file is ever changed.
fn operation(contract: &CapabilityContract, arguments: &Value) -> Result<Operation> {
    let of_note =
        |path: String| Ok(if has_extension(&path, &EXTENSIONS) { path } else { path + ".md" });
    Operation::parse(&contract.source.name, arguments, of_note)
}
