use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use gcs_contract::*;
use gcs_intermediary::*;
use gcs_policy::danger::AllowAll;
use serde_json::json;

use crate::fixtures::*;

async fn allowed(lab: &Lab) -> ApprovalId {
    let waiting = lab.call(json!({ "n": 1 })).await;
    assert_eq!(ending(&waiting), "approval_pending");
    let id = waiting.approval_id.unwrap();
    lab.admin.answer(&id, &Answer::allow("owner")).await.unwrap();
    id
}

fn resume(id: &ApprovalId) -> CallRequest {
    CallRequest::resume(agent(), id.clone())
}

#[tokio::test]
async fn a_mutation_waits_and_then_runs_once() {
    let connector = Scripted::write();
    let lab = connector.approved().await;
    let first = lab.call(json!({ "n": 1, "m": 2.0 })).await;
    let id = first.approval_id.unwrap();
    assert!(first.dry_run.unwrap().human_approval_required);
    assert_eq!(lab.call(json!({ "m": 2, "n": 1 })).await.approval_id.as_ref(), Some(&id));
    assert_eq!(ending(&lab.send(resume(&id)).await), "approval_pending");
    assert_eq!((connector.runs(), lab.admin.approvals().await.unwrap().len()), (0, 1));

    lab.admin.answer(&id, &Answer::allow("owner")).await.unwrap();
    let ran = lab.call(json!({ "n": 1, "m": 2 })).await;
    assert_eq!(ran.attestation.unwrap().call.approved_by.as_deref(), Some("owner"));
    assert_eq!(ending(&lab.send(resume(&id)).await), "denied: approval_invalid");
    let again = lab.call(json!({ "n": 1, "m": 2 })).await;
    assert_eq!((again.status, connector.runs()), (CallStatus::ApprovalPending, 1));
    assert_ne!(again.approval_id, Some(id));
}

#[tokio::test]
async fn a_dry_run_asks_nobody_and_spends_nothing() {
    let connector = Scripted::write();
    let lab = connector.approved().await;
    let planned = lab
        .send(request(json!({})).dry_run().with_approver(&lab.right(), Answer::allow("owner")))
        .await;
    assert_eq!(
        (planned.status, lab.admin.approvals().await.unwrap().len()),
        (CallStatus::Planned, 0)
    );
    let id = allowed(&lab).await;
    assert_eq!(
        (lab.send(resume(&id).dry_run()).await.status, connector.runs()),
        (CallStatus::Planned, 0)
    );
    assert_eq!(ending(&lab.send(resume(&id)).await), "completed");
}

#[tokio::test]
async fn an_approval_survives_a_restart_and_a_new_session() {
    let (connector, store) = (Scripted::write(), Arc::new(MemoryStore::new()));
    let id = allowed(&connector.approved_in(node(&store)).await).await;
    let restarted = Lab::new(node(&store));
    restarted.admin.attach_connector(connector.clone()).await.unwrap();
    let ran = restarted.send(CallRequest::resume(agent().in_session("later"), id)).await;
    assert_eq!((ran.result.unwrap().structured_fields, connector.runs()), (json!({ "n": 1 }), 1));
}

#[tokio::test]
async fn an_approval_is_bound_to_its_caller_arguments_plan_and_contract() {
    // This plan ignores the arguments, so only their own hash can tell two calls apart.
    let fixed = |summary: &'static str| {
        move |_: &_| Plan::exact([Step::Payload { summary: summary.into(), payload: json!(0) }])
    };
    let connector = Scripted::write().planning(fixed("one"));
    let lab = connector.approved().await;
    let id = allowed(&lab).await;
    assert_eq!(ending(&lab.call(json!({ "n": 2 })).await), "approval_pending");
    for other in [
        Caller::new("other"),
        agent().in_workspace("w"),
        agent().in_scope(PrivacyScope::UserPrivate),
    ] {
        let repeated = lab
            .send(CallRequest::new(other.clone(), ToolProposal::new(ID, json!({ "n": 1 }))))
            .await;
        assert_eq!(ending(&repeated), "approval_pending");
        assert_eq!(
            ending(&lab.send(CallRequest::resume(other, id.clone())).await),
            "denied: approval_invalid"
        );
    }
    lab.admin.add_connector(connector.clone().planning(fixed("two"))).await.unwrap();
    assert_eq!(ending(&lab.call(json!({ "n": 1 })).await), "approval_pending");
    lab.admin
        .add_connector(connector.clone().with(|it| it.contract.description = "New.".into()))
        .await
        .unwrap();
    lab.approve_all().await;
    assert_eq!(ending(&lab.send(resume(&id)).await), "denied: approval_invalid");
    assert_eq!(connector.runs(), 0);
}

