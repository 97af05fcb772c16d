//! Telling people of what needs them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use gcs_testing::{Received, Server};
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::mcp::client::{Client, OLD, status};
use crate::mcp::eventually;
use crate::outside::{installed, succeed};

const SECRET: &str = "whsec_MDEyMzQ1Njc4OWFiY2RlZmdoaWprbG1ub3BxcnN0dXY=";
const CREATE: &str = r#"--json call shop.create_item --args {"name":"Pangolin"}"#;

/// An approved shop whose settings also have `alerts`.
async fn shop_with(alerts: &str) -> (Gcs, Server) {
    let (gcs, server) = Gcs::with_shop().await;
    gcs.ok("approve *").await;
    gcs.write("home/webhook.secret", SECRET);
    gcs.write("home/gcs.toml", gcs.read("home/gcs.toml") + alerts);
    (gcs, server)
}

fn webhook(url: &str) -> String {
    format!(
        "[alerts.hook]\nkind = 'webhook'\nurl = '{url}'\nsecret = {{ file = 'webhook.secret' }}\n"
    )
}

fn payload(request: &Received) -> Value {
    request.text().parse().unwrap()
}

#[tokio::test]
async fn a_notice_is_retried_across_a_restart_and_sent_once_by_several_servers() {
    let is_up = Arc::new(AtomicBool::new(false));
    let answers = Arc::clone(&is_up);
    let receiver = Server::start(move |_| {
        if answers.load(Ordering::SeqCst) { StatusCode::OK } else { StatusCode::BAD_GATEWAY }
    })
    .await;
    let (gcs, _shop) = shop_with(&webhook(&receiver.url())).await;

    let mut first = Client::plain(&gcs).await;
    let waiting = first.call("shop_create_item", json!({ "name": "Pangolin" })).await;
    eventually("the failure is noted", async || gcs.read("stderr").contains("did not reach hook"))
        .await;
    first.process.kill().await.unwrap();
    gcs.run("doctor").await.expect(1, "it answered HTTP 502");

    let failed = receiver.count();
    is_up.store(true, Ordering::SeqCst);
    let line = "serve --console";
    let _servers = [
        Client::start(&gcs, line, OLD, Value::Null).await,
        Client::start(&gcs, line, OLD, Value::Null).await,
    ];
    eventually("it is tried again", async || receiver.count() > failed).await;
    tokio::time::sleep(Duration::from_secs(3)).await;

    let all = receiver.received();
    assert_eq!(all.len(), failed + 1);
    assert_eq!(all[0].header("webhook-id"), all[failed].header("webhook-id"));

    let notice = payload(&all[failed]);
    let id = waiting["_meta"]["gcs/approval_id"].as_str().unwrap();
    assert_eq!(notice["type"], "call.waiting");
    assert!(notice["data"]["url"].as_str().unwrap().ends_with(&format!("/calls/{id}")), "{notice}");
    assert!(!notice.to_string().contains("Pangolin"));
    assert_eq!(gcs.ok("approvals").await[0]["state"], "pending");
}

#[tokio::test]
async fn a_receiver_that_never_answers_holds_up_no_call() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (gcs, _shop) =
        shop_with(&webhook(&format!("http://{}", silent.local_addr().unwrap()))).await;
    let mut client = Client::plain(&gcs).await;
    client.call("shop_create_item", json!({})).await;
    let _held = silent.accept().await.unwrap();

    let began = Instant::now();
    assert_eq!(
        status(&client.call("shop_create_item", json!({ "name": "another" })).await),
        "approval_pending"
    );
    assert_eq!(status(&client.call("shop_list_items", json!({})).await), "completed");
    assert!(began.elapsed() < Duration::from_secs(5));
}

