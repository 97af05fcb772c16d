//! Deciding on the contracts that a pattern selects.

use std::path::PathBuf;

use gcs_contract::{CapabilityId, Correction, Drift, OperationClass, Pattern, Result, ReviewState};
use gcs_intermediary::{Admin, CatalogEntry, Reviewer, RevocationTarget, blocking};

use super::forms::ReviewForms;
use super::groups::ReviewGroups;
use super::history::History;
use super::outcome::{Decided, Reclassified, RolledBack};
use super::rules::{self, ApproveOptions};
use super::selection::Selection;
use super::shown::is_abbreviation;

/// Takes a person's decisions on contracts, under the rules of review.
///
/// - A wildcard approves or rejects only what waits for review, so it reverses no decision.
/// - A wildcard lowers no class, and approves none that a model lowered.
/// - Once a person has been shown contracts, nothing that has changed or arrived since is approved.
///
/// Every method fails if the store does.
///
/// ```
/// use gcs_host::{ApproveOptions, Reviews};
///
/// async fn approve_reads(reviews: &Reviews) -> gcs_contract::Result<usize> {
///     let selection = reviews.select(&"*@docs".parse()?).await?;
///     // Show `selection.entries` to the person here.
///     reviews.mark_shown(&selection).await?;
///
///     let mut options = ApproveOptions::default();
///     options.reads_only = true;
///     Ok(reviews.approve(&selection, &options).await?.entries.len())
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Reviews {
    admin: Admin,
    reviewer: Reviewer,
    history_file: PathBuf,
}

impl Reviews {
    /// Decides in the name of `reviewer`. What they were shown is kept in `history_file`, so that it
    /// still counts in their next process. A `Host` makes one with its `reviews` method.
    pub fn new(admin: &Admin, reviewer: Reviewer, history_file: impl Into<PathBuf>) -> Self {
        Self { admin: admin.clone(), reviewer, history_file: history_file.into() }
    }

    /// The same rules for a user interface whose forms carry what they showed.
    pub fn forms(&self) -> ReviewForms {
        ReviewForms::new(self.admin.clone(), self.reviewer.clone())
    }

    /// The entries that `pattern` matches, which may be none.
    pub async fn select(&self, pattern: &Pattern) -> Result<Selection> {
        let listing = self.admin.list(pattern).await?;
        Ok(Selection {
            pattern: pattern.clone(),
            entries: listing.entries,
            damaged: listing.damaged,
        })
    }

    /// Records that the person saw `selection`, so that they later approve that and nothing newer.
    ///
    /// Fails if the history file cannot be written.
    pub async fn mark_shown(&self, selection: &Selection) -> Result<()> {
        self.update_history(|history| history.remember(&selection.entries, &selection.pattern))
            .await
    }

    /// Approves what waits for review. An exact pattern also reverses an earlier decision.
    ///
    /// Fails, and approves nothing, with:
    /// - `Conflict` if a contract is not as it was last shown, or does not have the given hash;
    /// - `InvalidInput` if a wildcard would lower a class, or a contract cannot have the given one;
    /// - `AmbiguousCapability` if an exact pattern fits several connectors.
    pub async fn approve(
        &self,
        selection: &Selection,
        options: &ApproveOptions,
    ) -> Result<Decided> {
        let mut entries = rules::to_approve(selection, options)?;

        let history = self.history().await?;
        match &options.hash {
            Some(hash) => history.check_hash(&entries, hash)?,
            None => history.check(&entries, &selection.pattern)?,
        }
        rules::refuse_lowering(&selection.pattern, &entries, options.class)?;

        let reclassified = match options.class {
            Some(class) => self.reclassify(&mut entries, class).await?,
            None => Vec::new(),
        };
        self.admin.approve(&entries, &self.reviewer).await?;

        self.update_history(|history| {
            history.forget(&entries);
            Ok(())
        })
        .await?;

        let decided = Decided::new(ReviewState::Approved, entries, selection.entries.len());
        Ok(Decided { reclassified, ..decided })
    }

    /// Approves one of the [`ReviewGroups`] of `selection`, which the person was shown with `hash`.
    ///
    /// Fails, and approves nothing, as [`ReviewGroups::as_shown`] does.
    pub async fn approve_group(
        &self,
        selection: &Selection,
        name: &str,
        hash: &str,
    ) -> Result<Decided> {
        let entries = ReviewGroups::of(&selection.entries)?.as_shown(name, hash)?.entries.clone();
        self.admin.approve(&entries, &self.reviewer).await?;

        self.update_history(|history| {
            history.forget_contracts(&entries);
            Ok(())
        })
        .await?;

        let selected = entries.len();
        Ok(Decided::new(ReviewState::Approved, entries, selected))
    }