#[tokio::test]
async fn a_stored_plan_that_was_edited_does_not_run() {
    let (connector, store) = (Scripted::write(), Arc::new(MemoryStore::new()));
    let lab = connector.approved_in(node(&store)).await;
    let id = allowed(&lab).await;
    tamper(&*store, "approval/", |text| {
        text.replace("\"payload\":{\"n\":1}", "\"payload\":{\"n\":9}")
    })
    .await;
    assert_eq!(
        (ending(&lab.send(resume(&id)).await).as_str(), connector.runs()),
        ("denied: integrity", 0)
    );
}

#[tokio::test]
async fn a_right_to_answer_holds_only_for_its_own_intermediary() {
    let connector = Scripted::write();
    let lab = connector.approved().await;
    let (_, own_admin) = Builder::new().build().unwrap();

    let forged =
        request(json!({})).with_approver(&own_admin.right_to_answer(), Answer::allow("owner"));
    assert_eq!(ending(&lab.send(forged).await), "denied: approval_invalid");
    assert_eq!(connector.runs(), 0);
}

#[tokio::test]
async fn taking_an_answer_back_ends_its_grant_and_the_log_has_it_under_denied() {
    let connector = Scripted::write();
    let lab = connector.approved().await;
    let id = lab.call(json!({})).await.approval_id.unwrap();
    lab.admin.answer(&id, &Answer::allow("owner").lasting(Lasting::Always)).await.unwrap();
    lab.admin.answer(&id, &Answer::deny("owner")).await.unwrap();
    assert_eq!(lab.admin.mandates().list().await.unwrap(), []);

    let mut query = LogQuery::last(10);
    query.capability = Some("lab.act@lab".parse().unwrap());
    query.user = Some("agent".into());
    query.outcome = Some(CallStatus::Denied);
    assert_eq!(json!(lab.admin.audit().find(&query).await.unwrap())[0]["approval_id"], json!(id));

    for expected in ["denied: approval_denied", "approval_pending"] {
        assert_eq!(ending(&lab.call(json!({})).await), expected);
    }
    assert_eq!(connector.runs(), 0);
}

#[tokio::test]
async fn a_refused_call_is_logged_under_its_capability_whatever_name_the_model_used() {
    let lab = Scripted::write().approved().await;
    lab.admin.revoke(&lab.entries().await, &owner()).await.unwrap();

    for name in ["lab_act", "lab.act", "lab.act@lab"] {
        let outcome = lab.send(CallRequest::new(agent(), ToolProposal::new(name, json!({})))).await;
        let call = json!(outcome.attestation.unwrap());
        assert_eq!([&call["capability_id"], &call["connector_id"]], ["lab.act", "lab"], "{name}");
    }
}

#[tokio::test]
async fn questions_and_answers_expire() {
    let (connector, clock) = (Scripted::write(), TestClock::default());
    let lab =
        connector.approved_in(limited(|it| it.approval_ttl_ms = 1000).clock(clock.clone())).await;
    let unanswered = lab.call(json!({})).await.approval_id.unwrap();
    let answered = allowed(&lab).await;
    clock.advance(1000);
    assert!(lab.admin.approvals().await.unwrap().is_empty());
    assert!(
        lab.admin
            .answer(&unanswered, &Answer::allow("owner"))
            .await
            .unwrap_err()
            .message()
            .ends_with("has expired")
    );
    assert!(message(&lab.send(resume(&answered)).await).ends_with("has expired"));
    assert_eq!(
        (ending(&lab.call(json!({ "n": 1 })).await).as_str(), connector.runs()),
        ("approval_pending", 0)
    );
}

#[tokio::test]
async fn a_denial_is_final_for_its_id_and_is_told_to_a_repeat_once() {
    let connector = Scripted::write();
    let lab = connector.approved().await;
    let id = allowed(&lab).await;
    lab.admin.answer(&id, &Answer::deny("owner")).await.unwrap();
    assert!(lab.admin.answer(&id, &Answer::allow("owner")).await.is_err());
    assert_eq!(ending(&lab.call(json!({ "n": 1 })).await), "denied: approval_denied");
    assert_eq!(ending(&lab.call(json!({ "n": 1 })).await), "approval_pending");
    assert_eq!(
        (ending(&lab.send(resume(&id)).await).as_str(), connector.runs()),
        ("denied: approval_denied", 0)
    );
}

#[tokio::test]
async fn of_64_racing_uses_from_two_processes_one_runs() {
    let (connector, store) = (Scripted::write(), Arc::new(SlowStore::default()));
    let labs =
        [connector.approved_in(node(&store)).await, connector.approved_in(node(&store)).await];
    let id = allowed(&labs[0]).await;
    let uses = (0..64).map(|n| {
        labs[n % 2].send(if n % 4 < 2 { resume(&id) } else { request(json!({ "n": 1 })) })
    });
    let completed = join_all(uses)
        .await
        .iter()
        .filter(|outcome| outcome.status == CallStatus::Completed)
        .count();
    assert_eq!((completed, connector.runs()), (1, 1));
    assert_eq!(labs[0].admin.approvals().await.unwrap().len(), 1);
    labs[0].admin.audit().verify(None).await.unwrap().unwrap();
}

