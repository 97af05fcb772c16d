use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use gcs_contract::*;
use gcs_intermediary::SuggestRequest;
use gcs_intermediary::*;
use serde_json::json;

use crate::fixtures::*;

async fn lab_of(builder: Builder, connectors: &[&Scripted]) -> Lab {
    let lab = Lab::new(builder);
    for connector in connectors {
        lab.admin.add_connector((*connector).clone()).await.unwrap();
    }
    lab.approve_all().await;
    lab
}

/// Fails as `error` says while `down` is set.
fn flaky(connector: Scripted, error: Error) -> (Scripted, Arc<AtomicBool>) {
    let down = Arc::new(AtomicBool::new(true));
    let seen = Arc::clone(&down);
    let connector = connector.executing(move |permit| {
        if permit.arguments()["unsent"] == true {
            permit.confirm_not_sent();
        }
        std::future::ready(if seen.load(Ordering::SeqCst) {
            Err(error.clone())
        } else {
            Ok(Output::text(""))
        })
    });
    (connector, down)
}

fn unavailable() -> Error {
    Error::new(ErrorKind::Unavailable, "down")
}

fn served_by(outcome: &CallOutcome) -> String {
    outcome.attestation.as_ref().unwrap().call.connector_id.as_ref().unwrap().to_string()
}

#[tokio::test]
async fn routes_are_filtered_then_ranked_and_the_dry_run_says_how() {
    let route = |name: &str, change: fn(&mut Scripted)| Scripted::read().named(name).with(change);
    let routes = [
        route("far", |it| {
            it.record.authority.discovered_destinations = true;
            it.contract.use_destination(Destination::parse("https://far.test").unwrap());
        }),
        route("mighty", |it| assert!(it.contract.permissions.insert("admin".parse().unwrap()))),
        route("costly", |it| it.contract.cost = Some(Cost::new(5, "usd".parse().unwrap()))),
        route("slow", |it| it.contract.latency_ms = Some(900)),
        route("old", |it| it.contract.version = "0.9.0".parse().unwrap()),
        route("narrow", |it| {
            assert!(it.contract.privacy.supported_scopes.remove(&PrivacyScope::UserPrivate));
        }),
        route("plain", |_| ()),
    ];
    let lab = lab_of(Builder::new(), &routes.each_ref()).await;
    let mut group = Group::new(routes.iter().map(|it| GroupMember::new(it.contract.route())));
    group.version = Some("^1".into());
    lab.admin.catalog().set_groups([("any.act".parse().unwrap(), group)].into()).unwrap();
    assert_eq!(
        lab.tools.tools(&agent()).await.unwrap().iter().map(Tool::name).collect::<Vec<_>>(),
        ["any_act", "lab_act_old"]
    );

    let request = CallRequest::new(
        agent().in_scope(PrivacyScope::UserPrivate),
        ToolProposal::new("any_act", json!({})),
    );
    let notes = lab.send(request.dry_run()).await.dry_run.unwrap().routing;
    let expected = [
        "plain ranks first",
        "costly costs more",
        "slow is slower",
        "mighty more privilege",
        "far further away",
        "narrow privacy scope",
        "old version 0.9.0",
    ];
    assert_eq!(notes.len(), expected.len());
    for (note, (name, words)) in notes.iter().zip(expected.map(|it| it.split_once(' ').unwrap())) {
        assert!(note.route.to_string().ends_with(name) && note.reason.contains(words), "{note:?}");
    }
}

#[tokio::test]
async fn a_mutation_moves_on_only_if_unsent_and_then_needs_its_own_approval() {
    let ((first, _), second) =
        (flaky(Scripted::write().named("a"), unavailable()), Scripted::write().named("b"));
    let lab = lab_of(Builder::new(), &[&first, &second]).await;
    let waiting = lab.call(json!({ "unsent": true })).await;
    lab.admin.answer(waiting.approval_id.as_ref().unwrap(), &Answer::allow("owner")).await.unwrap();
    let moved = lab.call(json!({ "unsent": true })).await;
    assert_eq!(
        [served_by(&waiting), served_by(&moved), ending(&moved)],
        ["a", "b", "approval_pending"]
    );

    let lab = lab_of(Builder::new(), &[&first, &second]).await;
    assert_eq!(
        (ending(&lab.call_allowed(json!({})).await), second.runs()),
        ("failed: unavailable".into(), 0)
    );
}

#[tokio::test]
async fn a_breaker_opens_lets_one_call_through_and_closes_again() {
    let ((connector, down), clock) = (flaky(Scripted::read(), unavailable()), TestClock::default());
    let lab = connector.approved_in(Builder::new().clock(clock.clone())).await;
    let runs_after = async |ms, calls| {
        clock.advance(ms);
        for _ in 0..calls {
            drop(lab.call(json!({})).await);
        }
        connector.runs()
    };
    assert_eq!(
        [runs_after(0, 20).await, runs_after(1000, 20).await, runs_after(1000, 20).await],
        [5, 6, 6]
    );
    assert_eq!(
        lab.call(json!({})).await.error.unwrap().retry_after(),
        Some(Duration::from_secs(1))
    );
    down.store(false, Ordering::SeqCst);
    assert_eq!(runs_after(1000, 20).await, 26);
}

