//! Which tools a caller is shown.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock, Weak};

use gcs_contract::{Caller, CapabilityContract, Mandate, Result, RouteId};
use gcs_policy::{PolicyEngine, names_contract};
use parking_lot::Mutex;

use super::groups::Groups;
use super::names::plain_name;
use super::offerable::{Approved, Offerable};
use super::router::Router;
use super::stored::Catalog;
use crate::base::blocking;
use crate::connections::LiveConnector;
use crate::model::{Index, Meanings, Tool, Vectors, best_first};
use crate::store::keys;

pub(crate) struct ToolList {
    catalog: Arc<Catalog>,
    router: Arc<Router>,
    policy: Arc<dyn PolicyEngine>,
    vectors: Option<Arc<Vectors>>,
    /// It is locked while the tools are listed anew, so that many callers wait for one listing.
    cache: tokio::sync::Mutex<Cache>,
}

/// The tools, with all that they were made from.
#[derive(Default)]
struct Cache {
    revision: Option<u64>,
    /// How often the entries had changed, unless one was damaged. A mandate changes only the revision.
    entry_changes: Option<u64>,
    offerable: Offerable,
    /// Another connector of the same name may have other resources, so these are compared too.
    connectors: Vec<Weak<LiveConnector>>,
    groups: Arc<Groups>,
    tools: Arc<Tools>,
}

/// Every caller's tools, in order of id.
#[derive(Default)]
struct Tools {
    all: Vec<Offered>,
    /// Made on the first search.
    index: OnceLock<Index>,
    meanings: Mutex<Option<Arc<Meanings>>>,
}

/// One tool, with the equivalent contracts that it stands for. A caller needs one of them.
struct Offered {
    tool: Tool,
    contracts: Vec<Arc<CapabilityContract>>,
}

impl ToolList {
    pub(crate) fn new(
        catalog: Arc<Catalog>,
        router: Arc<Router>,
        policy: Arc<dyn PolicyEngine>,
        vectors: Option<Arc<Vectors>>,
    ) -> Self {
        Self { catalog, router, policy, vectors, cache: tokio::sync::Mutex::default() }
    }

    pub(crate) async fn tools(&self, caller: &Caller, fence: &[Arc<Mandate>]) -> Result<Vec<Tool>> {
        let tools = self.current().await?;
        let usable = tools.all.iter().filter(|offered| self.may_use(caller, fence, offered));
        Ok(usable.map(|offered| offered.tool.clone()).collect())
    }

    pub(crate) async fn search(
        &self,
        caller: &Caller,
        fence: &[Arc<Mandate>],
        query: &str,
        limit: usize,
    ) -> Result<Vec<Tool>> {
        let tools = self.current().await?;

        let meanings = self.meanings_of(&tools).await?;
        let meant = match &meanings {
            Some(meanings) => meanings.of_query(query).await,
            None => None,
        };

        let searched = Arc::clone(&tools);
        let query = query.to_owned();
        let ranked = blocking(move || {
            let contracts = || searched.all.iter().map(|offered| offered.tool.contract());
            let mut scores = searched.index.get_or_init(|| Index::new(contracts())).scores(&query);
            if let Some((meanings, meant)) = meanings.zip(meant) {
                meanings.fuse(&meant, query.split_whitespace().count(), &mut scores);
            }
            Ok(best_first(&scores))
        });

        let found = ranked.await?.map(|position| &tools.all[position]);
        let usable = found.filter(|offered| self.may_use(caller, fence, offered));
        Ok(usable.take(limit).map(|offered| offered.tool.clone()).collect())
    }

    /// Has the embedder go through all the tools now. Fails if it does.
    pub(crate) async fn prepare_search(&self) -> Result<()> {
        let tools = self.current().await?;
        match self.meanings_of(&tools).await? {
            Some(meanings) => meanings.made().await,
            None => Ok(()),
        }
    }

    async fn meanings_of(&self, tools: &Arc<Tools>) -> Result<Option<Arc<Meanings>>> {
        let Some(vectors) = self.vectors.clone() else { return Ok(None) };
        let tools = Arc::clone(tools);

        blocking(move || {
            let mut meanings = tools.meanings.lock();
            meanings.take_if(|meanings| meanings.has_failed());

            let contracts = tools.all.iter().map(|offered| offered.tool.contract());
            Ok(Some(Arc::clone(meanings.get_or_insert_with(|| Arc::new(vectors.of(contracts))))))
        })
        .await
    }

