//! Which contracts a decision applies to. These functions do no I/O.

use gcs_contract::{
    Digest, Error, ErrorKind, OperationClass, Pattern, Result, ReviewState, Severity,
};
use gcs_intermediary::CatalogEntry;
use serde::{Deserialize, Serialize};

use super::selection::{Selection, refuse_ambiguity};

/// Narrows or corrects an approval. The default approves the selection as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ApproveOptions {
    /// Leaves out the contracts that change anything.
    pub reads_only: bool,
    /// Approves the contracts as this class. Only an exact pattern may lower one.
    pub class: Option<OperationClass>,
    /// Approves only what has this review hash or contract hash. Its first eight digits will do.
    pub hash: Option<String>,
}

impl ApproveOptions {
    /// Fails if the rules refuse to approve `selection` with these options, whatever was shown:
    /// because a wildcard would lower a class, or an exact pattern fits several connectors.
    pub fn check(&self, selection: &Selection) -> Result<()> {
        refuse_lowering(&selection.pattern, &to_approve(selection, self)?, self.class)
    }
}

/// What a list of contracts does not show, so that a person has to open the contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attention {
    /// The sanitizer found something in its descriptions, or a model lowered its risk.
    pub is_flagged: bool,
    /// It waits for review again, after an earlier decision.
    pub is_changed: bool,
}

impl Attention {
    /// What `entry` needs attention for.
    pub fn of(entry: &CatalogEntry) -> Self {
        let has_finding = entry.findings.iter().any(|finding| finding.severity > Severity::Info);
        Self {
            is_flagged: has_finding || !entry.lowered.is_empty(),
            is_changed: entry.needs_review && entry.review.is_some(),
        }
    }

    /// Whether it needs any. If so, [`decide_together`](crate::ReviewForms::decide_together) refuses it.
    pub fn is_needed(self) -> bool {
        self.is_flagged || self.is_changed
    }
}

/// The entries that an approval of `selection` applies to.
///
/// Fails if an exact pattern leaves several.
pub(super) fn to_approve(
    selection: &Selection,
    options: &ApproveOptions,
) -> Result<Vec<CatalogEntry>> {
    let is_exact = selection.pattern.is_exact();
    let entries = selection.filtered(|entry| {
        entry.available
            && (entry.contract.is_read() || !options.reads_only)
            && is_open_to_approval(entry, is_exact, options.class)
    });

    if is_exact {
        refuse_ambiguity(&selection.pattern, &entries)?;
    }
    Ok(entries)
}

fn is_open_to_approval(
    entry: &CatalogEntry,
    is_exact: bool,
    class: Option<OperationClass>,
) -> bool {
    let was_deprecated =
        entry.review.as_ref().is_some_and(|review| review.state == ReviewState::Deprecated);
    if entry.needs_review && !was_deprecated {
        return true;
    }

    if entry.state == ReviewState::Approved {
        let changes_class = class.is_some_and(|class| class != entry.contract.operation.class);
        let runs_an_earlier_version = entry.approved.is_some();
        return changes_class || (is_exact && runs_an_earlier_version);
    }

    // A wildcard must not quietly undo what somebody decided.
    is_exact
}

/// Fails if a wildcard would approve a contract as less dangerous than its connector proposed.
pub(super) fn refuse_lowering(
    pattern: &Pattern,
    entries: &[CatalogEntry],
    class: Option<OperationClass>,
) -> Result<()> {
    if pattern.is_exact() {
        return Ok(());
    }

    if let Some(entry) = entries.iter().find(|entry| !entry.lowered.is_empty()) {
        let id = &entry.contract.capability_id;
        let what = entry.lowered.join(" and ");
        return Err(Error::invalid(format!(
            "a model lowered {what} of {id}; to approve that, name it exactly"
        )));
    }

    let would_be_lowered =
        |entry: &&CatalogEntry| class.is_some_and(|class| class < entry.contract.operation.class);
    if let Some(entry) = entries.iter().find(would_be_lowered) {
        let id = &entry.contract.capability_id;
        let proposed = entry.contract.operation.class;
        return Err(Error::invalid(format!(
            "{id} is a {proposed}; to lower a class, name each contract exactly"
        )));
    }
    Ok(())
}

/// The entries that a rejection of `selection` applies to. A wildcard leaves alone what runs.
pub(super) fn to_reject(selection: &Selection) -> Vec<CatalogEntry> {
    let is_exact = selection.pattern.is_exact();
    selection.filtered(|entry| entry.needs_review || (is_exact && entry.state.runs()))
}

/// The version that a rollback of `entry` returns to: the last approved one that `is_meant` accepts.
///
/// Fails if there is none. A version that nobody ever approved would be approved unseen.
pub(super) fn version_to_restore(
    entry: &CatalogEntry,
    is_meant: impl Fn(Digest) -> bool,
) -> Result<Digest> {
    let running = entry.running().map(|contract| contract.contract_hash);

    let found = entry
        .versions
        .iter()
        .filter(|version| version.approved_at_ms.is_some())
        .filter(|version| Some(version.contract_hash) != running && is_meant(version.contract_hash))
        .max_by_key(|version| version.approved_at_ms);

    found.map(|version| version.contract_hash).ok_or_else(|| {
        let route = entry.contract.route();
        Error::new(
            ErrorKind::NotFound,
            format!("{route} has no such other version that was approved"),
        )
    })
}
