//! From the name that a model wrote to the approved contracts that it can mean.

use std::sync::Arc;

use arc_swap::ArcSwap;
use dashmap::DashMap;
use gcs_contract::{CapabilityId, Error, ErrorCode, ErrorKind, Result, RouteId};

use super::groups::{Group, Groups};
use super::name_lookup::Meaning;
use super::names::plain_name;
use super::route::{Route, Routes};
use super::stored::Catalog;
use super::suggestions::{Among, similar};
use crate::store::keys;

pub(crate) struct Router {
    catalog: Arc<Catalog>,
    groups: ArcSwap<Groups>,
    /// Verified routes by the name that was called. Only names that resolved are kept.
    cache: DashMap<String, Arc<Routes>>,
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

        let named = self.catalog.entries_named(name).await.unwrap_or_default();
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
            let loaded = self.catalog.load_route(&record, Some(member), known).await;
            add(
                routes,
                member.route.clone(),
                loaded.and_then(|route| check_version(route, group)),
            )?;
        }
        Ok(())
    }

    async fn load_named(&self, name: &str, known: &[Route], routes: &mut Routes) -> Result<()> {
        let named = self.catalog.entries_named(name).await?;
        for record in &named.entries {
            let Some(id) = keys::route_of(&record.key) else { continue };
            add(routes, id, self.catalog.load_route(record, None, known).await)?;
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
