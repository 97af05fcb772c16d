//! The mandates that answers give.

use gcs_contract::*;
use gcs_intermediary::*;
use serde_json::{Value, json};

use crate::fixtures::*;

const PENDING: &str = "approval_pending";

fn comment(repo: &str, issue: u32) -> Value {
    json!({ "owner": "acme", "repo": repo, "issue": issue, "body": format!("On {issue}") })
}

fn payment(payee: &str, amount: u32) -> Value {
    json!({ "payee": payee, "amount": amount })
}

async fn answer_widest(lab: &Lab, name: &str, arguments: Value) {
    let request = lab.question_about(name, arguments.clone()).await;
    lab.admin
        .answer(&request.approval_id, &request.choices("owner").pop().unwrap().answer)
        .await
        .unwrap();
    assert_eq!(lab.ending_of(name, arguments).await, "completed");
}

fn labels(request: &ApprovalRequest) -> Vec<String> {
    request.choices("owner").into_iter().map(|choice| choice.label).collect()
}

#[tokio::test]
async fn the_choices_run_from_narrowest_to_widest_and_say_their_bounds() {
    let lab = office().await;
    let request = lab.question_about("bank.pay", payment("ada", 50)).await;

    assert_eq!(
        request.headline(),
        r#"agent's agent wants to pay (payee "ada", amount 50), through bank."#
    );
    assert_eq!(
        labels(&request),
        [
            "allow",
            r#"allow pay (payee "ada", amount up to 50) 10 times, for this session"#,
            r#"always allow pay (payee "ada", amount up to 50) 10 times"#,
        ]
    );
}

