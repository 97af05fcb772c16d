//! Clients that take less, or send more, than the usual ones.

use gcs_testing::refused_by_gemini;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::client::*;
use super::http::{listening, post_body};
use super::*;

fn ping(id: u64) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": "ping" })
}

fn hello(revision: &str) -> Value {
    let params = json!({ "protocolVersion": revision, "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params })
}

#[tokio::test]
async fn an_answer_comes_in_a_form_that_the_client_accepts() {
    let gcs = Gcs::new();
    let (_process, url) = listening(&gcs, "--no-auth").await;

    for (accept, expected) in [
        ("", "content-type: application/json"),
        ("\r\naccept: */*", "content-type: application/json"),
        ("\r\naccept: Application/JSON;q=0.9", "content-type: application/json"),
        ("\r\naccept: text/event-stream", "content-type: text/event-stream"),
        ("\r\naccept: text/html", " 406 "),
    ] {
        let response = post_body(&url, &format!("host: localhost{accept}"), &hello(OLD)).await;
        assert!(response.contains(expected), "{accept}: {response}");
    }
}

#[tokio::test]
async fn a_plain_start_warns_of_nothing() {
    let gcs = Gcs::new();
    gcs.add_fixture("fx", "").await;
    let ran = gcs.run("serve").await;
    assert!(!ran.stderr.contains("warning"), "{ran:?}");
}

#[tokio::test]
async fn a_batch_is_answered_with_a_batch() {
    let gcs = Gcs::new();
    let batch =
        json!([ping(8), { "jsonrpc": "2.0", "method": "notifications/initialized" }, ping(9)]);
    let ids_in = |answers: Value| {
        let mut ids: Vec<_> =
            answers.as_array().unwrap().iter().map(|answer| answer["id"].as_u64()).collect();
        ids.sort();
        ids
    };

    let mut client = Client::start(&gcs, "serve", "2025-03-26", Value::Null).await;
    client.input.as_mut().unwrap().write_all(format!("{batch}\n").as_bytes()).await.unwrap();
    assert_eq!(ids_in(client.receive(Value::is_array).await), [Some(8), Some(9)]);

    let (_process, url) = listening(&gcs, "--no-auth").await;
    let opened = post_body(&url, "host: localhost", &hello("2025-03-26")).await;
    let session = opened.lines().find(|line| line.starts_with("mcp-session-id")).unwrap();
    let response = post_body(&url, &format!("host: localhost\r\n{session}"), &batch).await;
    let answers =
        response.lines().find(|line| line.starts_with('[')).unwrap_or_else(|| panic!("{response}"));
    assert_eq!(ids_in(answers.parse().unwrap()), [Some(8), Some(9)]);
}

#[tokio::test]
async fn structure_that_is_no_object_reaches_a_client_of_any_revision() {
    let gcs = Gcs::new();
    gcs.add_fixture("fx", "modern").await;
    let result = json!({ "resultType": "complete", "content": [{ "type": "text", "text": "2 users" }], "structuredContent": ["a", "b"] });

    for (revision, expected) in [(NEW, json!(["a", "b"])), (OLD, json!({ "result": ["a", "b"] }))] {
        let mut client = Client::start(&gcs, "serve", revision, Value::Null).await;
        let reply = client.call("fx_get_raw", json!({ "result": result.to_string() })).await;
        assert_eq!(reply["structuredContent"], expected);
    }
}

#[tokio::test]
async fn a_request_gets_the_log_that_it_asks_for() {
    let gcs = Gcs::new();
    gcs.add_fixture("fx", "modern conformance").await;

    for (level, lines) in [("info", 3), ("error", 0)] {
        let mut client = Client::start(&gcs, "serve", NEW, Value::Null).await;
        client.meta["io.modelcontextprotocol/logLevel"] = level.into();
        assert_eq!(client.text("fx_test_tool_with_logging").await, "done");

        let logged =
            client.inbox.iter().filter(|message| message["method"] == "notifications/message");
        assert_eq!(logged.count(), lines, "{level}");
    }
}

#[tokio::test]
async fn gemini_gets_a_list_that_it_accepts_and_its_calls_arrive() {
    let fields = json!({
        "max-age": { "type": "integer", "exclusiveMinimum": 0, "multipleOf": 5, "enum": [5, 10] },
        "labels": { "type": "object", "additionalProperties": { "type": "string" } },
        "note": { "type": ["string", "null"], "format": "uri", "default": null },
        "anything": {},
    });
    let gcs = Gcs::new();
    gcs.write(
        "tools.json",
        json!([{ "name": "get_item", "inputSchema": { "type": "object", "properties": fields } }])
            .to_string(),
    );
    gcs.add_fixture("1vault", "tools=tools.json").await;

    let mut client = Client::start(&gcs, "serve --gemini-schemas", OLD, Value::Null).await;
    for tool in client.tools().await {
        assert_eq!(
            refused_by_gemini(tool["name"].as_str().unwrap(), &tool["inputSchema"]),
            None,
            "{tool}"
        );
    }

    let reply =
        client.call("_1vault_get_item", json!({ "max_age": 5, "labels": r#"{"a":"b"}"# })).await;
    assert_eq!(
        text_of(&reply).parse::<Value>().unwrap(),
        json!({ "max-age": 5, "labels": { "a": "b" } })
    );
}
