//! A failure at each write and each send, in one process.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gcs_capability::audit::LogQuery;
use gcs_capability::testing::{ScriptedApprover, TestClock};
use gcs_capability::*;
use gcs_testing::Postgres;
use serde_json::{Value, json};

use crate::fixtures::Gcs;

type Hook = dyn Fn(&mut Batch) -> Option<bool> + Send + Sync;

/// A store whose hook may change a batch, or fail it; with `true`, only after it was applied.
pub(crate) struct Wrapped(Arc<dyn Store>, Box<Hook>);

impl Wrapped {
    pub(crate) fn new(
        inner: Arc<dyn Store>,
        hook: impl Fn(&mut Batch) -> Option<bool> + Send + Sync + 'static,
    ) -> Self {
        Self(inner, Box::new(hook))
    }
}

#[async_trait]
impl Store for Wrapped {
    async fn get(&self, key: &str) -> Result<Option<Record>> {
        self.0.get(key).await
    }

    async fn scan(&self, scan: Scan) -> Result<Vec<Record>> {
        self.0.scan(scan).await
    }

    async fn commit(&self, mut batch: Batch) -> Result<Commit> {
        let Some(applies) = self.1(&mut batch) else { return self.0.commit(batch).await };
        if applies {
            let _ = self.0.commit(batch).await;
        }
        Err(Error::new(ErrorKind::Store, "injected"))
    }

    async fn revision(&self) -> Result<u64> {
        self.0.revision().await
    }

    async fn log_heads(&self, prefix: &str) -> Result<Vec<LogEntry>> {
        self.0.log_heads(prefix).await
    }

    async fn read_log(&self, range: LogRange) -> Result<Vec<LogEntry>> {
        self.0.read_log(range).await
    }
}

/// Checks a log against the mutations that a provider `saw` and the attestations that callers `got`,
/// and returns how many calls it lists as outcome unknown. A call is known by `key`.
pub(crate) fn check_log(records: &[Value], key: &str, saw: &[String], got: &[Value]) -> usize {
    let of_type = |name: &'static str| records.iter().filter(move |it| it["record_type"] == name);
    let distinct: std::collections::HashSet<_> = saw.iter().collect();
    assert_eq!(distinct.len(), saw.len(), "a mutation was sent twice");
    let intents: std::collections::HashSet<_> =
        of_type("intent").filter_map(|it| it.pointer(key)?.as_str()).collect();
    saw.iter().for_each(|id| assert!(intents.contains(&**id), "{id} has no intent"));
    let attested: std::collections::HashMap<_, _> =
        of_type("attestation").map(|it| (it["request_id"].as_str(), it)).collect();
    of_type("intent").for_each(|it| {
        assert!(attested.contains_key(&it["request_id"].as_str()), "{it} has no outcome")
    });
    got.iter().for_each(|it| assert_eq!(attested.get(&it["request_id"].as_str()), Some(&it)));
    attested.values().filter(|it| it["reason_code"] == "outcome_unknown").count()
}

async fn approved(builder: Builder, connector: NativeConnector) -> (Intermediary, Admin) {
    let (tools, admin) = builder.build().unwrap();
    admin.add_connector(connector).await.unwrap();
    admin
        .approve(&admin.proposed(&Pattern::all()).await.unwrap(), &Reviewer::admin("owner"))
        .await
        .unwrap();
    (tools, admin)
}

fn call(id: &str, name: &str) -> CallRequest {
    CallRequest::new(
        Caller::new("agent").with_model(ModelLocation::Local).in_session(id),
        ToolProposal::new(name, json!({})).with_id(id),
    )
}

async fn survives_a_failure_anywhere(store: Arc<dyn Store>) {
    // The writes left before the failure, whether that one is applied, and whether all later ones fail too.
    let plan = Arc::new(Mutex::new(None::<(isize, bool, bool)>));
    let (saw, clock, hook) =
        (Arc::new(Mutex::new(Vec::new())), TestClock::default(), Arc::clone(&plan));
    let faulty = Wrapped::new(store, move |_| {
        let mut plan = hook.lock().unwrap();
        let (left, applies, is_fatal) = plan.as_mut()?;
        *left -= 1;
        (*left == -1 || (*left < 0 && *is_fatal)).then_some(*applies && *left == -1)
    });
    let sending = Arc::clone(&saw);
    let send = NativeFunction::with_permit(
        "a.send",
        OperationClass::Write,
        "Sends.",
        move |(): (), permit| {
            let id = permit.caller().session.clone().unwrap();
            sending.lock().unwrap().push(id.clone());
            async move {
                if id.ends_with("lost") {
                    std::panic::resume_unwind(Box::new(()))
                } else {
                    Ok::<_, Error>(1)
                }
            }
        },
    );
    let connector =
        NativeConnector::new("a")
            .unwrap()
            .with(send)
            .read("a.get", "Gets.", async |(): ()| Ok::<_, Error>(1));
    let (tools, admin) =
        approved(Builder::new().store(faulty).clock(clock.clone()), connector).await;
    let mut got = Vec::new();
    for (name, answer) in [("a.send", "heard"), ("a.send", "lost"), ("a.get", "heard")] {
        for (applies, is_fatal) in [(false, false), (true, false), (false, true), (true, true)] {
            for write in 0.. {
                *plan.lock().unwrap() = Some((write, applies, is_fatal));
                let id = format!("{name}-{applies}-{is_fatal}-{write}-{answer}");
                let outcome = tools
                    .call(call(&id, name).with_approver(
                        &admin.right_to_answer(),
                        ScriptedApprover::new([Answer::allow("owner")]),
                    ))
                    .await;
                assert!(outcome.result.is_none() || outcome.attestation.is_some());
                got.extend(outcome.attestation.map(|it| json!(it)));
                if plan.lock().unwrap().take().unwrap().0 >= 0 {
                    break;
                }
            }
        }
    }
    assert_eq!(admin.audit().recover().await.unwrap(), 0);
    clock.advance(Duration::from_secs(16));
    admin.tidy().await.unwrap();
    let records: Vec<_> = admin
        .audit()
        .find(&LogQuery::last(9999))
        .await
        .unwrap()
        .iter()
        .map(|it| json!(it))
        .collect();
    // The process lived on, so it has made up for each record that the store refused.
    assert_eq!(check_log(&records, "/tool_call_id", &saw.lock().unwrap(), &got), 0);
    admin.audit().verify(None).await.unwrap().unwrap();
}