    /// Turns down what waits for review. An exact pattern also turns down a contract that runs.
    pub async fn reject(&self, selection: &Selection) -> Result<Decided> {
        let entries = rules::to_reject(selection);
        self.admin.reject(&entries, &self.reviewer).await?;

        self.note_own_decision(&entries).await;
        Ok(Decided::new(ReviewState::Rejected, entries, selection.entries.len()))
    }

    /// Stops offering the approved contracts. They still run, and their results name the `successor`.
    pub async fn deprecate(
        &self,
        selection: &Selection,
        successor: Option<&CapabilityId>,
    ) -> Result<Decided> {
        let entries = selection.filtered(|entry| entry.state == ReviewState::Approved);
        self.admin.catalog().deprecate(&entries, successor, &self.reviewer).await?;

        self.note_own_decision(&entries).await;
        Ok(Decided::new(ReviewState::Deprecated, entries, selection.entries.len()))
    }

    /// Withdraws all the selected contracts, whatever their state.
    pub async fn revoke(&self, selection: &Selection) -> Result<Decided> {
        let entries = selection.filtered(|entry| entry.state != ReviewState::Revoked);
        self.admin.revoke(&entries, &self.reviewer).await?;

        self.note_own_decision(&entries).await;
        Ok(Decided::new(ReviewState::Revoked, entries, selection.entries.len()))
    }

    /// Withdraws all that a connector or provider offers. What it offers later arrives revoked.
    pub async fn revoke_all(&self, target: &RevocationTarget) -> Result<Decided> {
        let entries = self.admin.catalog().revoke_all(target, &self.reviewer).await?;
        let selected = entries.len();

        self.note_own_decision(&entries).await;
        Ok(Decided::new(ReviewState::Revoked, entries, selected))
    }

    /// Runs an earlier version of `entry`: the one whose hash starts with `hash`, or else the last
    /// approved one.
    ///
    /// Fails with `NotFound` if no such version was ever approved, and otherwise as [`CatalogAdmin::roll_back`](gcs_intermediary::CatalogAdmin::roll_back) does.
    pub async fn roll_back(&self, entry: &CatalogEntry, hash: Option<&str>) -> Result<RolledBack> {
        let is_meant = |version| hash.is_none_or(|given| is_abbreviation(given, version));
        let contract_hash = rules::version_to_restore(entry, is_meant)?;

        let earlier = self.admin.catalog().version(entry, &contract_hash).await?;
        let provider_offers = Drift::between(&earlier, &entry.contract, &[]);
        self.admin.catalog().roll_back(entry, contract_hash, &self.reviewer).await?;

        self.note_own_decision(std::slice::from_ref(entry)).await;
        Ok(RolledBack { route: entry.contract.route(), contract_hash, provider_offers })
    }

    /// Proposes each of `entries` anew with `class`, and keeps its other corrections.
    async fn reclassify(
        &self,
        entries: &mut [CatalogEntry],
        class: OperationClass,
    ) -> Result<Vec<Reclassified>> {
        let mut reclassified = Vec::new();
        for entry in entries.iter_mut().filter(|entry| entry.contract.operation.class != class) {
            let from = entry.contract.operation.class;
            reclassified.push(Reclassified { route: entry.contract.route(), from, to: class });

            let mut correction = match &entry.amendment {
                Some(amendment) => amendment.correction.clone(),
                None => Correction::default(),
            };
            correction.class = Some(class);
            *entry = self.admin.catalog().correct(entry, correction, &self.reviewer).await?;
        }
        Ok(reclassified)
    }

    async fn note_own_decision(&self, entries: &[CatalogEntry]) {
        let forgetting = self.update_history(|history| {
            history.forget_decisions(entries);
            Ok(())
        });

        // The decision stands. Without the note, the person only has to look before reversing it.
        let _ = forgetting.await;
    }

    async fn history(&self) -> Result<History> {
        let path = self.history_file.clone();
        blocking(move || Ok(History::load(&path))).await
    }

    async fn update_history(&self, change: impl FnOnce(&mut History) -> Result<()>) -> Result<()> {
        let mut history = self.history().await?;
        change(&mut history)?;

        let path = self.history_file.clone();
        blocking(move || history.save(&path)).await
    }
}
