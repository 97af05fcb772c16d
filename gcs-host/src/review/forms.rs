//! Deciding in a user interface that can hand back what it showed, such as a web page.

use std::collections::BTreeMap;

use gcs_contract::{ApprovalId, Digest, Drift, Error, ErrorKind, Pattern, Result};
use gcs_intermediary::{Admin, Answer, ApprovalRequest, CatalogEntry, Reviewer};
use serde::{Deserialize, Serialize};

use super::rules::{Attention, version_to_restore};
use super::shown::{Shown, changed};

/// What a person decides about a contract that they have before them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Lets its latest version run.
    Approve,
    /// Turns it down, or only its change if that is minor.
    Reject,
    /// Withdraws it.
    Revoke,
    /// Runs the version with this hash, which must have been approved before.
    RollBack(Digest),
}

/// Takes decisions that come with a [`Shown`], and refuses those on something that has changed.
///
/// [`Reviews::forms`](crate::Reviews::forms) makes one. Every method fails if the store does.
///
/// ```
/// use gcs_host::{ReviewForms, Shown, Verdict};
///
/// async fn approve(forms: &ReviewForms, route: &str) -> gcs_contract::Result<()> {
///     // The page shows the entry, and carries this in a hidden field.
///     let field = Shown::contract(&forms.entry(route).await?)?.to_string();
///
///     forms.decide(route, field.parse().ok(), Verdict::Approve).await
/// }
/// ```
#[derive(Clone, Debug)]
pub struct ReviewForms {
    admin: Admin,
    reviewer: Reviewer,
}

impl ReviewForms {
    /// Decides in the name of `reviewer`, in the tenant of `admin`.
    pub fn new(admin: Admin, reviewer: Reviewer) -> Self {
        Self { admin, reviewer }
    }

    /// The entry of `route`, which is `capability@connector`. Fails if there is none.
    pub async fn entry(&self, route: &str) -> Result<CatalogEntry> {
        let entries = self.admin.list(&route.parse::<Pattern>()?).await?.entries;

        let found = entries.into_iter().find(|entry| entry.contract.route() == route);
        found
            .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("there is no contract {route}")))
    }

    /// How `entry` differs from the version that was last approved.
    ///
    /// Unlike the entry's own `drift`, this includes a change that was turned down, which could
    /// otherwise be approved unseen.
    pub async fn changes_since_approval(&self, entry: &CatalogEntry) -> Drift {
        let last_approved = entry
            .versions
            .iter()
            .filter(|version| version.approved_at_ms.is_some())
            .max_by_key(|version| version.approved_at_ms);

        if entry.approved.is_none()
            && let Some(last) = last_approved
            && last.contract_hash != entry.contract.contract_hash
            && let Ok(earlier) = self.admin.catalog().version(entry, &last.contract_hash).await
        {
            return Drift::between(&earlier, &entry.contract, &entry.findings);
        }
        entry.drift.clone()
    }

    /// Decides on one contract, whose details the person was `shown`.
    ///
    /// Fails if there is no such contract, or with [`ErrorKind::Conflict`] if it has changed or was
    /// decided on since. A revocation needs no `shown`: it must work whatever has changed.
    pub async fn decide(&self, route: &str, shown: Option<Shown>, verdict: Verdict) -> Result<()> {
        let entry = self.entry(route).await?;

        if verdict != Verdict::Revoke {
            Shown::contract(&entry)?.check(shown, route)?;
        }
        self.carry_out(&[entry], verdict).await
    }

    /// Decides on the contracts that a person ticked in a list, and returns them: all, or none.
    ///
    /// Fails if there is none, or with [`ErrorKind::Conflict`] if one has changed, no longer waits
    /// for review, or needs [`Attention`], which a list cannot give.
    pub async fn decide_together(
        &self,
        shown: &[Shown],
        verdict: Verdict,
    ) -> Result<Vec<CatalogEntry>> {
        if shown.is_empty() {
            return Err(Error::invalid("no contract was selected"));
        }

        let mut open = BTreeMap::new();
        for entry in self.admin.proposed(&Pattern::all()).await? {
            if !Attention::of(&entry).is_needed() {
                open.insert(Shown::contract(&entry)?, entry);
            }
        }

        let chosen = shown.iter().map(|shown| open.get(shown).cloned()).collect::<Option<Vec<_>>>();
        let chosen = chosen.ok_or_else(|| changed("a contract"))?;

        self.carry_out(&chosen, verdict).await?;
        Ok(chosen)
    }

    /// Answers a waiting call, which the person was `shown`.
    ///
    /// Fails as [`Admin::answer`] does, or with [`ErrorKind::Conflict`] if the call's session has
    /// read more since. A denial needs no `shown`.
    pub async fn answer(
        &self,
        id: &ApprovalId,
        shown: Option<Shown>,
        answer: &Answer,
    ) -> Result<ApprovalRequest> {
        if answer.allowed {
            let request = self.admin.approval(id).await?;
            let sessions = self.admin.sessions().list().await?;
            Shown::call(&request, &sessions)?.check(shown, "the call")?;
        }
        self.admin.answer(id, answer).await
    }

    async fn carry_out(&self, entries: &[CatalogEntry], verdict: Verdict) -> Result<()> {
        match (verdict, entries) {
            (Verdict::Approve, _) => self.admin.approve(entries, &self.reviewer).await,
            (Verdict::Reject, _) => self.admin.reject(entries, &self.reviewer).await,
            (Verdict::Revoke, _) => self.admin.revoke(entries, &self.reviewer).await,
            (Verdict::RollBack(wanted), [entry]) => {
                let version = version_to_restore(entry, |hash| hash == wanted)?;
                self.admin.catalog().roll_back(entry, version, &self.reviewer).await
            }
            (Verdict::RollBack(_), _) => Err(Error::invalid("a rollback is of one contract")),
        }
    }
}
