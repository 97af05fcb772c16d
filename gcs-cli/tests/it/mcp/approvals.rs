use serde_json::{Value, json};

use super::client::*;
use super::eventually;
use crate::fixtures::*;

async fn fixture() -> Gcs {
    let gcs = Gcs::new();
    gcs.add_fixture("fx", "log=log").await;
    gcs
}

fn choice(decision: &str) -> Value {
    json!({ "action": "accept", "content": { "decision": decision } })
}

async fn allow_elsewhere(gcs: &Gcs) {
    eventually("a call waits", async || gcs.ok("approvals").await[0].is_object()).await;
    gcs.ok(&format!(
        "approvals allow {}",
        gcs.ok("approvals").await[0]["approval_id"].as_str().unwrap()
    ))
    .await;
}

#[tokio::test]
async fn a_client_that_can_ask_its_user_is_asked_in_its_own_revision() {
    for revision in [OLD, NEW] {
        let gcs = fixture().await;
        let mut client = Client::start(&gcs, "serve", revision, choice("allow")).await;
        for (answer, expected) in [
            (json!({ "action": "cancel" }), "approval_pending"),
            (json!({ "action": "accept", "content": {} }), "approval_pending"),
            (json!({ "action": "decline" }), "denied"),
            (choice("deny"), "denied"),
            (choice("allow"), "completed"),
        ] {
            client.form_answer = answer;
            assert_eq!(
                status(&client.call("fx_save_note", json!({ "text": "a\u{202e}b" })).await),
                expected
            );
        }
        assert!(client.forms[0]["message"].as_str().unwrap().contains(r#""text": "a\u{202e}b""#));
        assert_eq!(gcs.logged("tools/call"), 1);
    }
}

#[tokio::test]
async fn an_answer_counts_only_for_the_prompt_that_it_answers() {
    let gcs = fixture().await;
    let mut client = Client::start(&gcs, "serve", NEW, choice("allow")).await;
    let mut params = json!({ "name": "fx_save_note", "arguments": { "n": 1 }, "inputResponses": { "gcs_approval": choice("allow") } });
    params["requestState"] =
        client.request("tools/call", params.clone()).await["requestState"].take();
    let mut other = params.clone();
    other["arguments"]["n"] = 2.into();
    assert_eq!(
        (client.request("tools/call", other).await["code"].as_i64(), gcs.logged("tools/call")),
        (Some(-32602), 0)
    );
    assert_eq!(status(&client.request("tools/call", params.clone()).await), "completed");
    assert_eq!(
        (client.request("tools/call", params).await["code"].as_i64(), gcs.logged("tools/call")),
        (Some(-32602), 1)
    );
}

#[tokio::test]
async fn any_other_client_hears_that_the_call_waits_and_its_retry_runs_once() {
    let gcs = fixture().await;
    let mut client =
        Client::start(&gcs, "serve --approval-wait 0 --approve-elsewhere", OLD, choice("allow"))
            .await;
    let waiting = client.text("fx_save_note").await;
    assert!(
        waiting.contains("waits for a person")
            && !waiting.contains("gcs ")
            && client.forms.is_empty()
    );
    allow_elsewhere(&gcs).await;
    assert!(gcs.read("stderr").contains("gcs approvals show"));
    for expected in ["completed", "approval_pending"] {
        assert_eq!(
            (status(&client.call("fx_save_note", json!({})).await), gcs.logged("tools/call")),
            (expected, 1)
        );
    }
}

#[tokio::test]
async fn a_waiting_call_goes_on_when_it_is_answered_elsewhere_and_a_revocation_stops_the_next() {
    let gcs = fixture().await;
    let mut client = Client::start(&gcs, "serve", OLD, Value::Null).await;
    let id = client.send("tools/call", json!({ "name": "fx_save_note" })).await;
    allow_elsewhere(&gcs).await;
    assert_eq!(status(&client.response(id).await), "completed");

    gcs.ok("revoke fx.get_echo").await;
    assert_eq!(status(&client.call("fx_get_echo", json!({})).await), "denied");
    assert!(!client.names().await.contains(&"fx_get_echo".into()));
    assert_eq!(client.call("fx_nothing", json!({})).await["code"], -32602);
}
