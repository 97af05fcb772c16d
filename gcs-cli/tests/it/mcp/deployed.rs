//! Servers as they are deployed, which is not always as MCP has them.

use std::convert::Infallible;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use gcs_testing::{Received, Server};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::client::*;
use super::*;

fn tool(name: &str) -> Value {
    json!({ "name": name, "inputSchema": { "type": "object" } })
}

/// What a server with the one tool `get_time` answers, unless the message wants no answer.
fn answer_to(message: &Value) -> Option<Value> {
    let id = message.get("id")?;
    let info = json!({ "name": "a", "version": "1" });
    let result = match message["method"].as_str()? {
        "initialize" => {
            json!({ "protocolVersion": "2024-11-05", "capabilities": { "tools": {} }, "serverInfo": info })
        }
        "tools/list" => json!({ "tools": [tool("get_time")] }),
        "tools/call" => json!({ "content": [{ "type": "text", "text": "noon" }] }),
        _ => {
            return Some(
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "no" } }),
            );
        }
    };
    Some(json!({ "jsonrpc": "2.0", "id": id, "result": result }))
}

fn message_in(request: &Received) -> Value {
    serde_json::from_slice(&request.body).unwrap_or_default()
}

fn response_with(answer: Option<Value>) -> Response {
    match answer {
        Some(answer) => {
            ([("content-type", "application/json")], answer.to_string()).into_response()
        }
        None => StatusCode::ACCEPTED.into_response(),
    }
}

async fn with_server_at(url: &str) -> Gcs {
    let gcs = Gcs::new();
    gcs.ok(&format!("add mcp far {url}")).await;
    gcs.ok("approve *").await;
    gcs
}

#[tokio::test]
async fn a_session_that_the_server_has_forgotten_is_begun_again() {
    let in_words =
        r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No valid session ID"}}"#;
    for (status, body) in [(404, ""), (400, in_words), (400, "Bad Request")] {
        let current = Arc::new(AtomicU32::new(0));
        let session = Arc::clone(&current);
        let server = Server::start(move |request| {
            let id = session.load(Ordering::SeqCst).to_string();
            if !["", &id].contains(&request.header("mcp-session-id")) {
                return (StatusCode::from_u16(status).unwrap(), body).into_response();
            }
            ([("mcp-session-id", id)], response_with(answer_to(&message_in(request))))
                .into_response()
        })
        .await;

        let gcs = with_server_at(&server.url()).await;
        let mut client = Client::plain(&gcs).await;
        assert_eq!(client.text("far_get_time").await, "noon");
        current.fetch_add(1, Ordering::SeqCst);
        assert_eq!(client.text("far_get_time").await, "noon", "{status} {body}");
    }
}

#[tokio::test]
async fn a_redirect_is_followed_for_a_slash_and_named_for_anything_else() {
    for status in [301, 307] {
        let server = Server::start(move |request| match request.path() {
            "/mcp/" => response_with(answer_to(&message_in(request))),
            _ => (StatusCode::from_u16(status).unwrap(), [("location", "/mcp/")]).into_response(),
        })
        .await;

        let gcs = with_server_at(&format!("{}/mcp", server.url())).await;
        gcs.run("call far.get_time").await.expect(0, "noon");
        gcs.run(&format!("add mcp old {}/v0", server.url()))
            .await
            .expect(1, "/mcp/; give that address");
    }
}

/// A server of the transport of 2024, whose stream is at any path and which names `endpoint` for its messages.
async fn old_server(endpoint: &'static str) -> String {
    let streams = Arc::new(Mutex::new(Vec::<mpsc::UnboundedSender<String>>::new()));
    let listening = Arc::clone(&streams);

    let stream = async move || {
        let (sender, mut events) = mpsc::unbounded_channel();
        sender.send(format!(": hello\n\nevent: endpoint\ndata: {endpoint}\n\n")).unwrap();
        listening.lock().unwrap().push(sender);
        let events = futures::stream::poll_fn(move |context| {
            events.poll_recv(context).map(|event| event.map(Ok::<_, Infallible>))
        });
        ([("content-type", "text/event-stream")], axum::body::Body::from_stream(events))
    };
    let message = async move |body: String| {
        if let Some(answer) = answer_to(&body.parse().unwrap()) {
            streams.lock().unwrap().last().unwrap().send(format!("data: {answer}\n\n")).unwrap();
        }
        StatusCode::ACCEPTED
    };

    let routes =
        axum::Router::new().route("/messages", post(message)).fallback_service(get(stream));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, routes).await });
    url
}

