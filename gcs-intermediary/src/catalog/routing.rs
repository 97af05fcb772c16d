//! From the name that a model wrote to the approved contracts that it can mean.

use std::sync::Arc;

use gcs_contract::{CapabilityId, ConnectorId, Error, ErrorKind, Result, ReviewState};

use super::entry::{Standing, StoredEntry};
use super::groups::parse_name;
use super::groups::{Group, GroupMember};
use super::names::plain_name;
use super::registry::{Registry, Route, Routes};
use crate::approved::ApprovedContract;
use crate::store::Record;
use crate::store::records::{self, Versioned};
use crate::task::blocking;

type Candidates = Vec<(Record, Option<Arc<GroupMember>>)>;

impl Registry {
    /// Reads the store's revision each time, so a revocation by any process stops the next call.
    pub(crate) async fn resolve(&self, name: &str) -> Result<Arc<Routes>> {
        let revision = self.store().revision().await?;
        let cached = self.routes.get(name).map(|routes| Arc::clone(&routes));
        let is_live = |routes: &Arc<Routes>| {
            routes.usable.iter().all(|it| !it.attachment.lender.retired.is_cancelled())
        };
        match cached.filter(is_live) {
            Some(routes) if routes.revision == revision => Ok(routes),
            stale => Box::pin(self.reload(name, revision, stale)).await,
        }
    }

    async fn reload(
        &self,
        name: &str,
        revision: u64,
        stale: Option<Arc<Routes>>,
    ) -> Result<Arc<Routes>> {
        self.routes.remove(name);
        let groups = self.groups.load_full();
        let group = groups
            .iter()
            .find(|(id, _)| **id == name || plain_name(id.as_str()) == name)
            .map(|(_, group)| group);
        let (candidates, named) = match group {
            Some(group) => (self.members_of(group).await?, None),
            None => self.entries_named(name).await?,
        };
        let mut routes = Routes { revision, usable: Vec::new(), unusable: Vec::new() };
        for member in group.iter().flat_map(|group| &group.members) {
            if !candidates.iter().any(|(_, found)| found.as_deref() == Some(member)) {
                let absent = Error::new(
                    ErrorKind::UnknownCapability,
                    format!("the group names {}, which is not in the catalog", member.route),
                );
                routes.unusable.push((member.route.clone(), absent));
            }
        }
        for (record, member) in candidates {
            let known = stale.iter().flat_map(|stale| &stale.usable);
            match self
                .load(&record, member, known)
                .await
                .and_then(|route| check_version(route, group))
            {
                Ok(route) => routes.usable.push(route),
                Err(error) if error.kind().is_about_the_store() => return Err(error),
                Err(error) => routes
                    .unusable
                    .push((record.key.rsplit('/').next().unwrap_or_default().to_owned(), error)),
            }
        }
        if group.is_none() {
            self.keep_equivalent(name, named.as_ref(), &mut routes)?;
        }
        if routes.usable.is_empty() {
            return Err(match routes.unusable.into_iter().next() {
                Some((_, error)) => error,
                None => self.unknown(name).await,
            });
        }
        let routes = Arc::new(routes);
        if Arc::ptr_eq(&groups, &self.groups.load()) {
            self.routes.insert(name.to_owned(), Arc::clone(&routes));
        }
        Ok(routes)
    }

    async fn members_of(&self, group: &Group) -> Result<Candidates> {
        let mut found = Vec::new();
        for member in &group.members {
            let record = self.store().get(&self.entry_prefix(&member.route)).await?;
            found.extend(record.map(|record| (record, Some(Arc::new(member.clone())))));
        }
        Ok(found)
    }

    /// What `name` stands for, whether or not that may run: for the record of a call that is refused.
    pub(crate) async fn meaning_of(
        &self,
        name: &str,
    ) -> Option<(CapabilityId, Option<ConnectorId>)> {
        let groups = self.groups.load_full();
        if let Some(id) = groups.keys().find(|id| plain_name(id.as_str()) == name) {
            return Some((id.clone(), None));
        }

        let (candidates, owner) = self.entries_named(name).await.unwrap_or_default();
        let keys = candidates.iter().filter_map(|(record, _)| record.key.rsplit('/').next());
        match &keys.filter_map(parse_name).collect::<Vec<_>>()[..] {
            [] => parse_name(name),
            [only] => Some(only.clone()),
            [(capability, _), ..] => Some((capability.clone(), owner)),
        }
    }

    /// Also returns the connector that a model's name for the capability was given out to.
    async fn entries_named(&self, name: &str) -> Result<(Candidates, Option<ConnectorId>)> {
        // An id has a dot, and a name that was offered to a model has none.
        let is_tool_name = name.len() <= 64
            && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
        let named = if is_tool_name { self.store().get(&self.name_key(name)).await? } else { None };
        let named = named.and_then(|record| String::from_utf8(record.value).ok());
        let (stored, owner) = match parse_name(named.as_deref().unwrap_or(name)) {
            Some((capability, Some(connector))) if named.is_none() => (
                Vec::from_iter(self.store().get(&self.entry_key(&capability, &connector)).await?),
                None,
            ),
            Some((capability, owner)) => (
                records::scan_all(self.store(), self.entry_prefix(&format!("{capability}@")))
                    .await?,
                owner,
            ),
            None => (Vec::new(), None),
        };
        Ok((stored.into_iter().map(|record| (record, None)).collect(), owner))
    }

