//! What the connectors for a person's own data share: one lent folder, and no network.

mod page;
mod query;
mod walk;

use std::io::Read;
use std::path::PathBuf;

use gcs_contract::{
    CapabilityContract, ConnectorRecord, Error, ErrorKind, FileAccess, FileMode, FolderReference,
    Name, OperationClass, Plan, ProviderId, Result, Step, TrustClass,
};
use gcs_intermediary::{ContractProposal, Folder, Output, Permit, blocking};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{settings, text, typed};
pub(crate) use page::{Ranking, Skips, page, parse_time};
pub(crate) use query::{Query, fold};
pub(crate) use walk::{Walk, all_files};

/// The settings of a connector for mail, contacts or notes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LocalSettings {
    /// A folder, or one file.
    pub path: PathBuf,
    /// The provider. It defaults to the connector's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<ProviderId>,
}

impl LocalSettings {
    /// What is at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), provider: None }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Local {
    pub(crate) record: ConnectorRecord,
    pub(crate) folder: Name,
    data_classes: &'static [&'static str],
}

impl Local {
    pub(crate) fn new(
        name: &str,
        kind: &str,
        provider: Option<&ProviderId>,
        reference: FolderReference,
        data_classes: &'static [&'static str],
    ) -> Result<Self> {
        let mut record = settings::record(name, kind, provider, TrustClass::Local)?;
        let folder: Name = "root".parse()?;
        record.authority.read_only = !reference.writable;
        record.authority.folders.insert(folder.clone(), reference);
        Ok(Self { record, folder, data_classes })
    }

    /// A read whose arguments are `A`.
    pub(crate) fn read<A: JsonSchema>(
        &self,
        id: &str,
        description: &str,
    ) -> Result<ContractProposal> {
        self.propose::<A>(id, description, OperationClass::Read)
    }

    pub(crate) fn propose<A: JsonSchema>(
        &self,
        id: &str,
        description: &str,
        class: OperationClass,
    ) -> Result<ContractProposal> {
        let mut contract = CapabilityContract::new(&self.record, id.parse()?, class);
        (contract.description, contract.input_schema) =
            (description.into(), typed::input_schema::<A>());
        contract.declared_as(&json!([id, description, contract.input_schema]))?;
        let evidence = self.lend_to(&mut contract)?;
        Ok(ContractProposal::new(contract, vec![evidence.into()]))
    }

    /// Declares the folder and what it holds, and returns the evidence for the contract's class.
    pub(crate) fn lend_to(&self, contract: &mut CapabilityContract) -> Result<&'static str> {
        let is_read = contract.is_read();
        contract.use_folder(self.folder.clone(), !is_read);
        let classes = self.data_classes.iter().map(|it| it.parse()).collect::<Result<_>>()?;
        *if is_read {
            &mut contract.data_classes_read
        } else {
            &mut contract.data_classes_written
        } = classes;
        contract.policy_tags.extend(["local_source".parse()?, "personal_data".parse()?]);
        Ok(if is_read { "the folder is lent read-only" } else { "it changes one file" })
    }

    pub(crate) fn step(&self, path: &str, mode: FileMode) -> Step {
        Step::File(FileAccess::new(self.folder.clone(), path, mode))
    }

    pub(crate) fn reading_all(&self) -> Plan {
        Plan::exact([self.step("", FileMode::ReadTree)])
    }

    /// Does `work` with the plan's folder, off the async runtime.
    pub(crate) async fn run(
        &self,
        permit: Permit,
        work: impl FnOnce(&Reading<'_>) -> Result<Output> + Send + 'static,
    ) -> Result<Output> {
        let name = self.folder.clone();
        blocking(move || work(&Reading { folder: permit.folder(&name)?, permit: &permit })).await
    }
}

/// One call at work.
pub(crate) struct Reading<'a> {
    pub(crate) permit: &'a Permit,
    pub(crate) folder: Folder,
}