#[tokio::test]
async fn the_transport_of_2024_is_spoken_within_the_servers_origin() {
    let url = old_server("/messages?session=1").await;
    let gcs = with_server_at(&format!("{url}/sse")).await;
    gcs.run("call far.get_time").await.expect(0, "noon");

    gcs.run(&format!("add mcp other {url}/events")).await.expect(1, "--sse");
    gcs.ok(&format!("add mcp other {url}/events --sse")).await;

    let leading_away = old_server("http://127.0.0.1:1/messages").await;
    gcs.run(&format!("add mcp away {leading_away}/sse")).await.expect(1, "another origin");
}

#[tokio::test]
async fn an_empty_cursor_leads_on_unless_the_server_starts_over() {
    for (second_page, count) in [("get_date", 2), ("get_time", 1)] {
        let server = Server::start(move |request| {
            let message = message_in(request);
            let mut answer = answer_to(&message);
            if let Some(answer) = answer.as_mut().filter(|_| message["method"] == "tools/list") {
                match message["params"]["cursor"].as_str() {
                    None => answer["result"]["nextCursor"] = "".into(),
                    Some(_) => answer["result"]["tools"] = json!([tool(second_page)]),
                }
            }
            response_with(answer)
        })
        .await;

        let added = Gcs::new().ok(&format!("add mcp far {}", server.url())).await;
        assert_eq!(
            (added["proposed"].as_array().unwrap().len(), &added["skipped"]),
            (count, &json!([]))
        );
    }
}

#[tokio::test]
async fn what_a_tool_declares_or_leaves_out_counts() {
    let declaring = |name: &str, member: &str, value: Value| {
        let mut declared = tool(name);
        declared[member] = value;
        declared
    };
    let tools = [
        declaring("get_report", "execution", json!({ "taskSupport": "required" })),
        declaring("get_widget", "_meta", json!({ "ui": { "visibility": ["app"] } })),
        declaring("set_title", "annotations", json!({ "readOnlyHint": false })),
        declaring(
            "set_colour",
            "annotations",
            json!({ "readOnlyHint": false, "destructiveHint": false }),
        ),
    ];
    let gcs = Gcs::new();
    gcs.write("tools.json", json!(tools).to_string());

    let added =
        gcs.run(&format!("add mcp fx --no-sandbox -- {} tools=tools.json", mcp_fixture())).await;
    added.expect(0, "only as a task").expect(0, "own user interface");
    gcs.run("--json show fx.set_title").await.expect(0, "\"destructive\"");
    gcs.run("--json show fx.set_colour").await.expect(0, "\"state_change\"");
}

#[tokio::test]
async fn a_result_of_an_unknown_kind_is_no_success() {
    let gcs = Gcs::new();
    gcs.add_fixture("fx", "modern").await;
    let result = json!({ "resultType": "deferred", "content": [] }).to_string();

    let reply = Client::plain(&gcs).await.call("fx_get_raw", json!({ "result": result })).await;
    assert_eq!(status(&reply), "failed", "{reply}");
}

#[tokio::test]
async fn a_subscription_that_has_ended_is_opened_again_and_the_tools_are_looked_at() {
    let gcs = Gcs::new();
    gcs.add_fixture("fx", "modern lapsing log=log").await;
    let mut client = Client::plain(&gcs).await;
    client.text("fx_get_echo").await;

    gcs.write("log", "");
    eventually("it listens and lists again", async || {
        gcs.logged("subscriptions/listen") >= 2 && gcs.logged("tools/list") >= 1
    })
    .await;
}
