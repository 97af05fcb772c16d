//! A folder of a person's own files.

mod browse;
mod range;
mod search;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{
    CapabilityContract, ConnectorRecord, FileMode, FolderReference, Plan, ProviderId, Result,
};
use gcs_intermediary::{Connector, Discovery, Grant, Output, Permit, PlanRequest};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::shared::editing::{self, Operation};
use crate::shared::local::{Giving, LocalCall, LocalSource, normalise_path};
use crate::shared::settings::is_default;

const LIST: &str = "filesystem.document.list";
const READ: &str = "filesystem.document.read";
const SEARCH: &str = "filesystem.document.search";
const CHANGES: [(&str, &str); 5] = [
    ("filesystem.document.create", "Creates a text file. It fails if there is one."),
    ("filesystem.document.write", "Gives a text file a whole new text, or creates it."),
    ("filesystem.document.edit", "Replaces a part of a text file."),
    ("filesystem.document.move", "Moves or renames one file."),
    ("filesystem.document.delete", "Deletes one file."),
];

/// The settings of a [`FilesConnector`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FilesSettings {
    /// The folder.
    pub path: PathBuf,
    /// Whether names that start with a dot can be seen.
    #[serde(default, skip_serializing_if = "is_default")]
    pub show_hidden: bool,
    /// Whether files can be created, edited, moved and deleted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub writable: bool,
    /// The provider. It defaults to the connector's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<ProviderId>,
}

impl FilesSettings {
    /// The folder at `path`, read-only and with its dotfiles hidden.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), show_hidden: false, writable: false, provider: None }
    }
}

/// Offers `filesystem.document.list`, `.read` and `.search` over one folder, which neither `..`
/// nor a symbolic link can leave; and if it is writable `.create`, `.write`, `.edit`, `.move` and `.delete`.
#[derive(Clone, Debug)]
pub struct FilesConnector {
    source: LocalSource,
    files: Arc<search::Files>,
}

impl FilesConnector {
    /// Fails if `name` is no connector name. The folder is checked when the connector is added.
    pub fn new(name: &str, settings: FilesSettings) -> Result<Self> {
        let mut folder = FolderReference::new(settings.path);
        folder.show_hidden = settings.show_hidden;
        folder.writable = settings.writable;
        LocalSource::new(name, "files", settings.provider.as_ref(), folder, &["personal_documents"])
            .map(|source| Self { source, files: Arc::default() })
    }
}

#[async_trait]
impl Connector for FilesConnector {
    fn record(&self) -> ConnectorRecord {
        self.source.record.clone()
    }

    async fn discover(&self, grant: Grant) -> Result<Discovery> {
        let mut proposals = vec![
            self.source.read::<browse::List>(LIST, "Lists the files and folders in a folder.")?.giving_items("path kind size modified")?,
            self.source.read::<browse::Read>(
                READ,
                "Reads one file, or a range of it. Text, PDF, office documents, workbooks, HTML and transcripts come as text, and anything else as media.",
            )?,
            self.source.read::<search::Search>(SEARCH, "Finds the files whose path or text contains some words.")?.giving_items("path matches")?,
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

        let mode = match &*request.contract.source.name {
            LIST => FileMode::List,
            SEARCH => FileMode::ReadTree,
            _ => FileMode::Read,
        };
        let path = normalise_path(request.arguments["path"].as_str().unwrap_or_default())?;
        Ok(Plan::exact([self.source.step(&path, mode)]))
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

        let files = Arc::clone(&self.files);
        let work = move |call: &LocalCall<'_>| {
            let path = call.permit.plan().files().next().map_or("", |access| &access.path);
            match call.operation() {
                LIST => browse::list(call, path, &call.arguments()?),
                SEARCH => files.search(call, path, &call.arguments()?),
                _ => browse::read(call, path, &call.arguments()?),
            }
        };
        self.source.run(permit, work).await
    }
}

fn operation(contract: &CapabilityContract, arguments: &Value) -> Result<Operation> {
    Operation::parse(&contract.source.name, arguments, Ok)
}