    /// Outside a group, connectors are interchangeable only if they have the same provider.
    fn keep_equivalent(
        &self,
        name: &str,
        owner: Option<&ConnectorId>,
        routes: &mut Routes,
    ) -> Result<()> {
        let provider = |route: &Route| route.contract.provider.provider_id.clone();
        if let Some(owner) = owner {
            let wanted =
                self.attachment(owner).ok().map(|it| it.record().provider.provider_id.clone());
            routes.usable.retain(|route| Some(provider(route)) == wanted);
            routes.unusable.retain(|(route, _)| route.ends_with(&format!("@{owner}")));
        }
        if routes.usable.windows(2).all(|pair| provider(&pair[0]) == provider(&pair[1])) {
            return Ok(());
        }
        let choices =
            routes.usable.iter().map(|route| route.contract.route()).collect::<Vec<_>>().join(", ");
        Err(Error::new(
            ErrorKind::AmbiguousCapability,
            format!("several connectors offer {name}; name one: {choices}"),
        ))
    }

    /// Verifies the contract, unless it is among the `known` and its entry has not changed.
    async fn load(
        &self,
        record: &Record,
        member: Option<Arc<GroupMember>>,
        mut known: impl Iterator<Item = &Route>,
    ) -> Result<Route> {
        let (Versioned { version, value: entry }, hash) = self.runnable(record)?;
        let attachment = self.attachment(&entry.connector_id)?;
        let same = |route: &&Route| {
            route.entry_version == version
                && route.contract.contract_hash == hash
                && Arc::ptr_eq(&route.attachment, &attachment)
        };
        if let Some(route) = known.find(same) {
            return Ok(route.clone());
        }
        let context = format!("{} cannot run", entry.capability_id);
        let stored = self
            .stored_contract(&entry.connector_id, &hash)
            .await
            .map_err(|error| error.context(&context))?;
        let review =
            entry.sealed_review()?.ok_or_else(|| refusal(&entry, ReviewState::Proposed))?;
        let (services, lender) = (Arc::clone(&self.services), Arc::clone(&attachment.lender));
        let verify = move || {
            ApprovedContract::verify(
                &stored,
                &review,
                &services.approver_keys,
                &lender.tenant,
                &lender.record,
                &entry.new_arguments,
                entry.amendment.as_ref().map(|amendment| &amendment.correction),
            )
        };
        let contract = Arc::new(blocking(verify).await.map_err(|error| error.context(&context))?);
        Ok(Route { member, contract, attachment, entry_version: version })
    }

    /// The entry, and the hash of the contract that was approved.
    fn runnable(&self, record: &Record) -> Result<(Versioned<StoredEntry>, gcs_contract::Digest)> {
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
        let Some(review) = review.filter(|_| state.runs()) else {
            return Err(refusal(entry, state));
        };
        if !entry.available {
            let message = format!("{} is no longer offered by its provider", entry.capability_id);
            return Err(Error::new(ErrorKind::UnknownCapability, message));
        }
        Ok((stored, review.item.contract_hash))
    }

    async fn unknown(&self, name: &str) -> Error {
        let shown: String = name.chars().take(100).collect();
        let message = format!("there is no capability {shown:?}");
        let error = Error::new(ErrorKind::UnknownCapability, &message);

        let similar = self.similar(name, true).await.unwrap_or_default();
        if similar.is_empty() {
            return error;
        }
        let ids: Vec<_> = similar.iter().map(CapabilityId::as_str).collect();
        error
            .with_message(format!("{message}; did you mean {}?", ids.join(" or ")))
            .with_code(gcs_contract::ErrorCode::SimilarCapability)
    }
}

fn check_version(route: Route, group: Option<&Group>) -> Result<Route> {
    if group.is_none_or(|group| group.admits(&route.contract)) {
        return Ok(route);
    }
    Err(Error::new(
        ErrorKind::NotApproved,
        format!("the group does not take version {}", route.contract.version),
    ))
}

/// A model reads this, so it says that a person must act but not how.
fn refusal(entry: &StoredEntry, state: ReviewState) -> Error {
    let (kind, why) = match state {
        ReviewState::Revoked => (ErrorKind::Revoked, "was revoked"),
        ReviewState::Rejected => (ErrorKind::NotApproved, "was rejected in review"),
        ReviewState::Suspended if entry.standing == Standing::InDoubt => (
            ErrorKind::NotApproved,
            "is suspended after a restore, and waits for a person's review",
        ),
        ReviewState::Suspended => (
            ErrorKind::NotApproved,
            "is suspended: it has changed, and waits for a person's review",
        ),
        _ if entry.review.is_some() => {
            (ErrorKind::NotApproved, "has changed, and waits for a person's review")
        }
        _ => (ErrorKind::NotApproved, "is not approved: it waits for a person's review"),
    };
    Error::new(kind, format!("{} {why}", entry.capability_id))
}
