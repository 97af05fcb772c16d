//! Which tools a caller is shown.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock, Weak};

use gcs_contract::{Caller, CapabilityContract, Pattern, Result, ReviewState};

use super::groups::Groups;
use super::names::plain_name;
use super::registry::Registry;
use super::shelf::{Offering, Shelf};
use crate::model::{Index, Tool};
use crate::task::blocking;

impl Registry {
    pub(crate) async fn tools(&self, caller: &Caller) -> Result<Vec<Tool>> {
        let shelf = self.shelf().await?;
        Ok(shelf
            .tools
            .iter()
            .filter(|(_, routes)| self.may_use(caller, routes))
            .map(|(tool, _)| tool.clone())
            .collect())
    }

    pub(crate) async fn search(
        &self,
        caller: &Caller,
        query: &str,
        limit: usize,
    ) -> Result<Vec<Tool>> {
        let (shelf, query) = (self.shelf().await?, query.to_owned());
        let searched = Arc::clone(&shelf);
        let ranked = blocking(move || {
            Ok(searched
                .index
                .get_or_init(|| Index::new(searched.tools.iter().map(|(tool, _)| tool.contract())))
                .rank(&query))
        });
        let found = ranked.await?.map(|at| &shelf.tools[at]);
        Ok(found
            .filter(|(_, routes)| self.may_use(caller, routes))
            .take(limit)
            .map(|(tool, _)| tool.clone())
            .collect())
    }

    fn may_use(&self, caller: &Caller, routes: &[Arc<CapabilityContract>]) -> bool {
        routes.iter().any(|contract| {
            let Ok(attachment) = self.attachment(&contract.provider.connector_id) else {
                return false;
            };
            caller
                .privacy_scope
                .is_none_or(|scope| contract.privacy.supported_scopes.contains(&scope))
                && attachment.record().includes(&contract.capability_id)
                && attachment.lender.check_credentials(contract, caller).is_ok()
                && self.services.policy.offers(caller, contract)
        })
    }

    async fn shelf(&self) -> Result<Arc<Shelf>> {
        let (revision, groups) = (Some(self.store().revision().await?), self.groups.load_full());
        let connectors: Vec<_> = self.attachments().iter().map(Arc::downgrade).collect();
        let mut offering = self.offering.lock().await;
        let same =
            offering.connectors.iter().map(Weak::as_ptr).eq(connectors.iter().map(Weak::as_ptr));
        if offering.revision != revision || !same || offering.groups != groups {
            let shelf = Arc::new(self.stock(&groups).await?);
            *offering = Offering { revision, connectors, groups, shelf };
        }
        Ok(Arc::clone(&offering.shelf))
    }

    /// Equivalent routes make one tool, which stands in for them all.
    async fn stock(&self, groups: &Groups) -> Result<Shelf> {
        let entries = self.list(&Pattern::all()).await?.entries;
        let approved =
            entries.iter().filter(|entry| entry.state == ReviewState::Approved && entry.available);
        let approved: BTreeMap<_, _> = approved
            .filter_map(|it| Some((it.contract.route(), (&it.tool_name, it.running()?))))
            .collect();
        let (mut tools, mut hidden) = (Vec::new(), HashSet::new());
        for (id, group) in groups {
            let members = group
                .members
                .iter()
                .filter_map(|member| Some((member, approved.get(&member.route)?.1)));
            let members: Vec<_> = members.filter(|(_, contract)| group.admits(contract)).collect();
            hidden.extend(
                members
                    .iter()
                    .map(|(member, _)| member.route.clone())
                    .chain([plain_name(id.as_str())]),
            );
            if let Some((first, contract)) = members.first() {
                let tool = Tool::new(plain_name(id.as_str()), Arc::new(first.facade(id, contract)));
                tools.push((
                    tool,
                    members.iter().map(|(_, contract)| Arc::clone(contract)).collect(),
                ));
            }
        }
        let mut by_provider = BTreeMap::<_, Vec<_>>::new();
        for (_, (name, contract)) in approved
            .iter()
            .filter(|(route, (name, _))| !hidden.contains(*route) && !hidden.contains(*name))
        {
            by_provider
                .entry((&contract.capability_id, &contract.provider.provider_id))
                .or_default()
                .push((*name, *contract));
        }
        for routes in by_provider.into_values() {
            let first = routes.iter().min_by_key(|(name, _)| name.len());
            let tool =
                first.map(|(name, contract)| Tool::new((*name).clone(), Arc::clone(contract)));
            tools.extend(tool.map(|tool| {
                (tool, routes.iter().map(|(_, contract)| Arc::clone(contract)).collect())
            }));
        }
        tools.sort_by(|(a, _), (b, _)| a.contract().capability_id.cmp(&b.contract().capability_id));
        Ok(Shelf { tools, index: OnceLock::new() })
    }
}
