//! What calls have replaced or deleted, kept on this machine so that it can be put back.
//!
//! Each change is a folder named `MILLISECONDS-NANOSECONDS`, by the node's clock and then the system's. It
//! has `change.json`, and `content` if there was any. Both are on the disk before the file is touched.

use std::fs::{self, DirBuilder};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use gcs_contract::{
    CallSubject, CapabilityId, ConnectorId, Digest, Error, ErrorKind, FileChange, MandateId,
    Result, TenantId,
};
use serde::{Deserialize, Serialize};

use super::locked_folder::{Edit, LockedFolder};
use crate::files::{Readers, replace_file};
use crate::node::Node;

const RECORD: &str = "change.json";
const CONTENT: &str = "content";

/// A change to a file that can be undone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KeptChange {
    /// The `request_id` of the call that made it. An undo is itself a change, with an id of its own.
    pub call_id: String,
    /// When it was made, in milliseconds since the Unix epoch.
    pub at_ms: u64,
    /// Whose call it was.
    pub user: String,
    /// The connector that ran the call.
    pub connector_id: ConnectorId,
    /// The capability that was called. An undo has none.
    pub capability_id: Option<CapabilityId>,
    /// The mandates that fenced the call or allowed it. One that only let data flow is not among them.
    pub mandate_ids: Vec<MandateId>,
    /// The folder in which its paths start.
    pub folder: PathBuf,
    /// What was done, without the diff.
    pub change: FileChange,
    /// Whether it has been undone.
    pub is_undone: bool,
    /// The mode that the file had.
    pub(super) mode: Option<u32>,
    /// The folders that were made for it.
    pub(super) new_folders: Vec<String>,
    /// The folder in which it is kept.
    #[serde(skip)]
    place: PathBuf,
}

impl KeptChange {
    /// The record of `change` to `folder`, which the connector makes in `call`.
    pub(crate) fn new(
        call: &CallSubject,
        connector_id: ConnectorId,
        folder: &Path,
        change: FileChange,
    ) -> Self {
        Self {
            call_id: call.request_id.clone(),
            at_ms: 0,
            user: call.caller.user.clone(),
            connector_id,
            capability_id: call.capability_id.clone(),
            mandate_ids: Vec::new(),
            folder: folder.into(),
            change: change.with_diff(""),
            is_undone: false,
            mode: None,
            new_folders: Vec::new(),
            place: PathBuf::new(),
        }
    }

    /// What the file held before. Fails if that is lost or damaged.
    pub(super) fn old_content(&self) -> Result<Vec<u8>> {
        let content = fs::read(self.place.join(CONTENT)).map_err(unusable)?;
        if Some(Digest::blake3(&content)) != self.change.before {
            return Err(Error::new(ErrorKind::Integrity, "the kept content is damaged"));
        }
        Ok(content)
    }

    pub(super) fn save(&self) -> Result<()> {
        let json = serde_json::to_vec(self).map_err(|error| unusable(error.into()))?;
        replace_file(&self.place.join(RECORD), &json, Readers::Owner).map_err(unusable)
    }
}

/// One tenant's kept changes. Every method blocks.
pub(crate) struct KeptChanges {
    folder: PathBuf,
    now_ms: u64,
    keep_ms: u64,
}

impl KeptChanges {
    pub(crate) fn new(undo_folder: &Path, tenant: &TenantId, node: &Node) -> Self {
        Self {
            folder: undo_folder.join(tenant.as_str()),
            now_ms: node.now_ms(),
            keep_ms: node.limits.undo_keep_ms,
        }
    }

    /// Keeps `old` under `record`, and then makes `edit`. If either fails, the file is as it was.
    pub(crate) fn edit(
        &self,
        folder: &LockedFolder<'_>,
        mut record: KeptChange,
        old: Option<&[u8]>,
        edit: Edit<'_>,
        check_wanted: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let FileChange { path, moved_to, .. } = record.change.clone();
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();

        record.at_ms = self.now_ms;
        record.mode = folder.mode(&path);
        record.new_folders = folder.missing_folders(moved_to.as_ref().unwrap_or(&path));
        record.place = self.folder.join(format!("{:015}-{}", self.now_ms, since_epoch.as_nanos()));

        // A move loses no content.
        let kept = self.keep(&record, old.filter(|_| moved_to.is_none()));
        let edited = kept.and_then(|()| folder.edit(&path, old, edit, check_wanted));
        if edited.is_err() {
            folder.remove_empty(&record.new_folders);
            let _ = fs::remove_dir_all(&record.place);
        }
        edited
    }

    fn keep(&self, record: &KeptChange, content: Option<&[u8]>) -> Result<()> {
        self.tidy()?;

        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&record.place).map_err(unusable)?;
        if let Ok(parent) = fs::File::open(&self.folder) {
            let _ = parent.sync_all();
        }

        if let Some(content) = content {
            replace_file(&record.place.join(CONTENT), content, Readers::Owner).map_err(unusable)?;
        }
        record.save()
    }

    /// Those that have not lapsed, the newest first.
    pub(crate) fn list(&self) -> Result<Vec<KeptChange>> {
        self.tidy()?;
        let mut places = self.places()?;
        places.sort_unstable_by(|one, other| other.cmp(one));

        let mut changes = Vec::new();
        for place in places {
            // Without its record, a change was cut short before it touched the file.
            let json = match fs::read(place.join(RECORD)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                read => read.map_err(unusable)?,
            };
            let record = serde_json::from_slice(&json)
                .map_err(|error| unusable(error.into()).context(place.display()))?;
            changes.push(KeptChange { place, ..record });
        }
        Ok(changes)
    }

    /// Deletes those that have lapsed.
    pub(crate) fn tidy(&self) -> Result<()> {
        for place in self.places()? {
            if made_at_ms(&place).is_some_and(|at| at.saturating_add(self.keep_ms) <= self.now_ms) {
                // Another process may be at it too.
                let _ = fs::remove_dir_all(place);
            }
        }
        Ok(())
    }

    fn places(&self) -> Result<Vec<PathBuf>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listed => listed.map_err(unusable)?,
        };
        let places = entries.flatten().map(|entry| entry.path());
        Ok(places.filter(|place| made_at_ms(place).is_some()).collect())
    }
}

fn made_at_ms(place: &Path) -> Option<u64> {
    place.file_name()?.to_str()?.split_once('-')?.0.parse().ok()
}

fn unusable(error: io::Error) -> Error {
    Error::new(ErrorKind::Store, format!("the folder of kept changes cannot be used: {error}"))
}