/// Takes its time, and may revoke everything before it says yes.
struct Ponderous(Option<Lab>);

#[async_trait]
impl Approver for Ponderous {
    async fn ask(&self, _: &ApprovalRequest) -> Result<Option<Answer>> {
        tokio::time::sleep(Duration::from_millis(150)).await;
        if let Some(lab) = &self.0 {
            lab.admin.revoke(&lab.entries().await, &owner()).await?;
        }
        Ok(Some(Answer::allow("owner")))
    }
}

#[tokio::test]
async fn the_wait_for_a_person_is_not_timed_and_a_revocation_during_it_holds() {
    let connector = Scripted::write();
    let lab = connector
        .approved_in(limited(|it| it.call_timeout_ms = 50).approver(Ponderous(None)))
        .await;
    assert_eq!(ending(&lab.call(json!({})).await), "completed");
    let overtaken = lab
        .send(request(json!({})).with_approver(&lab.right(), Ponderous(Some(lab.clone()))))
        .await;
    assert_eq!((ending(&overtaken).as_str(), connector.runs()), ("denied: revoked", 1));
}

#[tokio::test]
async fn an_approver_that_fails_leaves_the_call_waiting() {
    struct Broken;

    #[async_trait]
    impl Approver for Broken {
        async fn ask(&self, _: &ApprovalRequest) -> Result<Option<Answer>> {
            Err(Error::invalid("no screen"))
        }
    }
    let lab = Scripted::write().approved_in(Builder::new().approver(Broken)).await;
    assert_eq!(ending(&lab.call(json!({})).await), "approval_pending");
}

#[tokio::test(flavor = "multi_thread")]
async fn identical_calls_at_once_each_ask_once_and_each_answer_counts() {
    struct Alternating(Arc<AtomicUsize>);

    #[async_trait]
    impl Approver for Alternating {
        async fn ask(&self, _: &ApprovalRequest) -> Result<Option<Answer>> {
            let is_even = self.0.fetch_add(1, Ordering::SeqCst).is_multiple_of(2);
            tokio::time::sleep(Duration::from_millis(10)).await;
            Ok(Some(if is_even { Answer::allow("owner") } else { Answer::deny("owner") }))
        }
    }

    let (connector, asked) = (Scripted::write(), Arc::<AtomicUsize>::default());
    let lab = connector.approved_in(Builder::new().approver(Alternating(asked.clone()))).await;
    let outcomes = join_all((0..8).map(|_| lab.call(json!({})))).await;

    let denied = outcomes.iter().filter(|outcome| ending(outcome) == "denied: approval_denied");
    assert_eq!((asked.load(Ordering::SeqCst), connector.runs(), denied.count()), (8, 4, 4));
}

#[tokio::test]
async fn a_contract_can_require_a_person_whatever_policy_allows() {
    let lab = Scripted::write().approved_in(Builder::new().policy(AllowAll)).await;
    assert_eq!(ending(&lab.call(json!({})).await), "completed");
    let guarded = Scripted::read().with(|it| it.contract.approval.read = ApprovalRule::Required);
    let lab = guarded.approved_in(Builder::new().policy(AllowAll)).await;
    assert_eq!(ending(&lab.call_allowed(json!({})).await), "completed");
    assert_eq!(ending(&lab.call(json!({})).await), "approval_pending");
}

#[tokio::test]
async fn an_answer_written_into_the_store_does_not_count() {
    let (connector, store) = (Scripted::write(), Arc::new(MemoryStore::new()));
    let lab = connector.approved_in(node(&store)).await;
    let id = allowed(&lab).await;
    assert_eq!(ending(&lab.send(resume(&id)).await), "completed");
    let waiting = lab.call(json!({ "n": 2 })).await.approval_id.unwrap();
    let forge = |text: String| {
        text.replace("\"used\"", "\"allowed\"").replace("\"pending\"", "\"allowed\"")
    };
    tamper(&*store, "approval/", forge).await;
    for id in [id, waiting] {
        assert_eq!(ending(&lab.send(resume(&id)).await), "denied: integrity");
    }
    assert_eq!(ending(&lab.call(json!({ "n": 2 })).await), "approval_pending");
    assert_eq!(connector.runs(), 1);
}

#[tokio::test]
async fn no_answer_outlives_a_revocation() {
    let connector = Scripted::write();
    let lab = connector.approved_in(Builder::new().clock(TestClock::default())).await;
    let id = allowed(&lab).await;
    lab.admin.revoke(&lab.entries().await, &owner()).await.unwrap();
    assert!(lab.admin.approvals().await.unwrap().is_empty());
    lab.admin.approve(&lab.entries().await, &owner()).await.unwrap();
    assert_eq!(ending(&lab.send(resume(&id)).await), "denied: approval_invalid");
    assert_eq!(ending(&lab.call(json!({ "n": 1 })).await), "approval_pending");
    assert_eq!(connector.runs(), 0);
}
