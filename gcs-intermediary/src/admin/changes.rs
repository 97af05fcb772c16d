//! Undoing what calls did to files.

use std::collections::BTreeSet;
use std::sync::Arc;

use gcs_contract::{
    CallSubject, CapabilityContract, CapabilityId, Error, ErrorKind, LogEvent, LogRecord, Result,
};

use crate::audit::{AuditLog, LogQuery};
use crate::base::blocking;
use crate::catalog::Reviewer;
use crate::changes::{self, KeptChange, Undone};
use crate::store::Batch;
use crate::tenant::Tenant;

/// The changes that calls made to files in lent folders, from [`Admin::changes`](crate::Admin::changes).
///
/// Each is kept for `limits.undo_keep_ms`, in the [undo folder](crate::Builder::undo_folder). What a
/// program or a database does to its files is not among them.
#[derive(Clone, Debug)]
pub struct ChangesAdmin(pub(super) Arc<Tenant>);

impl ChangesAdmin {
    /// The kept changes, the newest first. That is the order in which to undo several.
    ///
    /// Fails if the undo folder cannot be read.
    pub async fn list(&self) -> Result<Vec<KeptChange>> {
        match self.0.handle_services.kept_changes(&self.0.id) {
            Some(kept) => blocking(move || kept.list()).await,
            None => Ok(Vec::new()),
        }
    }

    /// The capabilities, among the calls that match `query`, that may have changed files which undo does
    /// not cover. The latest comes first.
    ///
    /// A person who undoes "the last change" or a whole task must hear of them. Fails if the log cannot be read.
    pub async fn uncovered(&self, mut query: LogQuery) -> Result<Vec<CapabilityId>> {
        let kept = self.list().await?;
        let covered: BTreeSet<_> = kept.iter().map(|change| &change.connector_id).collect();

        query.record_type = Some("intent");
        let found = AuditLog::new(Arc::clone(&self.0.journal)).search(&query).await?;

        let mut seen = BTreeSet::new();
        let mut uncovered = Vec::new();
        for call in found.records.iter().rev().filter_map(intended_call) {
            let (Some(connector), Some(hash)) = (&call.connector_id, &call.capability_hash) else {
                continue;
            };
            if covered.contains(connector) || !seen.insert(hash) {
                continue;
            }

            // The contract of a connector that was removed is gone, and may have been anything.
            let contract = self.0.catalog.contract(connector, hash).await.ok();
            if contract.as_ref().is_none_or(may_change_files) {
                uncovered.extend(call.capability_id.clone());
            }
        }
        Ok(uncovered)
    }

    /// Puts back one of the [listed](Self::list) changes, unless somebody has changed its file since.
    ///
    /// Fails unless `by` is the call's user or an administrator, or if the file cannot be written.
    pub async fn undo(&self, change: &KeptChange, by: &Reviewer) -> Result<Undone> {
        let Some(kept) = self.0.handle_services.kept_changes(&self.0.id) else {
            return Err(Error::new(ErrorKind::NotFound, "this host keeps no changes"));
        };
        if by.name() != change.user {
            by.check_admin("undo somebody else's call")?;
        }

        // As with a call, the record comes first.
        let person = by.name().to_owned();
        let event =
            LogEvent::undo(change.call_id.clone(), change.connector_id.clone(), person.clone());
        let _ = self.0.journal.record(event, Batch::synced()).await?;

        let change = change.clone();
        let max_bytes = self.0.node.limits.max_description_bytes;
        blocking(move || changes::undo(&kept, change, &person, max_bytes)).await
    }
}

fn intended_call(record: &LogRecord) -> Option<&CallSubject> {
    let LogRecord::Event(record) = record else { return None };
    let LogEvent::Intent(call) = &record.event else { return None };
    Some(call)
}

fn may_change_files(contract: &CapabilityContract) -> bool {
    let execution = &contract.execution;
    let has_files = !execution.programs.is_empty() || !execution.folders.is_empty();
    has_files && !contract.is_read()
}