    fn may_use(&self, caller: &Caller, fence: &[Arc<Mandate>], offered: &Offered) -> bool {
        offered.contracts.iter().any(|contract| {
            let Ok(live) = self.catalog.live.get(&contract.provider.connector_id) else {
                return false;
            };

            caller
                .privacy_scope
                .is_none_or(|scope| contract.privacy.supported_scopes.contains(&scope))
                && live.record().includes(&contract.capability_id)
                && live.lender.check_credentials(contract, caller).is_ok()
                && self.policy.offers(caller, contract)
                && fence.iter().all(|mandate| may_admit(mandate, contract))
        })
    }

    async fn current(&self) -> Result<Arc<Tools>> {
        let revision = Some(self.catalog.store().revision().await?);
        let groups = self.router.groups();
        let connectors: Vec<_> = self.catalog.live.all().iter().map(Arc::downgrade).collect();

        let mut cache = self.cache.lock().await;
        let has_same_connectors =
            cache.connectors.iter().map(Weak::as_ptr).eq(connectors.iter().map(Weak::as_ptr));
        let is_same_here = cache.groups == groups && has_same_connectors;
        if is_same_here && cache.revision == revision {
            return Ok(Arc::clone(&cache.tools));
        }

        let entries = keys::entries(&self.catalog.tenant);
        let entry_changes = Some(self.catalog.node.authenticated.changes_to(&entries).await?);
        if !is_same_here || cache.entry_changes != entry_changes {
            let is_whole = cache.offerable.update(&self.catalog).await?;
            let approved = cache.offerable.by_route();
            let grouping = Arc::clone(&groups);

            cache.tools = Arc::new(blocking(move || Ok(build(&grouping, approved))).await?);
            cache.entry_changes = entry_changes.filter(|_| is_whole);
            cache.connectors = connectors;
            cache.groups = groups;
        }
        cache.revision = revision;
        Ok(Arc::clone(&cache.tools))
    }
}

fn build(groups: &Groups, mut approved: BTreeMap<RouteId, Approved>) -> Tools {
    let mut all = take_groups(groups, &mut approved);
    all.extend(merge_equivalent(&approved));
    all.sort_by(|one, other| {
        one.tool.contract().capability_id.cmp(&other.tool.contract().capability_id)
    });

    // Two folders' tools would otherwise differ only in their names, of which one says nothing.
    let is_same = |one: &Offered, other: &Offered| {
        one.tool.contract().capability_id == other.tool.contract().capability_id
    };
    for offered in all.chunk_by_mut(is_same).filter(|alike| alike.len() > 1).flatten() {
        offered.tool = offered.tool.naming_its_connector();
    }
    Tools { all, ..Tools::default() }
}

/// Whether some call of `contract` could lie inside `mandate`.
fn may_admit(mandate: &Mandate, contract: &CapabilityContract) -> bool {
    let mut allowances = mandate.terms.allowances.iter();
    allowances.any(|allowance| !allowance.flows_only && names_contract(allowance, contract))
}

/// One tool for each group. Its members, and whatever has its name, are taken out of `approved`.
fn take_groups(groups: &Groups, approved: &mut BTreeMap<RouteId, Approved>) -> Vec<Offered> {
    let mut tools = Vec::new();
    let mut taken_routes = HashSet::new();
    let mut taken_names = HashSet::new();

    for (id, group) in groups {
        let name = plain_name(id.as_str());
        let mut members = Vec::new();
        for member in &group.members {
            if let Some(Approved { contract, .. }) = approved.get(&member.route)
                && group.admits(contract)
            {
                taken_routes.insert(&member.route);
                members.push((member, Arc::clone(contract)));
            }
        }

        if let Some((first, contract)) = members.first() {
            let tool = Tool::new(name.clone(), Arc::new(first.as_seen_in_group(id, contract)));
            tools.push(Offered {
                tool,
                contracts: members.into_iter().map(|(_, contract)| contract).collect(),
            });
        }
        taken_names.insert(name);
    }

    approved.retain(|route, approved| {
        !taken_routes.contains(route) && !taken_names.contains(&approved.name)
    });
    tools
}

/// One tool for all the connectors that offer the same capability of the same provider.
fn merge_equivalent(approved: &BTreeMap<RouteId, Approved>) -> Vec<Offered> {
    let mut by_provider = BTreeMap::<_, Vec<_>>::new();
    for (route, approved) in approved {
        by_provider
            .entry((route.capability(), &approved.contract.provider.provider_id))
            .or_default()
            .push(approved);
    }

    let mut tools = Vec::new();
    for equivalent in by_provider.into_values() {
        // The first to come got the plain name, which is the shortest.
        let Some(first) = equivalent.iter().min_by_key(|approved| approved.name.len()) else {
            continue;
        };
        tools.push(Offered {
            tool: Tool::new(first.name.clone(), Arc::clone(&first.contract)),
            contracts: equivalent.iter().map(|approved| Arc::clone(&approved.contract)).collect(),
        });
    }
    tools
}
