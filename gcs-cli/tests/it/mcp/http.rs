use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use gcs_testing::Server;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::client::*;
use super::*;
use crate::fixtures::TOKEN;

/// `gcs serve --http` and its URL.
pub(crate) async fn listening(gcs: &Gcs, options: &str) -> (tokio::process::Child, String) {
    let line = format!("--json serve --http 0 {options}");
    let mut process =
        gcs.command(line.trim()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let first =
        BufReader::new(process.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    (process, first.parse::<Value>().unwrap()["url"].as_str().unwrap().to_owned())
}

/// The whole response to a `POST` with exactly these headers.
pub(crate) async fn post(url: &str, headers: &str, method: &str, params: Value) -> String {
    let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    post_body(url, &format!("{headers}\r\naccept: application/json, text/event-stream"), &message)
        .await
}

/// The same for any JSON, and with no `Accept` but what `headers` have.
pub(crate) async fn post_body(url: &str, headers: &str, body: &Value) -> String {
    let body = body.to_string();
    let mut socket = tokio::net::TcpStream::connect(url.split('/').nth(2).unwrap()).await.unwrap();
    let fixed = "connection: close\r\ncontent-type: application/json";
    let request = format!(
        "POST /mcp HTTP/1.1\r\n{headers}\r\n{fixed}\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    socket.write_all(request.as_bytes()).await.unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).await.unwrap();
    response
}

pub(crate) async fn token(gcs: &Gcs, user: &str) -> String {
    gcs.ok(&format!("token create {user}")).await["token"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_request_needs_a_known_host_its_own_origin_and_a_live_token() {
    let gcs = Gcs::new();
    let (one, two) = (token(&gcs, "one").await, token(&gcs, "two").await);
    let (_process, url) = listening(&gcs, "--allow-origin https://chat.example").await;
    let hello = json!({ "protocolVersion": OLD, "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let good = format!("host: localhost\r\nauthorization: Bearer {one}");
    for (headers, expected) in [
        ("host: localhost".to_owned(), "401"),
        (format!("{good}x"), "401"),
        (good.replace("localhost", "rebound.example"), "403"),
        (format!("{good}\r\norigin: https://page.example"), "403"),
        (format!("{good}\r\norigin: null"), "403"),
        (format!("{good}\r\norigin: http://localhost"), "200"),
    ] {
        assert_eq!(
            &post(&url, &headers, "initialize", hello.clone()).await[9..12],
            expected,
            "{headers}"
        );
    }
    let from_page =
        post(&url, &format!("{good}\r\norigin: https://chat.example"), "initialize", hello.clone())
            .await;
    assert!(
        from_page.contains("200 OK")
            && from_page.contains("access-control-allow-origin: https://chat.example")
    );
    let opened = post(&url, &good, "initialize", hello).await;
    let session = format!(
        "{good}\r\n{}",
        opened.lines().find(|line| line.starts_with("mcp-session-id")).unwrap()
    );
    let ping = async |headers: &str| post(&url, headers, "ping", json!({})).await[9..12].to_owned();
    assert_eq!([ping(&session).await, ping(&session.replace(&one, &two)).await], ["200", "404"]);
    gcs.ok("token revoke one").await;
    assert_eq!(ping(&session).await, "401");
    assert!(
        !String::from_utf8_lossy(&std::fs::read(gcs.path("home/store.db-wal")).unwrap())
            .contains(&two)
    );
    gcs.run("serve --http 0.0.0.0:0 --no-auth").await.expect(2, "loopback");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn each_user_gets_their_own_instance_up_to_a_cap_and_until_it_is_idle() {
    let gcs = Gcs::new();
    gcs.add_fixture("own", "").await;
    gcs.ok(&format!("add mcp all --shared --no-sandbox -- {}", gcs_testing::mcp_fixture())).await;
    gcs.ok("approve *").await;
    gcs.ok("grant --to connector:own --everyone").await;
    gcs.write(
        "home/gcs.toml",
        format!(
            "limits = {{ max_connections = 2, connection_idle_ms = 3000 }}\n{}",
            gcs.read("home/gcs.toml")
        ),
    );
    let tokens = [token(&gcs, "a").await, token(&gcs, "b").await, token(&gcs, "c").await];
    let (_process, url) = listening(&gcs, "").await;
    let call = async |user: usize, name: &str| {
        let headers = format!(
            "host: localhost\r\nauthorization: Bearer {}\r\nmcp-protocol-version: {NEW}\r\nmcp-method: tools/call\r\nmcp-name: {name}",
            tokens[user]
        );
        let meta = json!({ "io.modelcontextprotocol/protocolVersion": NEW, "io.modelcontextprotocol/clientCapabilities": {} });
        let response =
            post(&url, &headers, "tools/call", json!({ "name": name, "_meta": meta })).await;
        text_of(&response.lines().last().unwrap().parse::<Value>().unwrap()["result"]).to_owned()
    };
    assert_eq!(call(0, "all_get_pid").await, call(1, "all_get_pid").await);
    let (a, b) = (call(0, "own_get_pid").await, call(1, "own_get_pid").await);
    assert!(a != b && a == call(0, "own_get_pid").await);
    assert!(call(2, "own_get_pid").await.contains("max_connections"));
    eventually("the idle ones stop", async || !is_alive(&a) && !is_alive(&b)).await;
    assert!(is_alive(&call(2, "own_get_pid").await));
}

#[tokio::test]
async fn a_session_that_expired_is_started_again_and_no_mutation_is_lost_or_repeated() {
    let epoch = Arc::new(AtomicU32::new(0));
    let current = Arc::clone(&epoch);
    let server = Server::start(move |request| {
        let (message, session) = (request.text().parse::<Value>().unwrap_or_default(), current.load(Ordering::SeqCst).to_string());
        let result = match message["method"].as_str().unwrap_or_default() {
            _ if request.path() == "/mcp" => return Redirect::temporary("/mcp/").into_response(),
            "initialize" => json!({ "protocolVersion": OLD, "capabilities": { "tools": {} }, "serverInfo": { "name": "s", "version": "1" } }),
            _ if request.header("mcp-session-id") != session => return StatusCode::NOT_FOUND.into_response(),
            _ if message["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
            "tools/list" => json!({ "tools": (["get", "put"].map(|name| json!({ "name": name, "inputSchema": {} }))) }),
            _ => json!({ "content": [{ "type": "text", "text": request.header("authorization") }] }),
        };
        let headers = [("content-type", "application/json"), ("mcp-session-id", &session)];
        (headers, json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string()).into_response()
    })
    .await;
    let gcs = Gcs::new();
    gcs.ok(&format!("add mcp web {}/mcp --bearer-env API_TOKEN", server.url())).await;
    gcs.ok("approve *").await;
    let mut client = Client::start(
        &gcs,
        "serve",
        OLD,
        json!({ "action": "accept", "content": { "decision": "allow" } }),
    )
    .await;
    for name in ["web_get", "web_get", "web_put"] {
        assert_eq!(
            client.text(name).await,
            format!("Bearer {}", gcs_capability::policy::REDACTION_MARKER)
        );
        epoch.fetch_add(1, Ordering::SeqCst);
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
    }
    let received = server.received();
    assert!(received.iter().all(|request| request.header("authorization").ends_with(TOKEN)));
    assert_eq!(
        received.iter().filter(|request| request.text().contains(r#""name":"put""#)).count(),
        1
    );
}
