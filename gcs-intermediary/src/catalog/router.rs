//! From the name that a model wrote to the approved contracts that it can mean.

use std::sync::Arc;

use arc_swap::ArcSwap;
use dashmap::DashMap;
use gcs_contract::{
    CapabilityId, ConnectorId, Digest, Error, ErrorCode, ErrorKind, Result, ReviewState, RouteId,
};

use super::groups::{Group, GroupMember, Groups};
use super::names::plain_name;
use super::route::{Route, Routes};
use super::stored::Catalog;
use super::stored_entry::{DriftState, StoredEntry};
use super::suggestions::{Among, similar};
use crate::approval::{ApprovedContract, StoredApproval};
use crate::base::blocking;
use crate::store::records::{self, Versioned};
use crate::store::{Record, keys};

/// Model APIs take no longer name.
const MAX_TOOL_NAME_BYTES: usize = 64;

pub(crate) struct Router {
    catalog: Arc<Catalog>,
    groups: ArcSwap<Groups>,
    /// Verified routes by the name that was called. Only names that resolved are kept.
    cache: DashMap<String, Arc<Routes>>,
}

/// What a name stands for, whether or not that may run.
pub(crate) struct Meaning {
    pub(crate) capability: CapabilityId,
    pub(crate) connector: Option<ConnectorId>,
}

/// The stored entries that a name outside any group selects.
#[derive(Default)]
struct Named {
    entries: Vec<Record>,
    /// The connector that the name was given out to, if it is one that models are offered.
    owner: Option<ConnectorId>,
}

