//! A folder of a person's own files, read-only.

mod browse;
mod range;
mod search;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{ConnectorRecord, FileMode, FolderReference, Plan, ProviderId, Result};
use gcs_intermediary::{Connector, Discovery, Grant, Output, Permit, PlanRequest};
use serde::{Deserialize, Serialize};

use crate::shared::local::{Giving, LocalSource, normalise_path};
use crate::shared::settings::is_default;

const LIST: &str = "filesystem.document.list";
const READ: &str = "filesystem.document.read";
const SEARCH: &str = "filesystem.document.search";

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
    /// The provider. It defaults to the connector's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<ProviderId>,
}

impl FilesSettings {
    /// The folder at `path`, with its dotfiles hidden.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), show_hidden: false, provider: None }
    }
}

/// Offers `filesystem.document.list`, `.read` and `.search` over one folder, which neither `..`
/// nor a symbolic link can leave.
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
        LocalSource::new(name, "files", settings.provider.as_ref(), folder, &["personal_documents"])
            .map(|source| Self { source, files: Arc::default() })
    }
}

#[async_trait]
impl Connector for FilesConnector {
    fn record(&self) -> ConnectorRecord {
        self.source.record.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        Ok(Discovery::from_iter([
            self.source.read::<browse::List>(LIST, "Lists the files and folders in a folder.")?.giving_items("path kind size modified")?,
            self.source.read::<browse::Read>(
                READ,
                "Reads one file, or a range of it. Text, PDF, office documents, workbooks, HTML and transcripts come as text, and anything else as media.",
            )?,
            self.source.read::<search::Search>(SEARCH, "Finds the files whose path or text contains some words.")?.giving_items("path matches")?,
        ]))
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        let mode = match &*request.contract.source.name {
            LIST => FileMode::List,
            SEARCH => FileMode::ReadTree,
            _ => FileMode::Read,
        };
        let path = normalise_path(request.arguments["path"].as_str().unwrap_or_default())?;
        Ok(Plan::exact([self.source.step(&path, mode)]))
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let files = Arc::clone(&self.files);
        let work = move |call: &crate::shared::local::LocalCall<'_>| {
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
