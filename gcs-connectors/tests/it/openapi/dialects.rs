//! What generators write, and servers expect, beyond the specification.

use axum::response::{IntoResponse, Redirect};
use serde_json::json;

use super::*;
use crate::fixtures::assert_says;

#[tokio::test]
async fn a_greedy_variable_keeps_its_slashes_and_cannot_climb() {
    for (path, mut parameter, uri) in [
        ("/files/{key+}", json!({ "name": "key+" }), "/files/a/b%20c"),
        ("/files/{key}", json!({ "name": "key", "allowReserved": true }), "/files/a/b%20c"),
        (
            "/files/{key}",
            json!({ "name": "key", "x-ms-skip-url-encoding": true }),
            "/files/a/b%20c",
        ),
        ("/files/{key=**}:get", json!({ "name": "key" }), "/files/a/b%20c:get"),
        ("/files/{key}", json!({ "name": "key" }), "/files/a%2Fb%20c"),
    ] {
        parameter["in"] = "path".into();
        let api = document("get", path, json!({ "parameters": [parameter] }));
        let server = Server::start(|_| "").await;
        let lab = connect(&api, &server).await;
        let schema = lab.contracts().await[0].input_schema.clone();
        let name = schema["required"][0].as_str().unwrap();

        lab.result("api.op", json!({ name: "a/b c" })).await;
        assert_eq!(server.last().uri, uri);
        assert_says(lab.error("api.op", json!({ name: "a/../../b" })).await, "part of a path");
    }
}

#[tokio::test]
async fn a_media_type_keeps_its_parameters() {
    let versioned = "application/json; version=2";
    let mut api = with_body(versioned, json!({ "properties": { "a": {} } }));
    api["paths"]["/"]["post"]["responses"] = json!({ "200": { "content": { versioned: {} } } });

    let request = sent(&api, json!({ "a": 1 })).await.unwrap();
    assert_eq!([request.header("content-type"), &request.text()], [versioned, r#"{"a":1}"#]);
    assert!(request.header("accept").starts_with(versioned));
}

#[tokio::test]
async fn keys_keep_their_order_and_a_file_is_the_last_part() {
    let api =
        with_body("application/json", json!({ "properties": { "sort": { "type": "object" } } }));
    let request = sent(&api, json!({ "sort": { "z": -1, "a": 1 } })).await.unwrap();
    assert_eq!(request.text(), r#"{"sort":{"z":-1,"a":1}}"#);

    let fields =
        json!({ "file": { "type": "string", "format": "binary" }, "policy": { "type": "string" } });
    let api = with_body("multipart/form-data", json!({ "properties": fields }));
    let arguments = json!({ "file": { "text": "content" }, "policy": "p" });
    let body = sent(&api, arguments).await.unwrap().text();
    assert!(body.find("name=\"policy\"").unwrap() < body.find("name=\"file\"").unwrap(), "{body}");
}

#[tokio::test]
async fn a_pattern_in_another_dialect_refuses_nothing_that_it_allows_there() {
    let is_sent = async |pattern: &str, value: &str| {
        let schema = json!({ "properties": { "a": { "type": "string", "pattern": pattern } } });
        sent(&with_body("application/json", schema), json!({ "a": value })).await.is_ok()
    };

    for (pattern, value) in [
        ("/^[a-z]+$/i", "Ab"),
        (r"\A[a-z]+\z", "ab"),
        (r"^[a-z]+\Z", "ab"),
        (r"(?i)^[a-z]+$", "Ab"),
        (r"^(?P<word>[a-z]+)$", "ab"),
        (r"^[[:alpha:]]+$", "ab"),
        (r"^\p{Print}+\p{XDigit}$", "a f"),
        (r"^\h+$", "0f"),
        (r"^\Q1+1\E$", "1+1"),
        (r"^[\w-.]+$", "a-b"),
        (r"^[a-z]++$", "ab"),
        (r"^[\u0020-\uD7FF\uD800\uDC00-\uDBFF\uDFFF]+$", "a😀"),
        ("^[a-z&&[^b]]+$", "ac"),
        ("#^[a-z]+$#i", "Ab"),
        (r"^[^[\]]+$", "a"),
        ("/users/", "/users/a"),
    ] {
        assert!(is_sent(pattern, value).await, "{pattern}");
    }

    assert!(!is_sent("/^[a-z]+$/i", "a1").await);
    assert!(!is_sent("^[[:alpha:]]+$", "a1").await);
    assert!(!is_sent(r"^[^[\]]+$", "a[").await);
    assert!(!is_sent("/users/", "users").await);
}

#[tokio::test]
async fn a_read_follows_a_move_within_its_destination_and_a_change_does_not() {
    let server = Server::start(|request| match request.path() {
        "/old" => Redirect::permanent("/new").into_response(),
        _ => "arrived".into_response(),
    })
    .await;

    let read = connect(&document("get", "/old", json!({})), &server).await;
    assert_eq!(read.result("api.op", json!({})).await.plain_text, "arrived");
    let change = connect(&document("post", "/old", json!({})), &server).await;
    assert_says(change.error("api.op", json!({})).await, "308");
    assert_eq!(server.seen(), ["GET /old", "GET /new", "POST /old"]);
}

#[tokio::test]
async fn text_is_text_although_it_is_labelled_as_bytes_or_packed_unasked() {
    // "tea", as zlib packs it.
    let packed = b"\x78\x9c\x2b\x49\x4d\x04\x00\x02\x8a\x01\x3b".as_slice();
    for (packing, body) in [("identity", b"tea".as_slice()), ("deflate", packed)] {
        let headers = [("content-type", "application/octet-stream"), ("content-encoding", packing)];
        let server = Server::start(move |_| (headers, body)).await;
        let lab = connect(&document("get", "/", json!({})), &server).await;
        assert_eq!(lab.result("api.op", json!({})).await.plain_text, "tea");
    }
}
