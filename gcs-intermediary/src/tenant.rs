//! Everything that belongs to one tenant. Tenants share only what the host plugged in.

use std::sync::Arc;

use dashmap::DashMap;
use gcs_contract::TenantId;

use crate::approval_desk::ApprovalDesk;
use crate::audit::Journal;
use crate::catalog::Registry;
use crate::events::EventHub;
use crate::services::Services;
use crate::standing::{Budgets, Deposits, Grants, Sessions};

pub(crate) struct Tenant {
    pub(crate) services: Arc<Services>,
    pub(crate) registry: Arc<Registry>,
    pub(crate) approvals: ApprovalDesk,
    pub(crate) sessions: Sessions,
    pub(crate) deposits: Deposits,
    pub(crate) grants: Arc<Grants>,
    pub(crate) budgets: Budgets,
    pub(crate) journal: Arc<Journal>,
    pub(crate) events: Arc<EventHub>,
}

/// The tenants that this process has met.
pub(crate) struct Tenants {
    pub(crate) services: Arc<Services>,
    known: DashMap<TenantId, Arc<Tenant>>,
}

impl Tenants {
    pub(crate) fn new(services: Services) -> Self {
        Self { services: Arc::new(services), known: DashMap::new() }
    }

    pub(crate) fn get(&self, id: &TenantId) -> Arc<Tenant> {
        if let Some(tenant) = self.known.get(id) {
            return Arc::clone(&tenant);
        }
        Arc::clone(&self.known.entry(id.clone()).or_insert_with(|| Arc::new(self.make(id))))
    }

    pub(crate) fn all(&self) -> Vec<Arc<Tenant>> {
        self.known.iter().map(|tenant| Arc::clone(&tenant)).collect()
    }

    fn make(&self, id: &TenantId) -> Tenant {
        let services = || Arc::clone(&self.services);
        let events = Arc::new(EventHub::default());
        let journal = Arc::new(Journal::new(services(), id.clone()));
        let grants = Arc::new(Grants::new(services(), id.clone(), Arc::clone(&journal)));
        Tenant {
            services: services(),
            registry: Arc::new(Registry::new(
                services(),
                id.clone(),
                Arc::clone(&journal),
                Arc::clone(&events),
            )),
            approvals: ApprovalDesk {
                services: services(),
                tenant: id.clone(),
                journal: Arc::clone(&journal),
                events: Arc::clone(&events),
                grants: Arc::clone(&grants),
            },
            sessions: Sessions {
                decoded: DashMap::new(),
                services: services(),
                tenant: id.clone(),
                journal: Arc::clone(&journal),
            },
            deposits: Deposits::new(services(), id.clone(), Arc::clone(&journal)),
            grants,
            budgets: Budgets::new(services(), id.clone()),
            journal,
            events,
        }
    }
}