#[tokio::test]
async fn a_failure_at_any_write_or_send_loses_nothing_in_memory_or_sqlite() {
    let gcs = Gcs::new();
    survives_a_failure_anywhere(Arc::new(MemoryStore::new())).await;
    survives_a_failure_anywhere(Arc::new(SqliteStore::open(gcs.path("store.db")).unwrap())).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_failure_at_any_write_or_send_loses_nothing_in_postgres() {
    let server = Postgres::start();
    survives_a_failure_anywhere(Arc::new(
        PostgresStore::new(&server.url("boss"), &NetworkSettings::default()).unwrap(),
    ))
    .await;
}

#[tokio::test]
async fn a_slow_call_keeps_its_lease_and_its_seat_and_is_drained() {
    let (gate, running) = (Arc::new(tokio::sync::Notify::new()), Arc::new(AtomicUsize::new(0)));
    let (opening, counting) = (Arc::clone(&gate), Arc::clone(&running));
    let connector = NativeConnector::new("a").unwrap().write("a.send", "Sends.", move |(): ()| {
        let (gate, _) = (Arc::clone(&opening), counting.fetch_add(1, Ordering::SeqCst));
        async move {
            gate.notified().await;
            Ok::<_, Error>(1)
        }
    });
    let (mut limits, clock) = (Limits::default(), TestClock::default());
    (limits.max_concurrent_calls, limits.writer_lease_ms) = (1, 60);
    let (tools, admin) = approved(
        Builder::new().limits(limits).clock(clock.clone()).policy(danger::AllowAll),
        connector,
    )
    .await;
    let refusal = async || tools.call(call("b", "a.send")).await.error.unwrap();
    let meanwhile = async {
        crate::mcp::eventually("it runs", async || running.load(Ordering::SeqCst) == 1).await;
        clock.advance(Duration::from_secs(1));
        tokio::time::sleep(Duration::from_millis(300)).await;
        assert_eq!(
            (admin.audit().recover().await.unwrap(), refusal().await.kind()),
            (0, ErrorKind::Overloaded)
        );
        assert!(tokio::time::timeout(Duration::from_millis(50), admin.drain()).await.is_err());
        gate.notify_one();
        admin.drain().await;
        assert!(
            refusal().await.message().contains("shutting down")
                && admin.check_ready().await.is_err()
        );
    };
    assert_eq!(
        tokio::join!(tools.call(call("a", "a.send")), meanwhile).0.status,
        CallStatus::Completed
    );
}

#[tokio::test]
async fn what_has_lapsed_is_deleted() {
    let (store, clock) = (Arc::new(MemoryStore::new()), TestClock::default());
    let connector = NativeConnector::new("a")
        .unwrap()
        .write("a.send", "Sends.", async |(): ()| Ok::<_, Error>(1));
    let (tools, admin) =
        approved(Builder::new().shared_store(store.clone()).clock(clock.clone()), connector).await;
    let count = async || {
        store
            .scan(Scan::new("", 99))
            .await
            .unwrap()
            .iter()
            .filter(|it| {
                ["approval/", "waiting/", "grant/", "session/"]
                    .iter()
                    .any(|kind| it.key.starts_with(kind))
            })
            .count()
    };
    let _ = tools
        .call(call("a", "a.send").with_approver(
            &admin.right_to_answer(),
            Answer::allow("owner").lasting(Lasting::For(Duration::from_secs(60))),
        ))
        .await;
    admin.tidy().await.unwrap();
    assert_eq!(count().await, 3);
    clock.advance(Duration::from_secs(2 * 86_400));
    admin.tidy().await.unwrap();
    // A conversation can be taken up again after any time, so its labels stay.
    assert_eq!((count().await, admin.sessions().list().await.unwrap().len()), (1, 1));
}