#[tokio::test]
async fn the_widest_answer_about_a_payment_runs_out_and_points_out_what_is_new() {
    let lab = office().await;
    answer_widest(&lab, "bank.pay", payment("ada", 50)).await;

    let stray = lab.question_about("bank.pay", payment("eve", 5)).await;
    assert_eq!(stray.unusual, [r#"New: you have not allowed payee "eve" here before."#]);
    let larger = lab.question_about("bank.pay", payment("ada", 51)).await;
    assert_eq!(larger.unusual, ["Larger: amount is 51, and the most that you have allowed is 50."]);

    for amount in 1..10 {
        assert_eq!(lab.ending_of("bank.pay", payment("ada", amount)).await, "completed");
    }
    // The same answer again gives a new count, although the terms are the same.
    answer_widest(&lab, "bank.pay", payment("ada", 50)).await;
    assert_eq!(lab.ending_of("bank.pay", payment("ada", 1)).await, "completed");
}

#[tokio::test]
async fn one_answer_covers_a_providers_own_data_but_nobody_elses() {
    let lab = office().await;
    answer_widest(&lab, "forge.comment", comment("notes", 1)).await;
    assert_eq!(lab.ending_of("forge.comment", comment("notes", 1)).await, "completed");
    assert_eq!(lab.ending_of("forge.comment", comment("site", 1)).await, PENDING);

    lab.ending_of("mail.read", json!({})).await;
    assert_eq!(lab.ending_of("forge.comment", comment("notes", 1)).await, PENDING);
}

#[tokio::test]
async fn a_flow_is_decided_once_for_its_destination_unless_the_answer_is_narrow() {
    for (choice, expected) in [(1, PENDING), (2, "completed")] {
        let lab = office().await;
        lab.ending_of("notes.read", json!({})).await;
        let request = lab.question_about("search.find", json!({})).await;
        assert_eq!(
            labels(&request)[1..3],
            [
                "allow data from notes to http://127.0.0.1:10 (reads only), for this session",
                "allow any private data to http://127.0.0.1:10 (reads only), for this session",
            ]
        );
        lab.admin
            .answer(&request.approval_id, &request.choices("owner")[choice].answer)
            .await
            .unwrap();

        lab.ending_of("mail.read", json!({})).await;
        assert_eq!(lab.ending_of("search.find", json!({ "q": 2 })).await, expected);
    }
}

#[tokio::test]
async fn a_trusted_provider_receives_the_named_data_and_its_changes_still_ask() {
    let lab = office().await;
    let (mandates, agent) = (lab.admin.mandates(), Reviewer::user("agent"));
    for provider in ["search", "forge"] {
        mandates
            .trust_provider(&provider.parse().unwrap(), &["notes".parse().unwrap()], &agent)
            .await
            .unwrap();
    }

    lab.ending_of("notes.read", json!({})).await;
    assert_eq!(lab.question_about("forge.comment", json!({})).await.dry_run.flows, []);
    assert_eq!(lab.ending_of("search.find", json!({})).await, "completed");
    lab.ending_of("mail.read", json!({})).await;
    assert_eq!(lab.ending_of("search.find", json!({})).await, PENDING);
}

#[tokio::test]
async fn calls_that_wait_together_need_one_answer_and_one_revocation() {
    let lab = office().await;
    let first = lab.question_about("bank.pay", payment("ada", 50)).await;
    let second = lab.question_about("bank.pay", payment("ada", 20)).await;
    let third = lab.question_about("bank.pay", payment("ada", 30)).await;
    let other = lab.question_about("bank.pay", payment("eve", 20)).await;

    let always = Answer::allow("owner").lasting(Lasting::Always);
    let given = lab.admin.answer(&first.approval_id, &always).await.unwrap().mandate_ids;
    let waiting = lab.admin.approvals().await.unwrap();
    let mut pending = waiting.iter().filter(|request| request.state == ApprovalState::Pending);
    assert_eq!((pending.next(), pending.next()), (Some(&other), None));

    let resume = |request: &ApprovalRequest| {
        lab.send(CallRequest::resume(agent(), request.approval_id.clone()))
    };
    let ran = resume(&second).await;
    assert_eq!(ran.attestation.unwrap().call.mandate_ids, given);
    assert_eq!(ending(&resume(&second).await), "denied: approval_invalid");

    lab.admin.mandates().revoke(&given[0], &owner()).await.unwrap();
    assert_eq!(ending(&resume(&third).await), PENDING);
}

#[tokio::test]
async fn the_same_answer_twice_gives_one_mandate() {
    let lab = Scripted::write().approved().await;
    let first = lab.question_about(ID, json!({ "title": "a" })).await;
    let second = lab.question_about(ID, json!({ "title": "b" })).await;

    for request in [first, second] {
        lab.admin
            .answer(&request.approval_id, &Answer::allow("owner").lasting(Lasting::Always))
            .await
            .unwrap();
    }
    assert_eq!(lab.admin.mandates().list().await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_request_whose_session_has_read_more_is_replaced_by_one_that_shows_it() {
    let lab = office().await;
    let outdated = lab.question_about("forge.comment", comment("notes", 1)).await;
    lab.ending_of("mail.read", json!({})).await;

    let refusal =
        lab.admin.answer(&outdated.approval_id, &Answer::allow("owner")).await.unwrap_err();
    let [current] = &lab.admin.approvals().await.unwrap()[..] else { panic!("one request waits") };
    assert!(refusal.message().ends_with(current.approval_id.as_str()), "{refusal}");
    assert_eq!(current.dry_run.flows[0].source, "mail");

    lab.admin.answer(&current.approval_id, &Answer::allow("owner")).await.unwrap();
    assert_eq!(
        ending(&lab.send(CallRequest::resume(agent(), outdated.approval_id)).await),
        "completed"
    );
    assert_eq!(lab.admin.approvals().await.unwrap(), []);
}

#[tokio::test]
async fn where_a_person_is_required_only_once_is_offered_and_nothing_lasts() {
    let required =
        Scripted::write().with(|lab| lab.contract.approval.mutation = ApprovalRule::Required);
    let lab = required.approved().await;
    lab.grant("*").await;

    let request = lab.question_about(ID, json!({})).await;
    assert_eq!(labels(&request), ["allow"]);
    let always = Answer::allow("owner").lasting(Lasting::Always);
    assert!(lab.admin.answer(&request.approval_id, &always).await.unwrap().mandate_ids.is_empty());
}

#[tokio::test]
async fn an_answer_for_this_session_is_for_the_one_that_asked_last() {
    let lab = office().await;
    let (earlier, later) = (agent().in_session("earlier"), agent().in_session("later"));
    let id = lab.call_as(&earlier, "bank.pay", payment("ada", 5)).await.approval_id.unwrap();
    assert_eq!(
        lab.call_as(&later, "bank.pay", payment("ada", 5)).await.approval_id.as_ref(),
        Some(&id)
    );

    lab.admin.answer(&id, &Answer::allow("owner").lasting(Lasting::Session)).await.unwrap();
    assert_eq!(ending(&lab.call_as(&later, "bank.pay", payment("ada", 1)).await), "completed");
    assert_eq!(ending(&lab.call_as(&earlier, "bank.pay", payment("ada", 1)).await), PENDING);
}
