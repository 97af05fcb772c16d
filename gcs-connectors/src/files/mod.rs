//! A folder of a person's own files, read-only.

mod browse;
mod search;
mod walk;

use std::path::PathBuf;

use async_trait::async_trait;
use gcs_contract::{
    CapabilityContract, ConnectorRecord, Error, ErrorKind, FileAccess, FileMode, FolderReference,
    Name, OperationClass, Plan, ProviderId, Result, Step, TrustClass,
};
use gcs_intermediary::{
    Connector, Discovery, Grant, Output, Permit, PlanRequest, Proposal, blocking,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::settings::{self, is_default};
use crate::typed;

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
    record: ConnectorRecord,
    folder: Name,
}

impl FilesConnector {
    /// Fails if `name` is no connector name. The folder is checked when the connector is added.
    pub fn new(name: &str, settings: FilesSettings) -> Result<Self> {
        let mut record =
            settings::record(name, "files", settings.provider.as_ref(), TrustClass::Local)?;
        let folder: Name = "root".parse()?;
        let mut reference = FolderReference::new(settings.path);
        reference.show_hidden = settings.show_hidden;
        record.authority.folders.insert(folder.clone(), reference);
        record.authority.read_only = true;
        Ok(Self { record, folder })
    }

    fn propose(&self, id: &str, description: &str, input_schema: Value) -> Result<Proposal> {
        let mut contract = CapabilityContract::new(&self.record, id.parse()?, OperationClass::Read);
        contract.declared_as(&json!([id, description, input_schema]))?;
        contract.description = description.into();
        contract.input_schema = input_schema;
        contract.use_folder(self.folder.clone(), false);
        contract.data_classes_read.insert("personal_documents".parse()?);
        contract.policy_tags.extend(["local_source".parse()?, "personal_data".parse()?]);
        Ok(Proposal::new(contract, vec!["the folder is lent read-only".into()]))
    }
}

#[async_trait]
impl Connector for FilesConnector {
    fn record(&self) -> ConnectorRecord {
        self.record.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        let mut discovery = Discovery::default();
        discovery.proposals = vec![
            self.propose(
                LIST,
                "Lists the files and folders in a folder.",
                typed::input_schema::<browse::List>(),
            )?,
            self.propose(
                READ,
                "Reads one file. Text comes as text, and anything else as media.",
                typed::input_schema::<browse::Read>(),
            )?,
            self.propose(
                SEARCH,
                "Finds the files whose path or text contains some words.",
                typed::input_schema::<search::Search>(),
            )?,
        ];
        Ok(discovery)
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        let mode = match request.contract.capability_id.as_str() {
            LIST => FileMode::List,
            SEARCH => FileMode::ReadTree,
            _ => FileMode::Read,
        };
        let path =
            normalise(request.arguments.get("path").and_then(Value::as_str).unwrap_or_default())?;
        Ok(Plan::exact([Step::File(FileAccess::new(self.folder.clone(), path, mode))]))
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        blocking(move || {
            let access = permit.plan().files().next();
            let access =
                access.ok_or_else(|| Error::new(ErrorKind::Internal, "the plan names no path"))?;
            let (folder, path) = (permit.folder(&access.folder)?, &access.path);
            match access.mode {
                FileMode::List => {
                    browse::list(&folder, path, &typed::arguments(permit.arguments())?)
                }
                FileMode::ReadTree => search::search(
                    &folder,
                    path,
                    &typed::arguments(permit.arguments())?,
                    permit.limits(),
                ),
                _ => browse::read(&folder, path, permit.limits()),
            }
        })
        .await
    }
}

/// The path as a plan names it: relative, with no `.` or empty parts.
fn normalise(path: &str) -> Result<String> {
    let path = if cfg!(windows) { path.replace('\\', "/") } else { path.to_owned() };
    let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if parts.contains(&"..") || (path.starts_with('/') && !parts.is_empty()) {
        let message =
            "a path is relative to the connector's folder, and cannot start with / or contain ..";
        return Err(Error::new(ErrorKind::OutOfBounds, message));
    }
    Ok(parts.join("/"))
}