impl Reading<'_> {
    /// The connector's own id for the capability, whatever an administrator has renamed it to.
    pub(crate) fn operation(&self) -> &str {
        &self.permit.contract().source.name
    }

    pub(crate) fn arguments<A: serde::de::DeserializeOwned>(&self) -> Result<A> {
        typed::arguments(self.permit.arguments())
    }

    /// A whole file.
    pub(crate) fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        let limit = self.permit.limits().max_description_bytes;
        let too_large =
            || Error::limit(&format!("{path:?} is too large"), "max_description_bytes", limit);
        let file = self.folder.open(path)?;
        if file.metadata().map_err(unreadable(path))?.len() > limit as u64 {
            return Err(too_large());
        }
        // It may grow while it is read.
        let mut bytes = Vec::new();
        file.take((limit as u64).saturating_add(1))
            .read_to_end(&mut bytes)
            .map_err(unreadable(path))?;
        if bytes.len() > limit { Err(too_large()) } else { Ok(bytes) }
    }

    /// A whole file as text, with line feeds.
    pub(crate) fn text(&self, path: &str) -> Result<String> {
        as_text(path, &self.bytes(path)?, None)
    }

    /// Likewise, for a calendar or address book. Files that were joined keep a byte-order mark each.
    pub(crate) fn folded_text(&self, path: &str) -> Result<String> {
        let bytes = mend_folds(&self.bytes(path)?);
        let charset =
            if str::from_utf8(&bytes).is_ok() { None } else { text::charset_within(&bytes) };
        let charset = charset.filter(|encoding| *encoding != encoding_rs::UTF_8);
        Ok(as_text(path, &bytes, charset)?.replace('\u{feff}', "") + "\n")
    }
}

fn as_text(
    path: &str,
    bytes: &[u8],
    charset: Option<&'static encoding_rs::Encoding>,
) -> Result<String> {
    let text = text::decode(bytes, charset)
        .ok_or_else(|| Error::invalid(format!("{path:?} is not text")))?;
    Ok(text::with_line_feeds(text).into())
}

/// Calendars and cards continue a long line after a space, and may break it within a character.
pub(crate) fn mend_folds(bytes: &[u8]) -> Vec<u8> {
    let mut mended: Vec<u8> = Vec::with_capacity(bytes.len());
    for (at, byte) in bytes.iter().enumerate() {
        let splits = matches!(byte, b' ' | b'\t') && matches!(bytes.get(at + 1), Some(0x80..=0xbf));
        if splits && matches!(mended.last(), Some(b'\n' | b'\r')) {
            while mended.pop_if(|it| matches!(it, b'\n' | b'\r')).is_some() {}
        } else {
            mended.push(*byte);
        }
    }
    if str::from_utf8(&mended).is_ok() { mended } else { bytes.to_vec() }
}

pub(crate) fn unreadable(path: &str) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::new(ErrorKind::NotFound, format!("{path:?} cannot be read: {error}"))
}

/// The path as a plan names it: relative, with no `.` or empty parts.
pub(crate) fn normalise(path: &str) -> Result<String> {
    let path = if cfg!(windows) { path.replace('\\', "/") } else { path.to_owned() };
    let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if parts.contains(&"..") || (path.starts_with('/') && !parts.is_empty()) {
        let message =
            "a path is relative to the connector's folder, and cannot start with / or contain ..";
        return Err(Error::new(ErrorKind::OutOfBounds, message));
    }
    Ok(parts.join("/"))
}

pub(crate) fn has_extension(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, own)| extensions.iter().any(|it| it.eq_ignore_ascii_case(own)))
}

pub(crate) fn not_found(what: &str) -> Error {
    Error::new(
        ErrorKind::NotFound,
        format!("there is no such {what}; search again for its present id"),
    )
}

/// Drops the members that say nothing.
pub(crate) fn compact(mut object: serde_json::Value) -> serde_json::Value {
    if let Some(members) = object.as_object_mut() {
        members
            .retain(|_, it| !it.is_null() && it != "" && !it.as_array().is_some_and(Vec::is_empty));
    }
    object
}
