//! One caller's size, slowness or rate limit does not reach another.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use axum::http::{HeaderMap, StatusCode};
use gcs_contract::*;
use gcs_intermediary::*;
use gcs_testing::Server;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::fixtures::*;
use crate::http::sending;

fn user(name: &str) -> Caller {
    Caller::new(name).with_model(ModelLocation::Local)
}

#[tokio::test]
async fn a_costly_argument_ends_at_the_deadline_and_leaves_the_runtime_to_others() {
    let schema = json!({ "type": "object", "properties": { "password": { "pattern": "(?=.*[A-Z])(?=.*\\d).{8,}" } } });
    let connector = Scripted::read().with(|connector| connector.contract.input_schema = schema);
    let lab = connector.approved_in(limited(|limits| limits.call_timeout_ms = 2000)).await;

    let began = Instant::now();
    let costly =
        async { (lab.call(json!({ "password": "a".repeat(100_000) })).await, began.elapsed()) };
    let ordinary = async {
        tokio::time::sleep(Duration::from_millis(200)).await;
        (
            lab.call_as(&user("bob"), ID, json!({ "password": "Correct horse 9" })).await,
            began.elapsed(),
        )
    };
    let ((costly, costly_end), (ordinary, ordinary_end)) = tokio::join!(costly, ordinary);

    assert!(message(&costly).contains("limits.call_timeout_ms"), "{costly:?}");
    assert_eq!(ending(&ordinary), "completed");
    assert!(ordinary_end < costly_end && costly_end < Duration::from_secs(6));
}

#[tokio::test]
async fn a_user_who_runs_too_many_calls_leaves_room_for_another() {
    let gate = Arc::new(Semaphore::new(0));
    let waiting = Arc::clone(&gate);
    let connector = Scripted::read().executing(move |permit| {
        let waiting = Arc::clone(&waiting);
        async move {
            if permit.caller().user == "agent" {
                drop(waiting.acquire().await);
            }
            Ok(Output::text("done"))
        }
    });
    let lab = connector.approved_in(limited(|limits| limits.max_calls_per_user = 3)).await;

    let others = async {
        while connector.runs() < 3 {
            tokio::task::yield_now().await;
        }
        assert!(message(&lab.call(json!({})).await).contains("limits.max_calls_per_user is 3"));
        assert_eq!(ending(&lab.call_as(&user("bob"), ID, json!({})).await), "completed");
        gate.close();
    };
    tokio::join!(futures::future::join_all((0..3).map(|_| lab.call(json!({})))), others);
    assert_eq!(ending(&lab.call(json!({})).await), "completed");
}

#[tokio::test]
async fn what_waits_is_bounded_for_each_user_and_an_answer_makes_room() {
    let builder = limited(|limits| {
        limits.max_waiting_calls_per_user = 3;
        limits.max_waiting_bytes_per_user = 100_000;
    });
    let lab = Scripted::write().approved_in(builder).await;

    let first = lab.question_about(ID, json!({ "text": "x".repeat(30_000) })).await;
    let too_large = lab.call(json!({ "text": "y".repeat(30_000) })).await;
    assert!(message(&too_large).contains("limits.max_waiting_bytes_per_user"), "{too_large:?}");

    for number in [1, 2, 2] {
        lab.question_about(ID, json!({ "number": number })).await;
    }
    assert!(
        message(&lab.call(json!({ "number": 3 })).await)
            .contains("limits.max_waiting_calls_per_user is 3")
    );
    assert_eq!(ending(&lab.call_as(&user("bob"), ID, json!({})).await), "approval_pending");

    let (page, more) = lab.admin.some_approvals(1, 2).await.unwrap();
    assert_eq!((&page[..], more), (&lab.admin.approvals().await.unwrap()[1..3], 1));

    lab.admin.answer(&first.approval_id, &Answer::deny("owner")).await.unwrap();
    lab.question_about(ID, json!({ "number": 3 })).await;
}

#[tokio::test]
async fn arguments_that_make_a_provider_fail_pause_only_their_sender() {
    let connector = Scripted::read().executing(|permit| async move {
        match permit.arguments().get("poison") {
            Some(_) => Err(Error::new(ErrorKind::Timeout, "it never answered")),
            None => Ok(Output::text("done")),
        }
    });
    let lab = connector.approved().await;

    for _ in 0..20 {
        let _ = lab.call(json!({ "poison": true })).await;
    }
    assert!(message(&lab.call(json!({})).await).contains("paused for this user"));
    assert_eq!(ending(&lab.call_as(&user("bob"), ID, json!({})).await), "completed");
}

#[tokio::test]
async fn a_rate_limit_is_read_from_a_403_and_from_reset_headers() {
    let in_ten_minutes = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 600;
    let reset = in_ten_minutes.to_string();
    let google =
        r#"{"error":{"errors":[{"reason":"userRateLimitExceeded"}],"message":"Slow down"}}"#;

    for (status, headers, body, minutes) in [
        (403, vec![("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", &*reset)], "", Some(10)),
        (403, vec![("retry-after", "120")], "", Some(2)),
        (429, vec![("ratelimit-reset", "300")], "", Some(5)),
        (403, vec![], google, Some(0)),
        (
            403,
            vec![("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", &*reset)],
            r#"{"message":"No access"}"#,
            None,
        ),
    ] {
        let headers: HeaderMap = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        let server =
            Server::start(move |_| (StatusCode::from_u16(status).unwrap(), headers.clone(), body))
                .await;
        let lab = sending(HttpRequest::new("GET", server.url() + "/"))
            .approved_in(limited(|limits| limits.call_timeout_ms = 2000))
            .await;

        let outcome = lab.call_allowed(json!({})).await;
        let wait = outcome.error.as_ref().unwrap().retry_after();
        assert_eq!(wait.map(|wait| (wait.as_secs() + 20) / 60), minutes, "{outcome:?}");
        assert_eq!(server.count(), 1);
        if minutes.is_none() {
            assert_eq!(outcome.result.unwrap().plain_text, "No access");
        }
    }
}

#[tokio::test]
async fn json_with_too_many_values_comes_whole_as_text_and_is_sanitized_all_the_same() {
    let rows = |last: &str| format!("[{}{{\"note\":\"{last}\"}}]", "{\"v\":1},".repeat(500));
    let hidden = rows("hid\\u200bden");
    let connector = Scripted::read().executing(move |permit| {
        let text = hidden.clone();
        async move { Output::from_json_text(text, permit.limits()) }
    });
    let lab = connector.approved_in(limited(|limits| limits.max_structure_bytes = 10_000)).await;

    let outcome = lab.call(json!({})).await;
    assert!(
        ToolResult::new(&outcome, 100_000).caution.unwrap().contains("limits.max_structure_bytes")
    );
    let result = outcome.result.unwrap();
    assert_eq!((result.structured_fields, result.plain_text), (Value::Null, rows("hidden")));
}
