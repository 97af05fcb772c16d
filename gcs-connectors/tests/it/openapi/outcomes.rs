//! What a model is told about a mutation.

use axum::http::StatusCode;
use gcs_contract::CallStatus;
use gcs_intermediary::ToolResult;

use super::*;
use crate::fixtures::assert_says;

async fn told(method: &str, status: u16, body: &'static str) -> (CallStatus, String, usize) {
    let status = StatusCode::from_u16(status).unwrap();
    let server = Server::start(move |_| (status, [("location", "/orders/7")], body)).await;
    let lab = connect(&document(method, "/orders", json!({})), &server).await;
    let outcome = lab.call("api.op", json!({})).await;
    (outcome.status, ToolResult::new(&outcome, 9999).text, server.count())
}

#[tokio::test]
async fn an_unknown_outcome_is_called_unknown_whatever_body_came_with_it() {
    for status in [500, 502, 504] {
        for body in ["", "Gateway timeout. Please try again."] {
            let (_, text, requests) = told("post", status, body).await;
            assert_says(&text, "it may have taken effect");
            assert!(text.ends_with(body) && requests == 1, "{text}");
        }
    }
    for (method, status) in [("post", 422), ("get", 500)] {
        assert!(!told(method, status, "No.").await.1.contains("taken effect"));
    }
}

#[tokio::test]
async fn a_303_after_a_submission_is_success_and_says_where_the_result_is() {
    for method in ["post", "put", "delete"] {
        let (status, text, requests) = told(method, 303, "").await;
        assert_eq!((status, requests), (CallStatus::Completed, 1));
        assert_says(text, "/orders/7");
    }
    assert_eq!(told("get", 303, "").await.0, CallStatus::Failed);
}

#[tokio::test]
async fn a_merge_patch_sends_null_at_any_depth_and_another_body_says_that_it_did_not() {
    let address = json!({ "$ref": "#/components/schemas/Address" });
    let schema =
        json!({ "properties": { "note": { "type": "string" }, "home": address, "work": address } });
    let described = |media_type| {
        let mut described = with_body(media_type, schema.clone());
        let floor = json!({ "type": "integer", "enum": [1, 2] });
        described["components"] = json!({ "schemas": { "Address": { "type": "object", "required": ["city"], "properties": { "floor": floor } } } });
        described
    };
    let patch = json!({ "note": null, "home": { "floor": null }, "work": null });

    let received = sent(&described("application/merge-patch+json"), patch.clone()).await.unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&received.body).unwrap(), patch);

    let mut either = described("application/json");
    let content = &mut either["paths"]["/"]["post"]["requestBody"]["content"];
    content["application/merge-patch+json"] = content["application/json"].clone();
    let received = sent(&either, patch).await.unwrap();
    assert_eq!(received.header("content-type"), "application/merge-patch+json");

    let (server, patch) = (Server::start(|_| "").await, json!({ "note": null }));
    let outcome =
        connect(&described("application/json"), &server).await.call("api.op", patch).await;
    assert_says(
        ToolResult::new(&outcome, 9999).caution.unwrap(),
        "was not sent and clears nothing",
    );
}

#[tokio::test]
async fn an_integer_beyond_64_bits_is_not_rounded() {
    let body = r#"{"id":123456789012345678901234567890}"#;
    let server = Server::start(move |_| ([("content-type", "application/json")], body)).await;
    let result =
        connect(&document("get", "/", json!({})), &server).await.result("api.op", json!({})).await;
    assert_eq!(result.plain_text, body);
    assert_eq!(result.structured_fields["id"], "123456789012345678901234567890");
}
