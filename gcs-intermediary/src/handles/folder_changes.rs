//! Changing a file in a lent folder.

use std::path::Path;

use gcs_contract::{Digest, Error, ErrorKind, FileChange, FileMode, Result};

use super::folder::Folder;
use super::grant::Grant;
use super::loan::Loan;
use crate::changes::{
    Edit, KeptChange, KeptChanges, LockedFolder, changed_since, check_unprotected,
};

impl Folder {
    /// What a file holds that is to be changed, or `None` if there is none yet. A look plans to read it.
    ///
    /// Fails if it could not be changed: it is hidden, protected, read-only, too large or behind a link,
    /// or the host has no [undo folder](crate::Builder::undo_folder).
    pub fn present(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.admit(path, |access| access.path == path && access.mode == FileMode::Read)?;
        kept_changes(&self.loan)?;
        self.locked().read(&self.changeable(path)?)
    }

    /// Makes the plan's [change](gcs_contract::Plan::change), all at once, and keeps what it replaces.
    ///
    /// For a file that is written, `content` is given the old bytes and returns the new ones that the plan
    /// promised. Fails, and leaves the file as it was, if it is no longer as the plan says.
    pub fn apply(&self, content: impl FnOnce(Option<&[u8]>) -> Result<Vec<u8>>) -> Result<()> {
        let applied = self.apply_planned(content);
        if applied.is_err() {
            self.loan.activity.confirm_unsent();
        }
        applied
    }

    fn apply_planned(&self, content: impl FnOnce(Option<&[u8]>) -> Result<Vec<u8>>) -> Result<()> {
        self.loan.check_open()?;
        let planned = self.loan.call().and_then(|call| call.plan.change());
        let Some(mut change) = planned.filter(|change| change.folder == self.name).cloned() else {
            return Err(self.loan.violation("it tried to make a change that the plan lacks"));
        };
        change.path = self.changeable(&change.path)?;
        change.moved_to = change.moved_to.map(|path| self.changeable(&path)).transpose()?;

        let folder = self.locked();
        let old = folder.read(&change.path)?;
        if old.as_deref().map(Digest::blake3) != change.before {
            return Err(changed_since(&change.path));
        }

        let new;
        let edit = match (&change.moved_to, change.after) {
            (Some(target), _) => Edit::MoveTo(target),
            (None, None) => Edit::Delete,
            (None, Some(promised)) => {
                new = content(old.as_deref())?;
                if Digest::blake3(&new) != promised {
                    return Err(self
                        .loan
                        .violation("it tried to write other content than it planned"));
                }
                Edit::Write(&new)
            }
        };
        let record = self.record_of(change.clone())?;
        kept_changes(&self.loan)?
            .edit(&folder, record, old.as_deref(), edit, || self.loan.check_open())
    }

    /// Replaces a file, all at once, with what `change` makes of its content, or of none if it is
    /// new. This is for a change that means the same whatever else the file holds.
    ///
    /// The old content is kept if the host has an undo folder. Fails, and leaves the file as it was, if
    /// that is unplanned or another program changed it meanwhile.
    pub fn update(
        &self,
        path: &str,
        change: impl FnOnce(Option<Vec<u8>>) -> Result<Vec<u8>>,
    ) -> Result<()> {
        self.admit(path, |access| access.mode == FileMode::Write && access.path == path)?;
        let target = self.target_of(path)?;
        if self.only.is_none() {
            check_unprotected(&self.location, &target)?;
        }

        let folder = self.locked();
        let old = folder.read(&target)?;
        let new = change(old.clone())?;

        let (old, edit) = (old.as_deref(), Edit::Write(&new));
        let check_wanted = || self.loan.check_open();
        let Ok(kept) = kept_changes(&self.loan) else {
            return folder.edit(&target, old, edit, check_wanted);
        };
        let record = self.record_of(FileChange::new(self.name.clone(), target, old, Some(&new)))?;
        kept.edit(&folder, record, old, edit, check_wanted)
    }

    /// The path as the disk has it. Fails if that file may not be changed.
    fn changeable(&self, path: &str) -> Result<String> {
        let target = self.target_of(path)?;
        if self.only.is_some() {
            return Ok(target);
        }

        // A name may differ from the disk's by its Unicode form, but not by a link.
        let mut steps = Path::new(path).ancestors();
        let has_link =
            steps.any(|step| self.root.symlink_metadata(step).is_ok_and(|own| own.is_symlink()));
        let target = if has_link { path.to_owned() } else { target };
        check_unprotected(&self.location, &target).map(|()| target)
    }

    /// Where `path` leads, as far as it exists.
    fn target_of(&self, path: &str) -> Result<String> {
        match self.resolve(path) {
            Ok((target, _)) => {
                let steps: Option<Vec<_>> = target.iter().map(|step| step.to_str()).collect();
                let unnamed = || Error::invalid(format!("the name of {path:?} is not Unicode"));
                steps.map(|steps| steps.join("/")).ok_or_else(unnamed)
            }
            Err(error) if error.kind() == ErrorKind::NotFound && self.only.is_none() => {
                match path.rsplit_once('/') {
                    Some((parent, name)) => Ok(format!("{}/{name}", self.target_of(parent)?)),
                    None => Ok(path.into()),
                }
            }
            Err(error) => Err(error),
        }
    }

    fn locked(&self) -> LockedFolder<'_> {
        LockedFolder::new(&self.root, self.loan.limits().max_description_bytes)
    }

    fn record_of(&self, change: FileChange) -> Result<KeptChange> {
        let call =
            self.loan.call().ok_or_else(|| self.loan.violation("it wrote outside a call"))?;
        let connector_id = self.loan.lender.record.connector_id.clone();
        let mut kept = KeptChange::new(&call.subject, connector_id, &self.location, change);
        kept.mandate_ids.clone_from(&call.made_under);
        Ok(kept)
    }
}

impl Grant {
    /// Fails if the host has no [undo folder](crate::Builder::undo_folder), without which no
    /// [change](Folder::apply) is made. A connector asks before it proposes one.
    pub fn check_undo_folder(&self) -> Result<()> {
        kept_changes(&self.loan).map(drop)
    }
}

fn kept_changes(loan: &Loan) -> Result<KeptChanges> {
    let lender = &loan.lender;
    lender.services.kept_changes(&lender.tenant).ok_or_else(|| {
        let message =
            "a writable folder needs a home or an undo_folder, where what is replaced is kept";
        Error::new(ErrorKind::Unsupported, message)
    })
}
