//! Every request is answered, and no client can take the server from the others.

use std::time::Duration;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use gcs_testing::Server;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::client::*;
use super::http::{listening, post, token};
use crate::fixtures::Gcs;

/// Each is the value of an argument, with what its refusal says.
fn unreadable() -> [(Vec<u8>, &'static str); 6] {
    [
        (br#""cut \ud83d""#.into(), "half of a character"),
        (("[".repeat(1000) + &"]".repeat(1000)).into(), "limits.max_nesting"),
        (b"1e999".into(), "out of range"),
        (b"\"caf\xe9\"".into(), "invalid unicode"),
        (format!("[{}{{}}]", "{},".repeat(200_000)).into(), "limits.max_structure_bytes"),
        (format!("\"{}\"", "x".repeat(13 << 20)).into(), "limits.max_argument_bytes"),
    ]
}

/// As JavaScript's client writes it, with the id last.
fn call_with(value: &[u8]) -> Vec<u8> {
    [
        br#"{"method":"tools/call","params":{"name":"a","arguments":{"id":"#,
        value,
        b"}},\"jsonrpc\":\"2.0\",\"id\":77}\n",
    ]
    .concat()
}

fn limit(gcs: &Gcs, settings: &str) {
    std::fs::create_dir_all(gcs.path("home")).unwrap();
    gcs.write("home/gcs.toml", format!("[limits]\n{settings}\n"));
}

async fn headers_of(gcs: &Gcs, user: &str) -> String {
    format!("host: localhost\r\nauthorization: Bearer {}", token(gcs, user).await)
}

/// The response to `initialize`.
async fn greet(url: &str, headers: &str) -> String {
    let hello = json!({ "protocolVersion": OLD, "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    post(url, headers, "initialize", hello).await
}

async fn in_session(url: &str, headers: &str) -> String {
    let greeted = greet(url, headers).await;
    format!(
        "{headers}\r\n{}",
        greeted
            .lines()
            .find(|line| line.starts_with("mcp-session-id"))
            .unwrap_or_else(|| panic!("{greeted}"))
    )
}

async fn begin(url: &str, bytes: impl AsRef<[u8]>) -> TcpStream {
    let mut socket = TcpStream::connect(url.split('/').nth(2).unwrap()).await.unwrap();
    socket.write_all(bytes.as_ref()).await.unwrap();
    socket
}

fn head(method: &str, headers: &str, length: usize) -> String {
    let fixed = "connection: close\r\ncontent-type: application/json\r\naccept: application/json, text/event-stream";
    format!("{method} /mcp HTTP/1.1\r\n{headers}\r\n{fixed}\r\ncontent-length: {length}\r\n\r\n")
}

/// What the server sends until it hangs up.
async fn rest_of(mut socket: TcpStream) -> String {
    let mut bytes = Vec::new();
    drop(
        tokio::time::timeout(Duration::from_secs(20), socket.read_to_end(&mut bytes))
            .await
            .unwrap(),
    );
    String::from_utf8(bytes).unwrap()
}

#[tokio::test]
async fn a_line_that_cannot_be_read_is_answered_by_its_id() {
    let gcs = Gcs::new();
    let mut client = Client::plain(&gcs).await;

    for (value, cause) in unreadable() {
        client.input.as_mut().unwrap().write_all(&call_with(&value)).await.unwrap();
        let error = client.response(77).await;
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
    }
    assert_eq!(client.request("ping", json!({})).await, json!({}));
}

#[tokio::test]
async fn a_body_that_cannot_be_read_is_answered_by_its_id() {
    let gcs = Gcs::new();
    let headers = headers_of(&gcs, "ann").await;
    let (_process, url) = listening(&gcs, "").await;
    let headers = in_session(&url, &headers).await;

    for (value, cause) in unreadable() {
        let body = call_with(&value);
        let response = rest_of(
            begin(&url, [head("POST", &headers, body.len()).as_bytes(), &body].concat()).await,
        )
        .await;
        assert!(response.contains(cause) && response.contains("\"id\":77"), "{response}");
    }
}

#[tokio::test]
async fn connections_that_say_nothing_make_way_and_are_dropped() {
    let gcs = Gcs::new();
    limit(&gcs, "max_client_connections = 16\nrequest_timeout_ms = 2000");
    let headers = headers_of(&gcs, "ann").await;
    let (_process, url) = listening(&gcs, "").await;

    let mut stalled = Vec::new();
    for number in 0..60 {
        stalled
            .push(begin(&url, ["", "POST /mcp HTTP/1.1\r\nhost: localhost\r\n"][number % 2]).await);
    }
    assert!(greet(&url, &headers).await.contains("200 OK"));

    let half_a_body = begin(&url, head("POST", &headers, 100) + "{\"id\":1,").await;
    assert!(rest_of(half_a_body).await.contains("limits.request_timeout_ms"));
    for socket in stalled {
        assert_eq!(rest_of(socket).await, "");
    }
}

#[tokio::test]
async fn sessions_and_open_requests_are_bounded_for_each_user() {
    let gcs = Gcs::new();
    limit(&gcs, "max_sessions_per_user = 2\nmax_requests_per_user = 2");
    let (ann, bob) = (headers_of(&gcs, "ann").await, headers_of(&gcs, "bob").await);
    let (_process, url) = listening(&gcs, "").await;

    let first = in_session(&url, &ann).await;
    let second = in_session(&url, &ann).await;
    assert!(greet(&url, &ann).await.contains("limits.max_sessions_per_user is 2"));
    assert!(
        rest_of(begin(&url, head("DELETE", &first, 0)).await).await.starts_with("HTTP/1.1 204")
    );
    let third = in_session(&url, &ann).await;

    let mut streams = Vec::new();
    for session in [&second, &third] {
        let mut stream = begin(&url, head("GET", session, 0)).await;
        stream.read_u8().await.unwrap();
        streams.push(stream);
    }
    assert!(
        post(&url, &second, "ping", json!({})).await.contains("limits.max_requests_per_user is 2")
    );
    assert!(greet(&url, &bob).await.contains("200 OK"));

    drop(streams);
    super::eventually("closed streams make room", async || {
        post(&url, &second, "ping", json!({})).await.contains("200 OK")
    })
    .await;
}

#[tokio::test]
async fn a_rate_limit_on_one_users_credential_pauses_only_that_user_also_after_a_restart() {
    let server = Server::start(|request| match request.header("authorization").contains("ann") {
        true => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "3600")]).into_response(),
        false => "fine".into_response(),
    })
    .await;
    let gcs = Gcs::new();
    gcs.write("shop.json", json!({ "openapi": "3.0.3", "paths": { "/items": { "get": { "operationId": "listItems" } } } }).to_string());
    gcs.ok(&format!("add openapi shop shop.json --login --base-url {}", server.url())).await;
    gcs.ok("approve *").await;
    for user in ["ann", "bob"] {
        gcs.feed(
            &format!("credentials set shop --user {user} --secret-store file"),
            &format!("key-of-{user}-0123456789"),
        )
        .await;
    }
    let (ann, bob) = (headers_of(&gcs, "ann").await, headers_of(&gcs, "bob").await);

    for start in 1..=2 {
        let (_process, url) = listening(&gcs, "").await;
        let call = async |headers: &str| {
            post(
                &url,
                &in_session(&url, headers).await,
                "tools/call",
                json!({ "name": "shop_list_items" }),
            )
            .await
        };
        call(&ann).await;
        assert!(call(&ann).await.contains("paused for this user"));
        assert!(call(&bob).await.contains("fine"));
        assert_eq!(server.count(), 1 + start);

        let is_saved =
            async || gcs.ok("status").await.to_string().contains("\"paused_until_ms\":1");
        super::eventually("the pause is stored", is_saved).await;
    }
}

#[tokio::test]
async fn lists_are_given_in_parts() {
    let (gcs, _server) = Gcs::with_shop().await;
    gcs.ok("approve *").await;
    for name in ["a", "b", "c"] {
        gcs.run(&format!("call shop.create_item --args {{\"name\":\"{name}\"}}")).await;
        gcs.ok(&format!("grant shop.create_item --args {{\"name\":\"other-{name}\"}}")).await;
    }

    for (list, count) in
        [("list", 2), ("approvals list", 3), ("mandate list", 3), ("grant list", 3)]
    {
        let mut parts = Vec::new();
        for skip in 0..=count {
            parts.extend(
                gcs.ok(&format!("{list} --limit 1 --skip {skip}"))
                    .await
                    .as_array()
                    .unwrap()
                    .clone(),
            );
        }
        assert_eq!((parts.len(), Value::from(parts)), (count, gcs.ok(list).await), "{list}");
        gcs.run(&format!("{list} -n 1")).await.expect(0, "more follow; --skip 1 shows them");
        gcs.run(&format!("{list} --skip 9")).await.expect(2, "passes the end");
    }
}

#[tokio::test]
async fn a_large_result_arrives_whole_whatever_its_shape() {
    let gcs = Gcs::new();
    gcs.add_fixture("fx", "").await;
    let mut client =
        Client::start(&gcs, "serve --max-result-bytes 4000000", OLD, Value::Null).await;
    let mut answering = async |result: Value| {
        client.call("fx_get_raw", json!({ "result": result.to_string() })).await
    };

    let long = "\"word\" ".repeat(50_000);
    let content = json!([{ "type": "text", "text": long }]);
    let structure = json!({ "long": long, "count": 1 });
    let both = answering(json!({ "content": content, "structuredContent": structure })).await;
    assert!(both["content"] == content && both["structuredContent"] == structure);

    let failed = answering(json!({ "content": content, "isError": true })).await;
    assert!(failed["isError"] == true && text_of(&failed).contains(&long));

    let dense = json!({ "rows": vec![json!({ "v": 1 }); 30_000] });
    let thinned = answering(json!({ "content": [], "structuredContent": dense })).await;
    assert_eq!(thinned["content"][0]["text"], dense.to_string());
    assert!(thinned["content"][1]["text"].as_str().unwrap().contains("limits.max_structure_bytes"));
}

#[tokio::test]
async fn an_event_that_is_too_large_fails_only_its_own_call() {
    let server = Server::start(|request| {
        let message: Value = request.text().parse().unwrap_or_default();
        let tool = json!({ "name": "get_text", "inputSchema": { "properties": { "bytes": {} } } });
        let bytes = message["params"]["arguments"]["bytes"].as_u64().unwrap_or(0) as usize;
        let result = match message["method"].as_str() {
            Some("initialize") => json!({ "protocolVersion": OLD, "capabilities": { "tools": {} }, "serverInfo": { "name": "a", "version": "1" } }),
            Some("tools/list") => json!({ "tools": [tool] }),
            Some("tools/call") => json!({ "content": [{ "type": "text", "text": "x".repeat(bytes) }] }),
            Some("notifications/initialized") => return StatusCode::ACCEPTED.into_response(),
            _ => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
        };
        let answer = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
        ([("content-type", "text/event-stream")], format!("data: {answer}\n\n")).into_response()
    })
    .await;
    let gcs = Gcs::new();
    limit(&gcs, "max_response_bytes = 300000");
    gcs.ok(&format!("add mcp far {}/mcp", server.url())).await;
    gcs.ok("approve *").await;

    let mut client = Client::start(&gcs, "serve --max-result-bytes 300000", OLD, Value::Null).await;
    assert_eq!(
        text_of(&client.call("far_get_text", json!({ "bytes": 200_000 })).await).len(),
        200_000
    );
    let before = server.count();

    let refused = client.call("far_get_text", json!({ "bytes": 400_000 })).await;
    assert!(text_of(&refused).contains("limits.max_response_bytes"), "{refused}");
    assert_eq!(text_of(&client.call("far_get_text", json!({ "bytes": 2 })).await), "xx");
    assert_eq!(server.count(), before + 2);
}