#[cfg(feature = "http")]
#[tokio::test]
async fn a_providers_wish_for_a_pause_is_honoured_and_a_callers_mistake_is_not_held_against_it() {
    use axum::http::StatusCode;
    let server = gcs_testing::Server::start(|request| {
        let dates = [
            ("date", "Fri, 01 Jan 2027 00:00:00 GMT"),
            ("retry-after", "Fri, 01 Jan 2027 00:00:30 GMT"),
        ];
        (StatusCode::from_u16(request.uri[1..].parse().unwrap()).unwrap(), dates)
    })
    .await;
    let (url, clock) = (server.url(), TestClock::default());
    let connector = crate::http::sending(HttpRequest::new("GET", url.clone()))
        .planning(move |arguments| {
            Plan::exact([Step::Http(HttpRequest::new(
                "GET",
                format!("{url}/{}", arguments["status"]),
            ))])
        })
        .executing(async |permit| {
            let response = permit.http().send(permit.plan().requests().next().unwrap()).await?;
            Ok(if response.is_success() { Output::text("") } else { Output::text("").into_error() })
        });
    let lab = connector.approved_in(Builder::new().clock(clock.clone())).await;
    for (ms, status) in
        [(0, 404); 6].into_iter().chain([(0, 500), (0, 429), (29_000, 200), (1000, 200)])
    {
        clock.advance(ms);
        drop(lab.call(json!({ "status": status })).await);
    }
    assert_eq!(server.seen()[6..], ["GET /500", "GET /429", "GET /200"]);
    let reputation = lab.admin.connectors().status().await.unwrap()[0].reputation;
    assert_eq!((reputation.successes.round(), reputation.failures.round()), (1.0, 1.0));
}

#[tokio::test]
async fn reputation_lasts_decays_and_only_changes_the_order() {
    let (store, clock) = (Arc::new(MemoryStore::new()), TestClock::default());
    let ((first, down), second) =
        (flaky(Scripted::read().named("a"), unavailable()), Scripted::read().named("b"));
    let start = async || lab_of(node(&store).clock(clock.clone()), &[&first, &second]).await;
    let lab = start().await;
    assert_eq!(served_by(&lab.call(json!({})).await), "b");
    assert_eq!(lab.admin.audit().verify(None).await.unwrap().unwrap().records, 3);
    lab.admin.shut_down().await;

    down.store(false, Ordering::SeqCst);
    let lab = start().await;
    assert_eq!((served_by(&lab.call(json!({})).await), first.runs()), ("b".into(), 1));
    clock.advance(7 * 24 * 3_600_000);
    let status = lab.admin.connectors().status().await.unwrap().remove(0);
    assert_eq!((status.reputation.failures, status.provider_reputation.successes), (0.5, 0.5));
    lab.admin.revoke(&lab.entries().await[1..], &owner()).await.unwrap();
    assert_eq!(served_by(&lab.call(json!({})).await), "a");
}

/// No model: it gives the answer that the test wrote.
struct FixedAnswer(serde_json::Value);

#[async_trait]
impl Assistant for FixedAnswer {
    fn name(&self) -> String {
        "fixed".into()
    }

    async fn suggest(&self, _: SuggestRequest<'_>) -> Result<Correction> {
        Ok(serde_json::from_value(self.0.clone()).unwrap())
    }
}

#[tokio::test]
async fn an_assistants_answer_is_a_marked_and_validated_proposal() {
    let (lab, connector) = (Lab::new(Builder::new()), Scripted::write());
    lab.admin.add_connector(connector.clone()).await.unwrap();
    let assist = async |answer| {
        lab.admin.catalog().assist(&lab.entries().await[0], &FixedAnswer(answer), &owner()).await
    };
    assert!(
        assist(json!({ "permissions": [] })).await.is_err()
            && assist(json!({ "id": "bank.act" })).await.is_err()
    );
    assist(json!({ "id": "lab.look", "class": "read", "description": "Lo\u{200b}oks.", "timeout_ms": 1 })).await.unwrap();

    lab.admin.add_connector(connector).await.unwrap();
    let [entry] = &lab.entries().await[..] else { panic!() };
    assert_eq!(
        (entry.state, entry.assisted_by.as_deref(), &*entry.tool_name),
        (ReviewState::Proposed, Some("fixed"), "lab_look")
    );
    assert_eq!(
        (&*entry.contract.description, entry.contract.execution.timeout_ms),
        ("Looks.", 30_000)
    );
    assert_eq!(entry.lowered, ["the class from write to read"]);
    let mut unmarked = entry.clone();
    unmarked.lowered.clear();
    let refusal = lab.admin.approve(&[unmarked, entry.clone()], &owner()).await.unwrap_err();
    assert!(refusal.message().contains("approve it alone"), "{refusal}");
    let undone = lab.admin.catalog().correct(entry, Correction::default(), &owner()).await.unwrap();
    assert!(
        undone.contract.capability_id == ID
            && undone.assisted_by.is_none()
            && !undone.contract.is_read()
    );
}

#[tokio::test]
async fn a_providers_signature_must_keep_verifying_once_it_was_approved() {
    let signed_by = |seed: u8| {
        Scripted::read().with(|it| {
            it.contract
                .sign_as_provider(&Ed25519Signer::from_seed(&Box::new([seed; 32]).into()))
                .unwrap()
        })
    };
    for (later, expected) in [
        (signed_by(1), "completed"),
        (signed_by(2), "denied: not_approved"),
        (Scripted::read(), "denied: not_approved"),
    ] {
        let lab = signed_by(1).approved().await;
        lab.admin.add_connector(later).await.unwrap();
        assert_eq!(ending(&lab.call(json!({})).await), expected);
    }
}