#[tokio::test]
async fn drift_and_an_unknown_outcome_are_told_and_a_call_that_was_answered_is_not() {
    let receiver = Server::start(|_| "").await;
    let (gcs, _shop) = shop_with(&webhook(&receiver.url())).await;
    gcs.add_fixture("lab", "modern").await;
    gcs.run(&format!("{CREATE} --yes")).await.expect(0, "completed");
    gcs.run("call lab.save_and_crash --yes").await.expect(1, "");
    gcs.replace("shop.json", gcs.read("shop.json").replace("/items", "/goods"));
    gcs.ok("refresh shop").await;

    let _server = Client::plain(&gcs).await;
    eventually("both are told", async || receiver.count() >= 2).await;
    tokio::time::sleep(Duration::from_secs(1)).await;

    let mut notices: Vec<_> = receiver.received().iter().map(payload).collect();
    notices.sort_by_key(|notice| notice["type"].to_string());
    let [unknown, drift] = &notices[..] else { panic!("{notices:?}") };
    assert_eq!(
        (&unknown["type"], &unknown["data"]["capability_id"]),
        (&json!("call.outcome_unknown"), &json!("lab.save_and_crash"))
    );
    assert_eq!(
        (&drift["type"], &drift["data"]["suspended"]),
        (&json!("contract.drifted"), &json!(2))
    );
}

#[tokio::test]
async fn in_a_chat_a_users_name_is_no_mention_link_or_markup_and_each_place_gets_only_its_own() {
    let chat = Server::start(|_| "ok").await;
    let place = |name: &str, filter: &str| {
        format!("[alerts.{name}]\nkind = 'slack'\nurl = '{}/{name}'\n{filter}\n", chat.url())
    };
    let places = [
        place("all", ""),
        place("bo", "user = 'bo'"),
        place("drift", "events = ['contract.drifted']"),
    ];
    let (gcs, _shop) = shop_with(&places.concat()).await;

    let name = "`<!channel> @here <http://127.0.0.1|*here*> [a](b)\n&lt;";
    let called = gcs.command(CREATE).env("USER", name).output().await.unwrap();
    assert_eq!(called.status.code(), Some(4), "{called:?}");

    let _server = Client::plain(&gcs).await;
    eventually("it is told", async || chat.count() > 0).await;
    tokio::time::sleep(Duration::from_secs(1)).await;

    assert_eq!(chat.seen(), ["POST /all"]);
    let text = payload(&chat.last())["text"].as_str().unwrap().to_owned();
    assert!(text.contains("channel") && text.contains("`shop.create_item`"), "{text}");
    assert!(
        !text.contains(['<', '>', '@', '*', '[', '&', '\n', '/']) && text.matches('`').count() == 4,
        "{text}"
    );
}

#[tokio::test]
#[ignore = "needs the library of Standard Webhooks"]
async fn the_standards_own_library_verifies_a_webhook() {
    let receiver = Server::start(|_| "").await;
    let (gcs, _shop) = shop_with(&webhook(&receiver.url())).await;
    gcs.run(CREATE).await.expect(4, "");
    let _server = Client::plain(&gcs).await;
    eventually("it is told", async || receiver.count() > 0).await;

    let sent = receiver.last();
    let headers = ["webhook-id", "webhook-timestamp", "webhook-signature"]
        .map(|name| (name, sent.header(name)));
    let script = "import json, sys, standardwebhooks; print(standardwebhooks.Webhook(sys.argv[1]).verify(sys.argv[2], json.loads(sys.argv[3]))['type'])";
    let headers = Value::from_iter(headers).to_string();
    assert_eq!(
        succeed(
            &gcs,
            &[&installed("python/bin/python"), "-c", script, SECRET, &sent.text(), &headers]
        )
        .await,
        "call.waiting\n"
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs D-Bus"]
async fn the_desktop_gets_a_notification() {
    let (gcs, _shop) = shop_with("[alerts.me]\nkind = 'desktop'\n").await;
    let waiting = gcs.run(CREATE).await.expect(4, "").json();

    let script = r#"
        "$1" "$2" & desktop=$!
        until [ -e desktop-is-up ]; do sleep 0.1; done
        $GCS console >/dev/null 2>&1 & trap "kill $!" EXIT
        wait $desktop"#;
    let [python, desktop] = ["python/bin/python", "clients/desktop.py"].map(installed);
    let shown =
        succeed(&gcs, &["dbus-run-session", "--", "sh", "-c", script, "sh", &python, &desktop])
            .await;

    let link = format!("/calls/{}", waiting["approval_id"].as_str().unwrap());
    assert!(
        shown.contains("owner wants to call shop.create_item") && shown.contains(&link),
        "{shown}"
    );
}
