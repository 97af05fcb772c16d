//! Creating, editing, moving and deleting one file, for the connectors of files and of notes.
//!
//! A call first looks at the file. Its plan is then the diff, with the hashes of the old and new bytes.

mod operations;
mod text_file;

use gcs_contract::{
    ArgumentRole, Error, ErrorKind, FileChange, FileMode, OperationClass, Plan, Result, Step,
};
use gcs_intermediary::{ContractProposal, Grant, Output};
use serde_json::json;

use super::diff;
use super::local::{LocalCall, LocalSource};
use super::roles::Roles;
pub(crate) use operations::{Action, Operation};
use operations::{Append, Delete, Edit, Move, Write};
use text_file::TextFile;

/// Enough to recognise a file by.
const SHOWN_OF_DELETED_BYTES: usize = 2000;

/// Proposes the capability `id`. Its last word says what it does, and is one of those of [`Action`].
pub(crate) fn propose(
    source: &LocalSource,
    grant: &Grant,
    id: &str,
    description: &str,
) -> Result<ContractProposal> {
    grant.check_undo_folder()?;

    let write = OperationClass::Write;
    let proposal = match id.rsplit('.').next() {
        Some("append") => source.propose::<Append>(id, description, write),
        Some("edit") => source.propose::<Edit>(id, description, write),
        Some("move") => source.propose::<Move>(id, description, write),
        Some("delete") => {
            let deleting = source.propose::<Delete>(id, description, OperationClass::Delete)?;
            return Ok(deleting.with_role(ArgumentRole::Target, "path"));
        }
        _ => source.propose::<Write>(id, description, write),
    };

    Ok(proposal?
        .with_role(ArgumentRole::Path, "path to")
        .with_role(ArgumentRole::Free, "text old_text new_text all"))
}

pub(crate) fn plan(source: &LocalSource, operation: &Operation) -> Plan {
    Plan::exact(operation.paths().map(|path| source.step(path, FileMode::Read))).looking()
}

/// The exact plan, from what the file holds now.
pub(crate) fn look(
    source: &LocalSource,
    call: &LocalCall<'_>,
    operation: &Operation,
) -> Result<Plan> {
    let path = &operation.path;
    let old = call.folder.present(path)?;
    let change = |new| FileChange::new(source.folder.clone(), path, old.as_deref(), new);

    let change = match (&operation.action, &old) {
        (Action::Create(_), Some(_)) => return Err(exists(path)),
        (Action::Append(_) | Action::Edit(_) | Action::Delete | Action::Move(_), None) => {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("{path:?} does not exist; give its whole path in the folder"),
            ));
        }
        (Action::Move(target), _) if call.folder.present(target)?.is_some() => {
            return Err(exists(target));
        }
        (Action::Move(target), _) => change(old.as_deref()).moving_to(target),
        (Action::Delete, Some(bytes)) => {
            change(None).with_diff(match TextFile::read(path, bytes) {
                Ok(file) => diff::unified(&file.text, "", SHOWN_OF_DELETED_BYTES),
                Err(_) => format!("-({} bytes that are not text)", bytes.len()),
            })
        }
        _ => {
            let file = TextFile::read(path, old.as_deref().unwrap_or_default())?;
            let limits = call.permit.limits();
            let text = operation.new_text(&file.text, limits.max_description_bytes)?;

            let new = file.bytes_for(&text)?;
            let diff = diff::unified(&file.text, &text, 2 * limits.max_argument_bytes);
            FileChange::new(source.folder.clone(), path, old.as_deref(), Some(&new)).with_diff(diff)
        }
    };

    let writes = operation.paths().map(|path| source.step(path, FileMode::Write));
    Ok(Plan::exact(writes.chain([Step::Change(Box::new(change))])))
}

pub(crate) fn apply(call: &LocalCall<'_>, operation: &Operation) -> Result<Output> {
    call.folder.apply(|old| {
        let file = TextFile::read(&operation.path, old.unwrap_or_default())?;
        file.bytes_for(&operation.new_text(&file.text, call.permit.limits().max_description_bytes)?)
    })?;

    let done = match call.permit.plan().change() {
        Some(FileChange { moved_to: Some(_), .. }) => "moved",
        Some(FileChange { before: None, .. }) => "created",
        Some(FileChange { after: None, .. }) => "deleted",
        Some(FileChange { before, after, .. }) if before == after => {
            "nothing: it had this text already, and a file keeps its line ends"
        }
        _ => "changed",
    };
    Ok(Output::json(json!({ "path": operation.paths().last(), "done": done })))
}

fn exists(path: &str) -> Error {
    Error::new(ErrorKind::Conflict, format!("{path:?} exists already"))
}
