use axum::http::StatusCode;
use gcs_contract::SanitizedData;
use serde_json::json;

use super::*;

async fn reply(status: u16, content_type: &'static str, body: &'static [u8]) -> SanitizedData {
    let status = StatusCode::from_u16(status).unwrap();
    let server = Server::start(move |_| (status, [("content-type", content_type)], body)).await;
    let ok = json!({ "content": { "application/json": { "schema": { "type": "array" } } } });
    let api = document("get", "/", json!({ "responses": { "200": ok } }));
    connect(&api, &server).await.call("api.op", json!({})).await.result.unwrap()
}

#[tokio::test]
async fn a_reply_is_json_text_or_media() {
    assert_eq!(reply(200, "application/json", b"[1]").await.structured_fields, json!([1]));
    assert_eq!(reply(200, "text/plain; charset=latin1", b"caf\xe9").await.plain_text, "café");
    assert_eq!(reply(200, "image/png", b"\x89PNG").await.media[0].data, b"\x89PNG");
    assert!(!reply(204, "application/json", b"").await.is_error);
    let long = reply(200, "application/json", b"[123456789012345678901234567890]").await;
    assert_eq!(long.plain_text, "[123456789012345678901234567890]");
}

#[tokio::test]
async fn a_reply_that_misses_its_schema_is_a_finding_and_an_error_reply_is_a_result() {
    let odd = reply(200, "application/json", b"{}").await;
    assert_eq!((odd.is_error, &*odd.findings[0].code), (false, "schema_mismatch"));
    let refused = reply(422, "application/json", b"no title").await;
    assert_eq!((refused.is_error, &*refused.plain_text), (true, "no title"));
}
