//! After a session's first call, plain ones take a shortcut. A client must not be able to tell.

use gcs_capability::{PublicKey, ToolAttestation};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::client::*;
use super::http::{listening, post, post_body};
use super::*;

const ACCEPT: &str = "accept: application/json, text/event-stream";

fn call_of(id: u64, name: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": name } })
}

fn cancellation_of(id: u64) -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } })
}

async fn with_fixture() -> Gcs {
    let gcs = Gcs::new();
    gcs.add_fixture("lab", "log=log").await;
    gcs
}

/// The headers of a session that has made its first call.
async fn session_at(url: &str) -> String {
    let hello = json!({ "protocolVersion": OLD, "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let opened = post(url, "host: localhost", "initialize", hello).await;
    let id = opened.lines().find(|line| line.starts_with("mcp-session-id")).unwrap();
    let headers = format!("host: localhost\r\n{id}\r\nmcp-protocol-version: {OLD}\r\n{ACCEPT}");

    let first = post_body(url, &headers, &call_of(1, "lab_get_echo")).await;
    assert!(first.contains("text/event-stream") && first.contains("completed"), "{first}");
    headers
}

/// A connection on which `message` was sent, and nothing read.
async fn sent(url: &str, method: &str, headers: &str, message: &Value) -> TcpStream {
    let body = message.to_string();
    let length = body.len();
    let request = format!(
        "{method} /mcp HTTP/1.1\r\n{headers}\r\nconnection: close\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n{body}"
    );

    let mut socket = TcpStream::connect(url.split('/').nth(2).unwrap()).await.unwrap();
    socket.write_all(request.as_bytes()).await.unwrap();
    socket
}

#[tokio::test]
async fn a_later_answer_is_like_the_first_and_its_attestation_verifies() {
    let gcs = with_fixture().await;
    let key: PublicKey = gcs.run("audit key").await.stdout.trim().parse().unwrap();

    for name in ["lab_get_echo", "lab_get_everything", "lab_save_note", "unknown"] {
        let mut client = Client::plain(&gcs).await;
        let mut answers = Vec::new();
        for _ in 0..2 {
            let mut answer = client.call(name, json!({})).await;
            let member = if answer["code"].is_null() { "_meta" } else { "data" };
            let attestation = answer[member]["gcs/attestation"].take();
            serde_json::from_value::<ToolAttestation>(attestation).unwrap().verify(&key).unwrap();

            answer[member]["gcs/salt"].take();
            answers.push(answer);
        }
        assert_eq!(answers[0], answers[1]);
    }
}

#[tokio::test]
async fn a_later_call_still_has_progress_and_questions_and_runs_once() {
    let gcs = with_fixture().await;
    let answer = json!({ "action": "accept", "content": { "decision": "allow" } });
    let mut client = Client::start(&gcs, "serve", OLD, answer).await;
    client.text("lab_get_echo").await;

    assert_eq!(status(&client.call("lab_get_progress", json!({})).await), "completed");
    assert!(client.inbox.iter().any(|message| message["method"] == "notifications/progress"));

    assert_eq!(status(&client.call("lab_save_note", json!({})).await), "completed");
    assert_eq!(client.forms.len(), 1);
    assert_eq!([gcs.logged("tools/call get_progress"), gcs.logged("tools/call save_note")], [1, 1]);
}

#[tokio::test]
async fn calls_are_answered_or_cancelled_even_if_the_input_ends_right_after_them() {
    let gcs = with_fixture().await;
    let mut client = Client::plain(&gcs).await;
    client.text("lab_get_echo").await;

    for id in 100..120 {
        client.write(call_of(id, "lab_get_echo")).await;
    }
    client.write(call_of(200, "lab_get_stuck")).await;
    client.write(cancellation_of(200)).await;
    drop(client.input.take());

    for id in 100..120 {
        assert_eq!(status(&client.response(id).await), "completed");
    }
    assert!(client.process.wait().await.unwrap().success());
    assert!(!client.inbox.iter().any(|message| message["id"] == 200));
}

#[tokio::test]
async fn over_http_a_later_call_is_checked_like_the_first_and_ends_with_its_session() {
    let gcs = with_fixture().await;
    let (_process, url) = listening(&gcs, "--no-auth").await;
    let headers = session_at(&url).await;
    let call = call_of(2, "lab_get_echo");

    // A busy machine may take too long over one call.
    eventually("a call takes the shortcut", async || {
        let answer = post_body(&url, &headers, &call).await;
        assert!(answer.contains("completed"), "{answer}");
        answer.contains("content-type: application/json")
    })
    .await;

    for (changed, expected) in [
        (headers.replace(OLD, "1999-01-01"), "400"),
        (headers.replace("mcp-session-id: ", "mcp-session-id: x"), "404"),
        (headers.replace(ACCEPT, "accept: text/html"), "406"),
        (format!("{headers}\r\ncontent-type: text/plain"), "415"),
    ] {
        assert_eq!(&post_body(&url, &changed, &call).await[9..12], expected, "{changed}");
    }

    let mut ended = String::new();
    sent(&url, "DELETE", &headers, &json!({})).await.read_to_string(&mut ended).await.unwrap();
    assert_eq!(&ended[9..12], "204");
    assert_eq!(&post_body(&url, &headers, &call).await[9..12], "404");
}

#[tokio::test]
async fn over_http_hanging_up_does_not_cancel_a_call_and_a_notice_does_however_soon() {
    let gcs = with_fixture().await;
    let (_process, url) = listening(&gcs, "--no-auth").await;
    let headers = session_at(&url).await;

    for (round, pause_ms) in [(1, 0), (2, 400)] {
        let socket = sent(&url, "POST", &headers, &call_of(7, "lab_get_stuck")).await;
        eventually("the call arrives", async || gcs.logged("tools/call get_stuck") == round).await;
        drop(socket);

        tokio::time::sleep(std::time::Duration::from_millis(pause_ms)).await;
        assert_eq!(gcs.logged("notifications/cancelled"), round - 1);
        post_body(&url, &headers, &cancellation_of(7)).await;
        eventually("it is cancelled", async || gcs.logged("notifications/cancelled") == round)
            .await;
    }
}

#[tokio::test]
async fn what_would_be_refused_as_a_first_call_is_refused_later_and_never_sent() {
    let gcs = with_fixture().await;
    let mut client = Client::plain(&gcs).await;
    client.text("lab_get_echo").await;

    let name = "lab_get_echo";
    for params in [
        json!({ "name": name, "arguments": null }),
        json!([name, {}]),
        json!({ "name": name, "arguments": [] }),
    ] {
        client.write(json!({ "id": 100, "method": "tools/call", "params": params })).await;
        assert!(client.response(100).await["code"].is_i64(), "{params}");
    }

    let as_list = format!("{}\n", json!(["2.0", "tools/call", 101, { "name": name }]));
    client.input.as_mut().unwrap().write_all(as_list.as_bytes()).await.unwrap();
    client.receive(Value::is_array).await;
    assert_eq!(gcs.logged("tools/call"), 1);
}
