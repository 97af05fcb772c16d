//! From the name that a model wrote to the one approved contract that it means.

use std::sync::Arc;

use gcs_contract::{CapabilityId, ConnectorId, Error, ErrorKind, Result, ReviewState};

use super::entry::StoredEntry;
use super::registry::{Registry, Route};
use crate::approved::ApprovedContract;
use crate::store::records::{self, Versioned};
use crate::task::blocking;

impl Registry {
    /// Reads the store's revision each time, so a revocation by any process stops the next call.
    pub(crate) async fn resolve(&self, name: &str) -> Result<Route> {
        let revision = self.store().revision().await?;
        let cached = self.routes.get(name).map(|route| route.clone());
        match cached.filter(|route| !route.attachment.lender.retired.is_cancelled()) {
            Some(route) if route.revision == revision => Ok(route),
            stale => Box::pin(self.reload(name, revision, stale)).await,
        }
    }

    async fn reload(&self, name: &str, revision: u64, stale: Option<Route>) -> Result<Route> {
        self.routes.remove(name);
        let Versioned { version, value: entry } = self.choose(name).await?;
        let attachment = self.attachment(&entry.connector_id)?;
        let same = |route: &Route| {
            route.entry_version == version && Arc::ptr_eq(&route.attachment, &attachment)
        };
        let contract = match stale.filter(same) {
            Some(route) => route.contract,
            None => {
                let cannot_run =
                    |error: Error| error.context(format!("{} cannot run", entry.capability_id));
                let stored = self.stored_contract(&entry).await.map_err(cannot_run)?;
                let review =
                    entry.sealed_review()?.ok_or_else(|| refusal(&entry, ReviewState::Proposed))?;
                let (services, tenant, lender) = (
                    Arc::clone(&self.services),
                    self.tenant.clone(),
                    Arc::clone(&attachment.lender),
                );
                let verify = move || {
                    ApprovedContract::verify(
                        &stored,
                        &review,
                        &services.approver_keys,
                        &tenant,
                        &lender.record,
                    )
                };
                Arc::new(blocking(verify).await.map_err(cannot_run)?)
            }
        };
        let route = Route { revision, contract, attachment, entry_version: version };
        self.routes.insert(name.to_owned(), route.clone());
        Ok(route)
    }

    /// The one entry that `name` means and that may run.
    async fn choose(&self, name: &str) -> Result<Versioned<StoredEntry>> {
        // An id has a dot, and a name that was offered to a model has none.
        let is_tool_name = name.len() <= 64
            && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
        let named = if is_tool_name { self.store().get(&self.name_key(name)).await? } else { None };
        let named = named.and_then(|record| String::from_utf8(record.value).ok());
        let stored = match Self::parse_name(named.as_deref().unwrap_or(name)) {
            Some((capability, Some(connector))) => self
                .store()
                .get(&self.entry_key(&capability, &connector))
                .await?
                .into_iter()
                .collect(),
            Some((capability, None)) => {
                records::scan_all(self.store(), self.entry_prefix(&format!("{capability}@")))
                    .await?
            }
            None => Vec::new(),
        };
        let (mut runnable, mut refused) = (Vec::new(), None);
        for record in &stored {
            match self.runnable(record) {
                Ok(entry) => runnable.push(entry),
                Err(error) => refused = refused.or(Some(error)),
            }
        }
        if runnable.len() > 1 {
            let route =
                |entry: &Versioned<StoredEntry>| format!("{name}@{}", entry.value.connector_id);
            let choices = runnable.iter().map(route).collect::<Vec<_>>().join(", ");
            let message = format!("several connectors offer {name}; name one: {choices}");
            return Err(Error::new(ErrorKind::AmbiguousCapability, message));
        }
        match (runnable.pop(), refused) {
            (Some(entry), _) => Ok(entry),
            (None, Some(error)) => Err(error),
            (None, None) => Err(self.unknown(name).await),
        }
    }

    fn runnable(&self, record: &crate::store::Record) -> Result<Versioned<StoredEntry>> {
        let stored = records::decode::<StoredEntry>(record)?;
        let entry = &stored.value;
        let damaged = |why: &dyn std::fmt::Display| {
            Error::new(
                ErrorKind::Integrity,
                format!("{} cannot run: its approval does not count: {why}", entry.capability_id),
            )
        };
        if record.key != self.entry_key(&entry.capability_id, &entry.connector_id) {
            return Err(damaged(&"it is stored under another name"));
        }
        let review = entry
            .verified_review(&self.services.approver_keys, &self.tenant)
            .map_err(|error| damaged(&error))?;
        let state = entry.state_under(review.as_ref());
        if !state.runs() {
            return Err(refusal(entry, state));
        }
        if !entry.available {
            let message = format!("{} is no longer offered by its provider", entry.capability_id);
            return Err(Error::new(ErrorKind::UnknownCapability, message));
        }
        Ok(stored)
    }

    async fn unknown(&self, name: &str) -> Error {
        let shown: String = name.chars().take(100).collect();
        let mut message = format!("there is no capability {shown:?}");
        let similar = self.similar(name, true).await.unwrap_or_default();
        if !similar.is_empty() {
            let ids: Vec<_> = similar.iter().map(CapabilityId::as_str).collect();
            message = format!("{message}; did you mean {}?", ids.join(" or "));
        }
        Error::new(ErrorKind::UnknownCapability, message)
    }

    pub(crate) fn parse_name(name: &str) -> Option<(CapabilityId, Option<ConnectorId>)> {
        match name.split_once('@') {
            Some((capability, connector)) => {
                Some((capability.parse().ok()?, Some(connector.parse().ok()?)))
            }
            None => Some((name.parse().ok()?, None)),
        }
    }
}

/// A model reads this, so it says that a person must act but not how.
fn refusal(entry: &StoredEntry, state: ReviewState) -> Error {
    let (kind, why) = match state {
        ReviewState::Revoked => (ErrorKind::Revoked, "was revoked"),
        ReviewState::Rejected => (ErrorKind::NotApproved, "was rejected in review"),
        _ if entry.review.is_some() => {
            (ErrorKind::NotApproved, "has changed, and waits for a person's review")
        }
        _ => (ErrorKind::NotApproved, "is not approved: it waits for a person's review"),
    };
    Error::new(kind, format!("{} {why}", entry.capability_id))
}
