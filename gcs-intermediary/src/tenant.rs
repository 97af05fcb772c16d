//! Everything that belongs to one tenant. Tenants share only what the host plugged in.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dashmap::DashMap;
use gcs_contract::{ConnectorId, TenantId};
use gcs_policy::PolicyEngine;

use crate::approval::{
    Answers, ApprovalQueue, Approver, Budgets, Counts, Deposits, History, Mandates, OpenQuestions,
    Sessions, Spending, UnfinishedScripts,
};
use crate::audit::Journal;
use crate::base::{EventHub, Quota, Turns};
use crate::catalog::{Catalog, EntryKeys, Router, ToolList, refresh};
use crate::connections::{LiveConnector, LiveConnectors};
use crate::credentials::TokenVerifier;
use crate::handles::HandleServices;
use crate::model::Vectors;
use crate::node::Node;

/// One tenant's parts, put together.
pub(crate) struct Tenant {
    pub(crate) id: TenantId,

    // Shared with every other tenant.
    pub(crate) node: Arc<Node>,
    pub(crate) handle_services: Arc<HandleServices>,
    pub(crate) policy: Arc<dyn PolicyEngine>,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) draining: Draining,

    // What it can call.
    pub(crate) live: Arc<LiveConnectors>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) router: Arc<Router>,
    pub(crate) tool_list: ToolList,

    // What its people have allowed, and what its calls have used.
    pub(crate) approvals: Arc<ApprovalQueue>,
    pub(crate) open_questions: OpenQuestions,
    pub(crate) answers: Answers,
    pub(crate) mandates: Arc<Mandates>,
    pub(crate) counts: Arc<Counts>,
    pub(crate) sessions: Sessions,
    pub(crate) deposits: Deposits,
    pub(crate) budgets: Arc<Budgets>,
    pub(crate) spending: Spending,
    pub(crate) unfinished_scripts: UnfinishedScripts,
    pub(crate) running_calls: Quota,
    pub(crate) turns: Arc<Turns>,

    // What it tells.
    pub(crate) journal: Arc<Journal>,
    pub(crate) events: Arc<EventHub>,
}

impl Tenant {
    /// Puts a connector to use, in place of any other of its name, and watches it.
    pub(crate) async fn attach(&self, live: Arc<LiveConnector>) {
        let id = live.id().clone();
        refresh::follow_notices(&self.catalog, &live);
        self.live.insert(live).await;

        self.router.forget();
        self.catalog.announce(&id);
    }

    /// Stops using a connector in this process, and says whether it was in use.
    pub(crate) async fn detach(&self, id: &ConnectorId) -> bool {
        let was_live = self.live.remove(id).await;

        self.router.forget();
        self.catalog.announce(id);
        was_live
    }
}

impl fmt::Debug for Tenant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}

/// Whether the host is shutting down, so that no further call may begin. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Draining(Arc<AtomicBool>);

impl Draining {
    pub(crate) fn set(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub(crate) fn is_set(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

/// The tenants that this process has met, and what a new one is made from.
pub(crate) struct Tenants {
    pub(crate) node: Arc<Node>,
    pub(crate) tokens: Arc<TokenVerifier>,
    handle_services: Arc<HandleServices>,
    policy: Arc<dyn PolicyEngine>,
    approver: Option<Arc<dyn Approver>>,
    vectors: Option<Arc<Vectors>>,
    draining: Draining,
    known: DashMap<TenantId, Arc<Tenant>>,
}

impl Tenants {
    pub(crate) fn new(
        handle_services: HandleServices,
        policy: Arc<dyn PolicyEngine>,
        approver: Option<Arc<dyn Approver>>,
        vectors: Option<Arc<Vectors>>,
    ) -> Self {
        let node = Arc::clone(&handle_services.node);
        Self {
            tokens: Arc::new(TokenVerifier::new(Arc::clone(&node))),
            node,
            handle_services: Arc::new(handle_services),
            policy,
            approver,
            vectors,
            draining: Draining::default(),
            known: DashMap::new(),
        }
    }

    pub(crate) fn get(&self, id: &TenantId) -> Arc<Tenant> {
        // Looked up first, since `entry` would take a write lock on every call.
        if let Some(tenant) = self.known.get(id) {
            return Arc::clone(&tenant);
        }
        Arc::clone(&self.known.entry(id.clone()).or_insert_with(|| Arc::new(self.make(id))))
    }

    pub(crate) fn all(&self) -> Vec<Arc<Tenant>> {
        self.known.iter().map(|tenant| Arc::clone(&tenant)).collect()
    }

    fn make(&self, id: &TenantId) -> Tenant {
        let node = || Arc::clone(&self.node);
        let events = Arc::new(EventHub::default());
        let journal = Arc::new(Journal::new(node(), id.clone(), Arc::clone(&self.policy)));

        let live = Arc::new(LiveConnectors::default());
        let catalog = Arc::new(Catalog {
            node: node(),
            tenant: id.clone(),
            journal: Arc::clone(&journal),
            events: Arc::clone(&events),
            live: Arc::clone(&live),
            entry_keys: EntryKeys::default(),
        });
        let router = Arc::new(Router::new(Arc::clone(&catalog)));
        let tool_list = ToolList::new(
            Arc::clone(&catalog),
            Arc::clone(&router),
            Arc::clone(&self.policy),
            self.vectors.clone(),
        );

        let mandates = Arc::new(Mandates::new(node(), id.clone(), Arc::clone(&journal)));
        let counts = Arc::new(Counts::new(node(), id.clone()));
        let budgets = Arc::new(Budgets::new(node(), id.clone()));
        let spending =
            Spending::new(Arc::clone(&budgets), Arc::clone(&counts), Arc::clone(&journal));
        let approvals = Arc::new(ApprovalQueue {
            node: node(),
            tenant: id.clone(),
            events: Arc::clone(&events),
            doors: std::array::from_fn(|_| tokio::sync::Mutex::default()),
        });
        let answers = Answers {
            queue: Arc::clone(&approvals),
            mandates: Arc::clone(&mandates),
            counts: Arc::clone(&counts),
            history: History::new(node(), id.clone()),
            journal: Arc::clone(&journal),
        };

        Tenant {
            id: id.clone(),
            node: node(),
            handle_services: Arc::clone(&self.handle_services),
            policy: Arc::clone(&self.policy),
            approver: self.approver.clone(),
            draining: self.draining.clone(),
            live,
            catalog,
            router,
            tool_list,
            approvals,
            open_questions: OpenQuestions::default(),
            answers,
            mandates,
            counts,
            sessions: Sessions::new(node(), id.clone(), Arc::clone(&journal)),
            deposits: Deposits::new(node(), id.clone(), Arc::clone(&journal)),
            budgets,
            spending,
            unfinished_scripts: UnfinishedScripts { node: node(), tenant: id.clone() },
            running_calls: Quota::default(),
            turns: Turns::new(&self.node.limits),
            journal,
            events,
        }
    }
}
