use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use gcs_contract::*;
use gcs_intermediary::LogQuery;
use gcs_intermediary::*;
use gcs_policy::danger::AllowAll;
use gcs_policy::{Decision, PolicyEngine, PolicyRequest};
use serde_json::json;

use crate::fixtures::*;

/// Reports progress, so that a test can tell when it has started, and never ends.
fn endless(class: OperationClass) -> Scripted {
    Scripted::new(class).executing(|permit| async move {
        permit.report(Progress::new(1.0, Some(2.0)).with_message("half\u{200b}way"));
        pending().await
    })
}

struct Judge(fn(&PolicyRequest<'_>) -> Result<Decision>);

#[async_trait]
impl PolicyEngine for Judge {
    async fn decide(&self, request: &PolicyRequest<'_>) -> Result<Decision> {
        self.0(request)
    }

    fn policy_hash(&self) -> Digest {
        Digest::sha256(b"judge")
    }
}

#[tokio::test]
async fn a_policy_that_denies_fails_or_panics_stops_the_call() {
    let judges = [
        (
            Judge(|it| {
                Ok(Decision::new(Effect::Deny, Rule::new("night", format!("not {}", it.arguments))))
            }),
            "denied: policy_denied",
        ),
        (Judge(|_| Err(Error::invalid("no rules"))), "denied: policy_error"),
        (Judge(|_| panic!("a bug")), "denied: policy_error"),
    ];
    for (judge, expected) in judges {
        let connector = Scripted::read();
        let outcome =
            connector.approved_in(Builder::new().policy(judge)).await.call_allowed(json!({})).await;
        assert_eq!((ending(&outcome).as_str(), connector.runs()), (expected, 0));
        assert_eq!(outcome.attestation.unwrap().policy_hash, Digest::sha256(b"judge"));
    }
}

#[tokio::test]
async fn a_contracts_scopes_and_sandbox_hold_whatever_policy_allows() {
    let lab = Scripted::read().approved_in(Builder::new().policy(AllowAll)).await;
    let public = agent().in_scope(PrivacyScope::Public);
    assert!(lab.tools.tools(&public).await.unwrap().is_empty());
    assert_eq!(
        ending(&lab.send(CallRequest::new(public, ToolProposal::new(ID, json!({})))).await),
        "denied: policy_denied"
    );
    let local = lab.call(json!({})).await;
    assert_eq!(local.result.unwrap().restrictions.inference, Inference::LocalOnly);
    assert!(!local.attestation.unwrap().safe_to_memorize);

    let lab =
        Scripted::read().with(|it| it.contract.execution.requires_sandbox = true).approved().await;
    assert_eq!(ending(&lab.call(json!({})).await), "denied: sandbox_unavailable");
}

#[tokio::test]
async fn no_call_is_sent_to_a_provider_while_the_store_cannot_record() {
    // A read leaves its record afterwards, so with a store that has worked so far, one gets out.
    for (connector, has_worked, unrecorded) in [
        (Scripted::write(), false, 0),
        (Scripted::write(), true, 0),
        (Scripted::read(), false, 0),
        (Scripted::read(), true, 1),
    ] {
        let store = Arc::new(SlowStore::default());
        // A private result would have to label its session, and fail before it is attested.
        let connector = connector.with(|it| {
            it.contract.use_destination(Destination::parse("https://a.test").unwrap());
            it.record.authority.discovered_destinations = true;
            it.contract.mark_anonymous();
        });
        let lab = connector.approved_in(node(&store).policy(AllowAll)).await;
        if has_worked {
            assert_eq!(ending(&lab.call(json!({})).await), "completed");
        }

        store.full.store(true, Ordering::SeqCst);
        for _ in 0..3 {
            let outcome = lab.tools.call(request(json!({}))).await;
            assert_eq!((ending(&outcome).as_str(), outcome.result), ("failed: store", None));
        }
        assert_eq!(connector.runs(), usize::from(has_worked) + unrecorded);

        store.full.store(false, Ordering::SeqCst);
        assert_eq!(ending(&lab.call(json!({})).await), "completed");
        let log = json!(lab.admin.audit().find(&LogQuery::last(99)).await.unwrap());
        let sent =
            log.as_array().unwrap().iter().filter(|record| record["safe_to_execute"] == true);
        assert_eq!(sent.count(), connector.runs());
        lab.admin.audit().verify(None).await.unwrap().unwrap();
    }
}

#[tokio::test]
async fn a_mutations_intent_is_synced_before_it_runs() {
    let store = Arc::new(SlowStore::default());
    let watched = store.clone();
    let connector = Scripted::write().executing(move |_| {
        let synced = watched.synced_appends.load(Ordering::SeqCst);
        async move { Ok(Output::json(json!(synced))) }
    });
    let lab = connector.approved_in(node(&store).policy(AllowAll)).await;
    store.synced_appends.store(0, Ordering::SeqCst);
    assert_eq!(lab.call(json!({})).await.result.unwrap().structured_fields, json!(1));
}

#[tokio::test]
async fn a_mutation_that_times_out_or_panics_is_unknown_and_never_repeated() {
    let retryable =
        |_| async { Err(Error::new(ErrorKind::Unavailable, "lost").retry_in(Duration::ZERO)) };
    for (connector, expected) in [
        (
            endless(OperationClass::Write).with(|it| it.contract.execution.timeout_ms = 20),
            "failed: timeout",
        ),
        (Scripted::write().executing(|_| async { panic!("a bug") }), "failed: internal"),
        (Scripted::write().executing(retryable), "failed: unavailable"),
    ] {
        let outcome = connector.approved().await.call_allowed(json!({})).await;
        assert_eq!((ending(&outcome).as_str(), connector.runs()), (expected, 1));
        let error = outcome.error.unwrap();
        assert_eq!((error.delivery(), error.retry_after()), (Delivery::Unknown, None));
    }
    let read = Scripted::read().executing(retryable);
    assert_eq!(
        (ending(&read.approved().await.call(json!({})).await).as_str(), read.runs()),
        ("failed: unavailable", 3)
    );
}

#[tokio::test]
async fn a_cancelled_call_returns_with_its_attestation() {
    let connector = endless(OperationClass::Write);
    let lab = connector.approved_in(Builder::new().policy(AllowAll)).await;
    let (mut events, cancellation) =
        (lab.tools.subscribe(&TenantId::default()), Cancellation::new());
    let cancel = async {
        let Some(Event::Progress { progress, .. }) = events.recv().await else {
            panic!("no progress")
        };
        assert!(progress.message.unwrap().ends_with("removed: 1.]\nhalfway"));
        cancellation.cancel();
    };
    let (outcome, ()) =
        tokio::join!(lab.send(request(json!({})).with_cancellation(&cancellation)), cancel);
    assert_eq!(
        (ending(&outcome).as_str(), outcome.attestation.unwrap().delivery),
        ("failed: cancelled", Some(Delivery::Unknown))
    );

    let late = lab.send(request(json!({})).with_cancellation(&cancellation)).await;
    assert_eq!((late.error.unwrap().delivery(), connector.runs()), (Delivery::NotSent, 1));
}

#[tokio::test]
async fn a_dropped_call_is_still_attested() {
    let lab = endless(OperationClass::Read).approved().await;
    let mut events = lab.tools.subscribe(&TenantId::default());
    tokio::select! {
        _ = lab.call(json!({})) => panic!("it never ends"),
        _ = events.recv() => {}
    }
    assert!(matches!(
        events.recv().await,
        Some(Event::Completed { status: CallStatus::Failed, .. })
    ));
    assert_eq!(
        json!(lab.admin.audit().find(&LogQuery::last(1)).await.unwrap())[0]["reason_code"],
        "cancelled"
    );
}

#[tokio::test]
async fn a_host_sees_catalog_approval_health_and_completion_events() {
    let lab = Lab::new(Builder::new());
    let mut events = lab.tools.subscribe(&TenantId::default());
    lab.admin.add_connector(Scripted::write()).await.unwrap();
    lab.approve_all().await;
    assert_eq!(ending(&lab.call_allowed(json!({})).await), "completed");
    drop(lab);
    let mut names = Vec::new();
    while let Some(event) = events.recv().await {
        names.push(format!("{event:?}").split(' ').next().unwrap().to_owned());
    }
    names.dedup();
    assert_eq!(
        names,
        ["CatalogChanged", "ApprovalRequested", "ApprovalAnswered", "HealthChanged", "Completed"]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn connectors_come_and_go_while_calls_run() {
    let lab = Scripted::read().approved().await;
    let churn = tokio::spawn({
        let lab = lab.clone();
        async move {
            for _ in 0..20 {
                lab.admin.add_connector(Scripted::read().named("annex")).await.unwrap();
                lab.approve_all().await;
                lab.admin.connectors().remove(&"annex".parse().unwrap(), &owner()).await.unwrap();
            }
        }
    });
    while !churn.is_finished() {
        assert_eq!(
            ending(
                &lab.send(CallRequest::new(agent(), ToolProposal::new("lab.act@lab", json!({}))))
                    .await
            ),
            "completed"
        );
    }
    churn.await.unwrap();
    lab.admin.connectors().remove(&"lab".parse().unwrap(), &owner()).await.unwrap();
    assert_eq!(ending(&lab.call(json!({})).await), "denied: unknown_capability");
}

#[tokio::test]
async fn a_connection_is_kept_reopened_when_dead_and_closed_on_removal() {
    #[derive(Default)]
    struct Line {
        dead: AtomicBool,
        opened: AtomicUsize,
    }

    #[async_trait]
    impl Connection for Line {
        fn is_open(&self) -> bool {
            !self.dead.load(Ordering::SeqCst)
        }

        async fn close(&self) {
            self.dead.store(true, Ordering::SeqCst);
        }
    }

    struct Dialling(Scripted, Arc<Line>);

    #[async_trait]
    impl Connector for Dialling {
        fn record(&self) -> ConnectorRecord {
            self.0.record()
        }

        async fn connect(&self, _: Grant) -> Result<Option<Arc<dyn Connection>>> {
            self.1.dead.store(false, Ordering::SeqCst);
            self.1.opened.fetch_add(1, Ordering::SeqCst);
            Ok(Some(self.1.clone()))
        }

        async fn discover(&self, grant: Grant) -> Result<Discovery> {
            self.0.discover(grant).await
        }

        fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
            self.0.plan(request)
        }

        async fn execute(&self, permit: Permit) -> Result<Output> {
            Ok(Output::text(permit.connection::<Line>()?.opened.load(Ordering::SeqCst).to_string()))
        }
    }

    let (lab, line) = (Lab::new(Builder::new()), Arc::new(Line::default()));
    lab.admin.add_connector(Dialling(Scripted::read(), line.clone())).await.unwrap();
    lab.approve_all().await;
    assert_eq!(lab.call(json!({})).await.result.unwrap().plain_text, "1");
    line.close().await;
    assert_eq!(lab.call(json!({})).await.result.unwrap().plain_text, "2");
    lab.admin.connectors().remove(&"lab".parse().unwrap(), &owner()).await.unwrap();
    assert!(!line.is_open());
}

#[tokio::test]
async fn a_provider_that_hangs_up_as_soon_as_it_is_connected_is_given_up_with_its_reason() {
    struct Dead;

    impl Connection for Dead {
        fn is_open(&self) -> bool {
            false
        }

        fn close_reason(&self) -> Option<String> {
            Some("DATABASE_URL is not set".into())
        }
    }

    struct HangingUp(Scripted);

    #[async_trait]
    impl Connector for HangingUp {
        fn record(&self) -> ConnectorRecord {
            self.0.record()
        }

        async fn connect(&self, _: Grant) -> Result<Option<Arc<dyn Connection>>> {
            // Slower than the first back-offs, which would otherwise end the call.
            tokio::time::sleep(Duration::from_millis(1100)).await;
            Ok(Some(Arc::new(Dead)))
        }

        async fn discover(&self, grant: Grant) -> Result<Discovery> {
            self.0.discover(grant).await
        }

        fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
            self.0.plan(request)
        }

        async fn execute(&self, permit: Permit) -> Result<Output> {
            self.0.execute(permit).await
        }
    }

    let (approved, store) = (Scripted::read(), Arc::new(MemoryStore::new()));
    approved.approved_in(node(&store)).await;
    let lab = Lab::new(node(&store));
    lab.admin.attach_connector(HangingUp(approved.clone())).await.unwrap();
    let mut events = lab.tools.subscribe(&TenantId::default());

    let outcome = lab.call(json!({})).await;
    assert_eq!(message(&outcome), "the connection to lab was lost as soon as it was made");
    assert_eq!(approved.runs(), 0);

    let Some(Event::HealthChanged { health, detail, .. }) = events.recv().await else { panic!() };
    assert_eq!((health, detail.as_deref()), (Health::Unreachable, Some("DATABASE_URL is not set")));
}

#[tokio::test]
async fn a_result_past_the_limit_is_withheld_and_one_off_its_schema_gets_a_finding() {
    let connector = Scripted::read().with(|it| {
        it.contract.output_schema =
            gcs_contract::OutputSchema::new(&json!({ "required": ["id"] })).ok()
    });
    let lab = connector.approved_in(limited(|it| it.max_response_bytes = 100)).await;
    let large = lab.call(json!({ "id": "x".repeat(100) })).await;
    assert!(large.result.is_none() && message(&large).contains("limits.max_response_bytes is 100"));
    let off = lab.call(json!({})).await;
    assert_eq!(
        (off.status, off.result.unwrap().findings[0].code.as_str()),
        (CallStatus::Completed, "schema_mismatch")
    );
}

#[tokio::test]
async fn progress_gives_a_call_its_time_again_up_to_a_bound() {
    for (reports, expected, cause) in
        [(8, "completed", ""), (1000, "failed: timeout", "progress_timeout_ms is 3000")]
    {
        let connector = Scripted::read().executing(move |permit| async move {
            for done in 0..reports {
                tokio::time::sleep(Duration::from_millis(100)).await;
                permit.report(Progress::new(f64::from(done), None));
            }
            Ok(Output::text("done"))
        });
        let builder = limited(|limits| {
            limits.call_timeout_ms = 600;
            limits.progress_timeout_ms = 3000;
        });

        let outcome = connector.approved_in(builder).await.call(json!({})).await;
        assert_eq!(ending(&outcome), expected);
        assert!(outcome.error.is_none_or(|error| error.message().contains(cause)));
    }
}
