//! A connector whose plan and behaviour each test writes, and short ways to drive it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use async_trait::async_trait;
use futures::future::BoxFuture;
use gcs_contract::*;
use gcs_intermediary::*;
use serde_json::{Value, json};

pub(crate) const ID: &str = "lab.act";

type Planner = dyn Fn(&Value) -> Plan + Send + Sync;
type Executor = dyn Fn(Permit) -> BoxFuture<'static, Result<Output>> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Scripted {
    pub(crate) record: ConnectorRecord,
    pub(crate) contract: CapabilityContract,
    plan: Arc<Planner>,
    execute: Arc<Executor>,
    runs: Arc<AtomicUsize>,
}

impl Scripted {
    /// Offers `lab.act`, which takes any object and returns it.
    pub(crate) fn new(class: OperationClass) -> Self {
        let record = ConnectorRecord::new("lab".parse().unwrap(), "scripted".parse().unwrap());
        let mut contract = CapabilityContract::new(&record, ID.parse().unwrap(), class);
        contract.input_schema = json!({ "type": "object" });
        Self {
            record,
            contract,
            plan: Arc::new(|arguments| {
                Plan::exact([Step::Payload { summary: "act".into(), payload: arguments.clone() }])
            }),
            execute: Arc::new(|permit| {
                Box::pin(async move { Ok(Output::json(permit.arguments().clone())) })
            }),
            runs: Arc::default(),
        }
    }

    pub(crate) fn read() -> Self {
        Self::new(OperationClass::Read)
    }

    pub(crate) fn write() -> Self {
        Self::new(OperationClass::Write)
    }

    pub(crate) fn named(mut self, name: &str) -> Self {
        self.record.connector_id = name.parse().unwrap();
        self.contract.provider.connector_id = self.record.connector_id.clone();
        self
    }

    /// Offers `id` in place of `lab.act`.
    pub(crate) fn offering(mut self, id: &str) -> Self {
        self.contract = CapabilityContract::new(
            &self.record,
            id.parse().unwrap(),
            self.contract.operation.class,
        );
        self.contract.input_schema = json!({ "type": "object" });
        self
    }

