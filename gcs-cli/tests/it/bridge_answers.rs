//! What a bridge makes of answers that are empty, partial or refusals.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use gcs_capability::*;
use gcs_testing::{Received, Server};
use serde_json::{Value, json};

use crate::fixtures::{Gcs, Ran};

fn answer(value: Value) -> Response {
    ([("content-type", "application/json")], value.to_string()).into_response()
}

/// One call through `bridge`, to a provider that gives `reply`.
async fn call(
    bridge: &str,
    id: &str,
    arguments: Value,
    reply: impl Fn(&Received) -> Response + Clone + Send + Sync + 'static,
) -> (Ran, Server) {
    let (gcs, server) = (Gcs::new(), Server::start(reply).await);
    gcs.ok(&format!("add bridge b {bridge} --bearer-env API_TOKEN --base-url {}", server.url()))
        .await;
    gcs.ok("approve *").await;
    (gcs.run(&format!("call {id} --yes --args {arguments}")).await, server)
}

#[tokio::test]
async fn an_answer_with_nothing_in_it_is_no_success() {
    let file = json!({ "owner": "o", "repo": "r", "path": "lib" });
    let chat = json!({ "model": "m", "prompt": "p" });
    let address = json!({ "address": format!("0x{}", "a".repeat(40)) });
    let mail = json!({ "to": ["a@example.com"], "subject": "a", "text": "b" });
    let drive = |kind: &str| json!({ "mimeType": format!("application/vnd.google-apps.{kind}") });

    for (bridge, id, arguments, reply, words) in [
        ("gmail", "email.message.send", mail, Value::Null, "may have taken effect"),
        (
            "github",
            "github.repository.read",
            json!({ "owner": "o", "repo": "r" }),
            json!({}),
            "nothing in it",
        ),
        ("ethereum", "ethereum.chain.read", json!({}), json!({ "result": null }), "nothing in it"),
        (
            "github",
            "github.file.read",
            file,
            json!({ "type": "submodule", "sha": "1a", "submodule_git_url": "u" }),
            "submodule",
        ),
        (
            "ethereum",
            "ethereum.block.read",
            json!({ "block": "99" }),
            json!({ "result": null }),
            "no such block",
        ),
        (
            "ethereum",
            "ethereum.balance.read",
            address,
            json!({ "result": null, "error": { "message": "pruned" } }),
            "pruned",
        ),
        (
            "openai",
            "inference.chat.complete",
            chat.clone(),
            json!({ "choices": [{ "message": { "refusal": "Not that" } }] }),
            "Not that",
        ),
        (
            "openai",
            "inference.chat.complete",
            chat,
            json!({ "error": { "message": "overloaded" } }),
            "overloaded",
        ),
        (
            "google-drive",
            "filesystem.document.read",
            json!({ "path": "f" }),
            drive("folder"),
            "list it instead",
        ),
        (
            "google-drive",
            "filesystem.document.read",
            json!({ "path": "f" }),
            drive("form"),
            "no text",
        ),
    ] {
        call(bridge, id, arguments, move |_| answer(reply.clone())).await.0.expect(1, words);
    }
}