impl Router {
    pub(crate) fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, groups: ArcSwap::default(), cache: DashMap::new() }
    }

    pub(super) fn groups(&self) -> Arc<Groups> {
        self.groups.load_full()
    }

    /// Replaces all the groups. Fails, and changes nothing, if one is malformed.
    pub(crate) fn set_groups(&self, groups: Groups) -> Result<()> {
        for (id, group) in &groups {
            group.check().map_err(|error| error.context(format!("the group {id}")))?;
        }

        if **self.groups.load() != groups {
            self.groups.store(Arc::new(groups));
            self.forget();
        }
        Ok(())
    }

    /// Empties the cache, after a change that the store's revision does not show.
    pub(crate) fn forget(&self) {
        self.cache.clear();
    }

    /// The routes that `name` can mean. Fails if none of them may run.
    ///
    /// It reads the store's revision each time, so a revocation by any process stops the next call.
    pub(crate) async fn resolve(&self, name: &str) -> Result<Arc<Routes>> {
        let revision = self.catalog.store().revision().await?;
        let cached = self.cache.get(name).map(|routes| Arc::clone(&routes));
        let is_live = |routes: &Arc<Routes>| {
            routes.usable.iter().all(|route| !route.live.lender.retired.is_cancelled())
        };

        match cached.filter(is_live) {
            Some(routes) if routes.revision == revision => Ok(routes),
            // Boxed, since it is rare and would make every call's future larger.
            stale => Box::pin(self.reload(name, revision, stale)).await,
        }
    }

    /// What `name` stands for, for the record of a call that is refused.
    pub(crate) async fn meaning_of(&self, name: &str) -> Option<Meaning> {
        if let Some(id) = self.groups.load().keys().find(|id| plain_name(id.as_str()) == name) {
            return Some(Meaning { capability: id.clone(), connector: None });
        }

        let named = self.entries_named(name).await.unwrap_or_default();
        let routes: Vec<_> =
            named.entries.iter().filter_map(|record| keys::route_of(&record.key)).collect();
        match &routes[..] {
            [] => Meaning::parse(name),
            [only] => Some(Meaning::of(only)),
            [first, ..] => {
                Some(Meaning { capability: first.capability().clone(), connector: named.owner })
            }
        }
    }

    async fn reload(
        &self,
        name: &str,
        revision: u64,
        stale: Option<Arc<Routes>>,
    ) -> Result<Arc<Routes>> {
        self.cache.remove(name);
        let known = stale.as_ref().map_or(&[][..], |stale| &stale.usable);
        let mut routes = Routes { revision, usable: Vec::new(), unusable: Vec::new() };

        let groups = self.groups();
        match groups.iter().find(|(id, _)| **id == name || plain_name(id.as_str()) == name) {
            Some((_, group)) => self.load_group(group, known, &mut routes).await?,
            None => self.load_named(name, known, &mut routes).await?,
        }
        if routes.usable.is_empty() {
            return Err(match routes.unusable.into_iter().next() {
                Some((_, error)) => error,
                None => self.unknown(name).await,
            });
        }

        // What was found under groups that were replaced meanwhile serves this call only.
        let routes = Arc::new(routes);
        if Arc::ptr_eq(&groups, &self.groups.load()) {
            self.cache.insert(name.to_owned(), Arc::clone(&routes));
        }
        Ok(routes)
    }

    async fn load_group(&self, group: &Group, known: &[Route], routes: &mut Routes) -> Result<()> {
        let mut found = Vec::new();
        for member in &group.members {
            match self
                .catalog
                .store()
                .get(&keys::entry(&self.catalog.tenant, &member.route))
                .await?
            {
                Some(record) => found.push((member, record)),
                None => {
                    let message =
                        format!("the group names {}, which is not in the catalog", member.route);
                    routes.unusable.push((
                        member.route.clone(),
                        Error::new(ErrorKind::UnknownCapability, message),
                    ));
                }
            }
        }

        for (member, record) in found {
            let loaded = self.load(&record, Some(member), known).await;
            add(
                routes,
                member.route.clone(),
                loaded.and_then(|route| check_version(route, group)),
            )?;
        }
        Ok(())
    }

    async fn load_named(&self, name: &str, known: &[Route], routes: &mut Routes) -> Result<()> {
        let named = self.entries_named(name).await?;
        for record in &named.entries {
            let Some(id) = keys::route_of(&record.key) else { continue };
            add(routes, id, self.load(record, None, known).await)?;
        }

        // Outside a group, connectors are interchangeable only if they have the same provider.
        if let Some(owner) = &named.owner {
            let owning = self.catalog.live.get(owner).ok();
            let wanted = owning.as_ref().map(|live| &live.record().provider.provider_id);
            routes.usable.retain(|route| Some(&route.contract.provider.provider_id) == wanted);
            routes.unusable.retain(|(route, _)| route.connector() == owner);
        }
        check_one_provider(name, &routes.usable)
    }

    async fn entries_named(&self, name: &str) -> Result<Named> {
        let store = self.catalog.store();
        let tenant = &self.catalog.tenant;

        // An id has a dot, and a name that was offered to a model has none.
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        let is_tool_name = name.len() <= MAX_TOOL_NAME_BYTES + 1 && name.bytes().all(is_plain);
        let meaning = if is_tool_name {
            let mut owner = store.get(&keys::tool_name(tenant, name)).await?;
            // Gemini is offered a name that begins with a digit with `_` in front.
            if owner.is_none()
                && let Some(own_name) = name.strip_prefix('_')
                && !own_name.starts_with(char::is_alphabetic)
            {
                owner = store.get(&keys::tool_name(tenant, own_name)).await?;
            }
            owner.and_then(|record| Meaning::parse(str::from_utf8(&record.value).ok()?))
        } else {
            Meaning::parse(name)
        };

        match meaning {
            None => Ok(Named::default()),
            Some(Meaning { capability, connector: Some(connector) }) if !is_tool_name => {
                let entry =
                    store.get(&keys::entry(tenant, &RouteId::new(capability, connector))).await?;
                Ok(Named { entries: Vec::from_iter(entry), owner: None })
            }
            Some(Meaning { capability, connector: owner }) => {
                let entries =
                    records::scan_all(store, keys::entries_of_capability(tenant, &capability))
                        .await?;
                Ok(Named { entries, owner })
            }
        }
    }

    /// Verifies an entry's contract, unless it is among the `known` and the entry has not changed.
    async fn load(
        &self,
        record: &Record,
        member: Option<&GroupMember>,
        known: &[Route],
    ) -> Result<Route> {
        let (Versioned { version, value: entry }, hash) = self.runnable(record)?;
        let live = self.catalog.live.get(&entry.connector_id)?;
        let is_same = |route: &&Route| {
            route.entry_version == version
                && route.contract.contract_hash == hash
                && Arc::ptr_eq(&route.live, &live)
        };
        if let Some(route) = known.iter().find(is_same) {
            return Ok(route.clone());
        }

        let context = format!("{} cannot run", entry.capability_id);
        let contract = self.catalog.contract_bytes(&entry.connector_id, &hash).await;
        let stored = StoredApproval {
            contract: contract.map_err(|error| error.context(&context))?,
            review: entry.sealed_review()?.ok_or_else(|| refusal(&entry, ReviewState::Proposed))?,
            new_arguments: entry.new_arguments,
            correction: entry.amendment.map(|amendment| amendment.correction),
        };

        // This compiles the contract's schema, which can take long.
        let node = Arc::clone(&self.catalog.node);
        let lender = Arc::clone(&live.lender);
        let verify = move || {
            ApprovedContract::verify(&stored, &node.keys.approvers, &lender.tenant, &lender.record)
        };
        let contract = blocking(verify).await.map_err(|error| error.context(&context))?;

        let member = member.cloned().map(Arc::new);
        Ok(Route { contract: Arc::new(contract), live, member, entry_version: version })
    }

    /// The entry, and the hash of the contract that was approved. Fails if it may not run.
    fn runnable(&self, record: &Record) -> Result<(Versioned<StoredEntry>, Digest)> {
        let Catalog { node, tenant, .. } = &*self.catalog;
        let stored = records::decode::<StoredEntry>(record)?;
        let entry = &stored.value;
        let damaged = |why: &str| {
            let message =
                format!("{} cannot run: its approval does not count: {why}", entry.capability_id);
            Error::new(ErrorKind::Integrity, message)
        };

        if record.key != keys::entry(tenant, &entry.route()) {
            return Err(damaged("it is stored under another name"));
        }
        let review = entry
            .verified_review(&node.keys.approvers, tenant)
            .map_err(|error| damaged(error.message()))?;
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

        let similar = similar(&self.catalog, name, Among::Running).await.unwrap_or_default();
        if similar.is_empty() {
            return Error::new(ErrorKind::UnknownCapability, message);
        }
        let ids: Vec<_> = similar.iter().map(CapabilityId::as_str).collect();
        let message = format!("{message}; did you mean {}?", ids.join(" or "));
        Error::new(ErrorKind::UnknownCapability, message).with_code(ErrorCode::SimilarCapability)
    }
}