    /// Makes it a provider at `origin`. Its results are private.
    pub(crate) fn at(mut self, origin: &str) -> Self {
        let destination = Destination::parse(origin).unwrap();
        self.record.authority.destinations.push(destination.clone());
        self.contract.use_destination(destination);
        self
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub(crate) fn planning(
        mut self,
        plan: impl Fn(&Value) -> Plan + Send + Sync + 'static,
    ) -> Self {
        self.plan = Arc::new(plan);
        self
    }

    pub(crate) fn executing<F>(
        mut self,
        execute: impl Fn(Permit) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Output>> + Send + 'static,
    {
        self.execute = Arc::new(move |permit| Box::pin(execute(permit)));
        self
    }

    pub(crate) fn runs(&self) -> usize {
        self.runs.load(Ordering::SeqCst)
    }

    pub(crate) async fn approved(&self) -> Lab {
        self.approved_in(Builder::new()).await
    }

    pub(crate) async fn approved_in(&self, builder: Builder) -> Lab {
        let lab = Lab::new(builder);
        lab.admin.add_connector(self.clone()).await.unwrap();
        lab.approve_all().await;
        lab
    }
}

#[async_trait]
impl Connector for Scripted {
    fn record(&self) -> ConnectorRecord {
        self.record.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        Ok(Discovery::from_iter([self.contract.clone()]))
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        Ok((self.plan)(request.arguments))
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        self.runs.fetch_add(1, Ordering::SeqCst);
        (self.execute)(permit).await
    }
}

#[derive(Clone)]
pub(crate) struct Lab {
    pub(crate) tools: Intermediary,
    pub(crate) admin: Admin,
}

impl Lab {
    pub(crate) fn new(builder: Builder) -> Self {
        let (tools, admin) = builder.build().unwrap();
        Self { tools, admin }
    }

    pub(crate) async fn with_all(connectors: impl IntoIterator<Item = Scripted>) -> Self {
        let lab = Self::new(Builder::new());
        for connector in connectors {
            lab.admin.add_connector(connector).await.unwrap();
        }
        lab.approve_all().await;
        lab
    }

    pub(crate) async fn call_as(
        &self,
        caller: &Caller,
        name: &str,
        arguments: Value,
    ) -> CallOutcome {
        self.send(CallRequest::new(caller.clone(), ToolProposal::new(name, arguments))).await
    }

    /// How the agent's call of `name` ends.
    pub(crate) async fn ending_of(&self, name: &str, arguments: Value) -> String {
        ending(&self.call_as(&agent(), name, arguments).await)
    }

    /// The request that the agent's call of `name` waits as.
    pub(crate) async fn question_about(&self, name: &str, arguments: Value) -> ApprovalRequest {
        let outcome = self.call_as(&agent(), name, arguments).await;
        assert_eq!(ending(&outcome), "approval_pending", "{:?}", outcome.error);
        self.admin.approval(&outcome.approval_id.unwrap()).await.unwrap()
    }

    pub(crate) async fn entries(&self) -> Vec<CatalogEntry> {
        self.admin.list(&Pattern::all()).await.unwrap().entries
    }

    pub(crate) async fn approve_all(&self) {
        self.admin
            .approve(&self.admin.proposed(&Pattern::all()).await.unwrap(), &owner())
            .await
            .unwrap();
    }

    /// Also checks what holds for every call: its outcome is attested.
    pub(crate) async fn send(&self, request: CallRequest) -> CallOutcome {
        let outcome = self.tools.call(request).await;
        let attestation =
            outcome.attestation.as_ref().unwrap_or_else(|| panic!("not attested: {outcome:?}"));
        attestation.verify(&self.tools.public_key()).unwrap();
        assert_eq!(attestation.outcome, outcome.status);
        outcome
    }

    pub(crate) async fn sign(&self, terms: MandateTerms) -> Mandate {
        self.admin.mandates().sign(terms, &owner()).await.unwrap()
    }

    /// Lets everybody make any call of what `pattern` selects.
    pub(crate) async fn grant(&self, pattern: &str) -> Mandate {
        self.sign(MandateTerms::new("").allow(Allowance::new(pattern.parse().unwrap()))).await
    }

    /// Lets any call of anybody carry `flow`.
    pub(crate) async fn grant_flow(&self, flow: FlowAllowance) -> Mandate {
        self.sign(
            MandateTerms::new("").allow(Allowance::for_flows(Pattern::all())).allow_flow(flow),
        )
        .await
    }

    pub(crate) fn right(&self) -> RightToAnswer {
        self.admin.right_to_answer()
    }

    pub(crate) async fn call(&self, arguments: Value) -> CallOutcome {
        self.send(request(arguments)).await
    }

    pub(crate) async fn call_allowed(&self, arguments: Value) -> CallOutcome {
        self.send(request(arguments).with_approver(&self.right(), Answer::allow("owner"))).await
    }
}

/// `forge.comment` and `search.find` at a provider each, `notes.read` and `mail.read` on this machine,
/// and `bank.pay`.
pub(crate) async fn office() -> Lab {
    Lab::with_all([
        Scripted::write().named("forge").offering("forge.comment").at("http://127.0.0.1:9"),
        Scripted::read().named("search").offering("search.find").at("http://127.0.0.1:10"),
        Scripted::read().named("notes").offering("notes.read"),
        Scripted::read().named("mail").offering("mail.read"),
        Scripted::write().named("bank").offering("bank.pay"),
    ])
    .await
}

pub(crate) fn owner() -> Reviewer {
    Reviewer::admin("owner")
}

pub(crate) fn agent() -> Caller {
    Caller::new("agent").with_model(ModelLocation::Local)
}

pub(crate) fn request(arguments: Value) -> CallRequest {
    CallRequest::new(agent(), ToolProposal::new(ID, arguments))
}

/// Such as `denied: revoked`.
pub(crate) fn ending(outcome: &CallOutcome) -> String {
    outcome
        .error
        .as_ref()
        .map_or(outcome.status.to_string(), |error| format!("{}: {}", outcome.status, error.kind()))
}

pub(crate) fn message(outcome: &CallOutcome) -> &str {
    outcome.error.as_ref().unwrap().message()
}

pub(crate) fn limited(change: impl FnOnce(&mut Limits)) -> Builder {
    let mut limits = Limits::default();
    change(&mut limits);
    Builder::new().limits(limits)
}

/// A node that has the same key and store each time, as after a restart.
pub(crate) fn node(store: &Arc<impl Store + 'static>) -> Builder {
    Builder::new()
        .shared_store(store.clone())
        .signer(Ed25519Signer::from_seed(&Box::new([1; 32]).into()))
}

#[derive(Clone, Default)]
pub(crate) struct TestClock(Arc<AtomicU64>);

impl TestClock {
    pub(crate) fn advance(&self, ms: u64) {
        self.0.fetch_add(ms, Ordering::SeqCst);
    }
}

impl Clock for TestClock {
    fn now_ms(&self) -> u64 {
        self.0.load(Ordering::SeqCst)
    }
}

/// Yields before each step, as a remote store would, and can refuse to write.
#[derive(Default)]
pub(crate) struct SlowStore {
    pub(crate) inner: MemoryStore,
    pub(crate) full: AtomicBool,
    pub(crate) synced_appends: AtomicUsize,
}

#[async_trait]
impl Store for SlowStore {
    async fn get(&self, key: &str) -> Result<Option<Record>> {
        tokio::task::yield_now().await;
        self.inner.get(key).await
    }

    async fn scan(&self, scan: Scan) -> Result<Vec<Record>> {
        self.inner.scan(scan).await
    }

    async fn commit(&self, batch: Batch) -> Result<Commit> {
        tokio::task::yield_now().await;
        if self.full.load(Ordering::SeqCst) {
            return Err(Error::new(ErrorKind::Store, "the disk is full"));
        }
        self.synced_appends
            .fetch_add(usize::from(batch.sync) * batch.appends.len(), Ordering::SeqCst);
        self.inner.commit(batch).await
    }

    async fn revision(&self) -> Result<u64> {
        self.inner.revision().await
    }

    async fn log_heads(&self, prefix: &str) -> Result<Vec<LogEntry>> {
        self.inner.log_heads(prefix).await
    }

    async fn read_log(&self, range: LogRange) -> Result<Vec<LogEntry>> {
        self.inner.read_log(range).await
    }
}

/// Rewrites every record under `prefix`, behind the library's back.
pub(crate) async fn tamper(store: &dyn Store, prefix: &str, change: impl Fn(String) -> String) {
    let mut batch = Batch::default();
    for record in store.scan(Scan::new(prefix, 100)).await.unwrap() {
        let changed = change(String::from_utf8(record.value.clone()).unwrap()).into_bytes();
        assert_ne!(changed, record.value);
        batch.put(record.key, Expect::Any, changed);
    }
    assert!(!batch.writes.is_empty());
    assert_eq!(store.commit(batch).await.unwrap(), Commit::Applied);
}