#[tokio::test]
async fn a_partial_answer_says_what_it_lacks() {
    let issue = json!({ "owner": "o", "repo": "r", "number": 1 });
    let reply = |request: &Received| {
        answer(if request.path().ends_with("comments") {
            json!([])
        } else {
            json!({ "comments": 250 })
        })
    };
    let (ran, server) = call("github", "github.issue.read", issue, reply).await;
    ran.expect(0, "first 100 of 250");
    assert_eq!(server.last().header("x-github-api-version"), "2022-11-28");

    let reply = |_: &Received| answer(json!({ "files": [], "incompleteSearch": true }));
    let (ran, server) =
        call("google-drive", "filesystem.document.search", json!({ "query": "a" }), reply).await;
    ran.expect(0, "files may be missing");
    assert!(server.last().uri.contains("includeItemsFromAllDrives=true"));

    let reply = |_: &Received| {
        answer(
            json!({ "choices": [{ "message": { "content": "Half" }, "finish_reason": "length" }] }),
        )
    };
    let (ran, server) = call(
        "openai",
        "inference.chat.complete",
        json!({ "model": "m", "prompt": "p", "max_tokens": 5 }),
        reply,
    )
    .await;
    ran.expect(0, "cut off");
    assert!(server.last().text().contains(r#""max_tokens":5"#));
}

#[tokio::test]
async fn a_large_file_on_github_is_fetched_by_itself() {
    let reply = |request: &Received| match request.header("accept") {
        "application/vnd.github.raw" => "all of it".into_response(),
        _ => {
            answer(json!({ "type": "file", "encoding": "none", "content": "", "size": 2_000_000 }))
        }
    };
    let arguments = json!({ "owner": "o", "repo": "r", "path": "big.txt" });
    call("github", "github.file.read", arguments, reply).await.0.expect(0, "all of it");
}

#[tokio::test]
async fn a_mail_that_has_vanished_costs_only_itself_and_a_large_one_keeps_its_text() {
    let reply = |request: &Received| match request.path().rsplit('/').next().unwrap() {
        "messages" => answer(json!({ "messages": [{ "id": "gone" }, { "id": "kept" }] })),
        "gone" => StatusCode::NOT_FOUND.into_response(),
        _ => answer(
            json!({ "id": "kept", "snippet": "It&#39;s here", "payload": { "headers": [] } }),
        ),
    };
    let (ran, server) =
        call("gmail", "email.message.search", json!({ "folder": "Spam" }), reply).await;
    ran.expect(0, "It's here").expect(0, "1 of the items no longer exist");
    assert!(server.seen()[0].contains("includeSpamTrash=true"));

    let parts = json!([
        { "mimeType": "text/plain", "body": { "data": "VGhlIGZpbG0" } },
        { "mimeType": "video/mp4", "filename": "a.mp4", "body": { "attachmentId": "x", "size": 20_000_000 } },
    ]);
    let payload = json!({ "headers": [{ "name": "Subject", "value": "Holiday" }], "parts": parts });
    let reply = move |_: &Received| {
        answer(json!({ "id": "m", "sizeEstimate": 25_000_000, "payload": payload }))
    };
    let (ran, server) = call("gmail", "email.message.read", json!({ "id": "m" }), reply).await;
    ran.expect(0, "The film").expect(0, "a.mp4");
    assert!(server.last().uri.ends_with("format=full"));
}

#[test]
fn an_installation_elsewhere_never_gets_the_usual_services_token() {
    let oauth_at = |bridge: &str, base_url: &str| {
        let mut settings = BridgeSettings::builtin(bridge);
        settings.base_url = Some(base_url.into());
        BridgeConnector::new("b", settings).unwrap().own_sign_in().unwrap()
    };

    for (base_url, site) in [
        ("https://git.example.com/api/v3", "https://git.example.com"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com"),
    ] {
        let endpoints = oauth_at("github", base_url).endpoints;
        assert_eq!(endpoints["token_endpoint"], format!("{site}/login/oauth/access_token"));
    }

    let elsewhere = oauth_at("gmail", "https://mail.example.com");
    assert!(elsewhere.issuer.is_none() && elsewhere.endpoints.is_empty());
}

#[tokio::test]
async fn what_was_approved_in_an_earlier_edition_runs_on_and_the_new_one_waits() {
    let manifest = |edition: &str, path: &str| {
        format!(
            "id = 'shop'\ndescription = 'A shop.'\nauthority = 'none'\nreplay = 'reads_only'\n{edition}\ndestinations = ['https://shop.example']\n\
             [operations.'shop.item.list']\ndescription = 'Lists items.'\nclass = 'read'\nrequest.path = '{path}'\n"
        )
    };
    let (gcs, server) = (Gcs::new(), Server::start(|_| "[]").await);
    gcs.write("shop.toml", manifest("", "/first"));
    gcs.ok(&format!("add bridge shop shop.toml --base-url {}", server.url())).await;
    gcs.ok("approve *").await;

    gcs.write("shop.toml", manifest("edition = 2", "/second"));
    gcs.ok("refresh").await;
    gcs.ok("call shop.item.list").await;
    gcs.ok("approve *").await;
    gcs.ok("call shop.item.list").await;
    assert_eq!(server.seen(), ["GET /first", "GET /second"]);

    gcs.write("shop.toml", manifest("edition = 2", "/third"));
    gcs.run("refresh").await;
    gcs.run("call shop.item.list").await.expect(3, "suspended");
}