impl Meaning {
    /// Reads a route, or a capability's id alone.
    fn parse(name: &str) -> Option<Self> {
        match name.parse() {
            Ok(route) => Some(Self::of(&route)),
            Err(_) => Some(Self { capability: name.parse().ok()?, connector: None }),
        }
    }

    fn of(route: &RouteId) -> Self {
        Self { capability: route.capability().clone(), connector: Some(route.connector().clone()) }
    }
}

/// One route that cannot run leaves the others usable. A store that fails does not.
fn add(routes: &mut Routes, id: RouteId, loaded: Result<Route>) -> Result<()> {
    match loaded {
        Ok(route) => routes.usable.push(route),
        Err(error) if error.kind().is_about_the_store() => return Err(error),
        Err(error) => routes.unusable.push((id, error)),
    }
    Ok(())
}

fn check_one_provider(name: &str, routes: &[Route]) -> Result<()> {
    if routes
        .windows(2)
        .all(|pair| pair[0].contract.provider.provider_id == pair[1].contract.provider.provider_id)
    {
        return Ok(());
    }

    let choices: Vec<_> = routes.iter().map(|route| route.contract.route().to_string()).collect();
    let message = format!("several connectors offer {name}; name one: {}", choices.join(", "));
    Err(Error::new(ErrorKind::AmbiguousCapability, message))
}

fn check_version(route: Route, group: &Group) -> Result<Route> {
    if !group.admits(&route.contract) {
        let message = format!("the group does not take version {}", route.contract.version);
        return Err(Error::new(ErrorKind::NotApproved, message));
    }
    Ok(route)
}

/// Why an entry in `state` does not run. A model reads this, so it says that a person must act but
/// not how.
fn refusal(entry: &StoredEntry, state: ReviewState) -> Error {
    let why = match state {
        ReviewState::Revoked => "was revoked",
        ReviewState::Rejected => "was rejected in review",
        ReviewState::Suspended if entry.drift_state == DriftState::InDoubt => {
            "is suspended after a restore, and waits for a person's review"
        }
        ReviewState::Suspended => "is suspended: it has changed, and waits for a person's review",
        _ if entry.review.is_some() => "has changed, and waits for a person's review",
        _ => "is not approved: it waits for a person's review",
    };

    let kind =
        if state == ReviewState::Revoked { ErrorKind::Revoked } else { ErrorKind::NotApproved };
    Error::new(kind, format!("{} {why}", entry.capability_id))
}
