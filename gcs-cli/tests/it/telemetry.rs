//! Traces, metrics and audit records by OTLP.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use gcs_testing::Server;
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::mcp::client::Client;
use crate::mcp::eventually;
use crate::outside::{installed, succeed};

fn export_to(gcs: &Gcs, collector: &Server) {
    let table = format!(
        "[telemetry]\nendpoint = '{}'\nheaders.x-key = {{ env = 'USER' }}\n",
        collector.url()
    );
    gcs.write("home/gcs.toml", gcs.read("home/gcs.toml") + &table);
}

/// The members of each list that lies below `value` along `path`.
fn below<'a>(value: &'a Value, path: &[&str]) -> Vec<&'a Value> {
    let Some((name, rest)) = path.split_first() else { return vec![value] };
    value[name].as_array().into_iter().flatten().flat_map(|inner| below(inner, rest)).collect()
}

fn attribute<'a>(owner: &'a Value, name: &str) -> &'a str {
    let found = below(owner, &["attributes"]).into_iter().find(|pair| pair["key"] == name);
    found.and_then(|pair| pair["value"]["stringValue"].as_str()).unwrap_or_default()
}

#[tokio::test]
#[ignore = "needs Python's MCP and OpenTelemetry packages"]
async fn one_trace_runs_from_the_client_to_the_provider_and_has_no_argument_or_secret() {
    let gcs = Gcs::new();
    let collector = Server::start(|_| "").await;
    let [python, script] = ["python/bin/python", "clients/traced.py"].map(installed);
    gcs.ok(&format!(
        "add mcp weather --no-sandbox --secret-env KEY=API_TOKEN -- {python} {script} provider {}",
        collector.url()
    ))
    .await;
    gcs.ok("approve *").await;
    export_to(&gcs, &collector);

    succeed(&gcs, &[&python, &script, "client", &collector.url()]).await;
    for (number, request) in collector.received().iter().enumerate() {
        assert!(
            ["Ouagadougou", "Drizzle", TOKEN]
                .iter()
                .all(|private| !request.text().contains(private))
        );
        gcs.write(
            &format!("{number:04}.{}", request.path().trim_start_matches("/v1/")),
            &request.body,
        );
    }
    let decoded: Value = succeed(&gcs, &[&python, &script, "decode", "."]).await.parse().unwrap();

    let mut spans = Vec::new();
    for sent in below(&decoded["traces"], &["resourceSpans"]) {
        let service = attribute(&sent["resource"], "service.name");
        spans.extend(below(sent, &["scopeSpans", "spans"]).into_iter().map(|span| (service, span)));
    }
    let last = spans.iter().find(|(service, span)| {
        *service == "provider" && attribute(span, "mcp.method.name") == "tools/call"
    });
    let chain: Vec<_> = std::iter::successors(last, |(_, child)| {
        spans.iter().find(|(_, span)| span["spanId"] == child["parentSpanId"])
    })
    .collect();
    assert!(chain.iter().all(|(_, span)| span["traceId"] == chain[0].1["traceId"]));

    let services: Vec<_> = chain.iter().rev().map(|(service, _)| *service).collect();
    assert_eq!(services, ["client", "gcs", "gcs", "gcs", "provider"], "{spans:#?}");
    let names: Vec<_> =
        chain[1..4].iter().rev().map(|(_, span)| json!([span["kind"], span["name"]])).collect();
    let expected = json!([
        ["SPAN_KIND_SERVER", "tools/call weather_get_forecast"],
        ["SPAN_KIND_INTERNAL", "call weather.get_forecast"],
        ["SPAN_KIND_CLIENT", "tools/call get_forecast"],
    ]);
    assert_eq!(json!(names), expected);

    let metrics = below(&decoded["metrics"], &["resourceMetrics", "scopeMetrics", "metrics"]);
    for name in
        ["mcp.server.operation.duration", "gcs.call.duration", "mcp.client.operation.duration"]
    {
        let metric = metrics.iter().find(|metric| metric["name"] == name).unwrap();
        assert_eq!(metric["histogram"]["dataPoints"][0]["count"], "1");
    }

    let records = below(&decoded["logs"], &["resourceLogs", "scopeLogs", "logRecords"]);
    let attested =
        records.iter().find(|record| record["eventName"] == "gcs.audit.attestation").unwrap();
    assert_eq!(attribute(attested, "gcs.request.id"), attribute(chain[2].1, "gcs.request.id"));
}

#[tokio::test]
async fn an_api_gets_the_trace_and_audit_records_wait_for_a_collector_that_is_down() {
    let is_up = Arc::new(AtomicBool::new(false));
    let answers = Arc::clone(&is_up);
    let collector = Server::start(move |_| {
        if answers.load(Ordering::SeqCst) {
            StatusCode::OK
        } else {
            StatusCode::SERVICE_UNAVAILABLE
        }
    })
    .await;
    let (gcs, shop) = Gcs::with_shop().await;
    gcs.ok("approve *").await;
    gcs.ok("call shop.list_items").await;
    assert_eq!(shop.last().header("traceparent"), "");
    export_to(&gcs, &collector);

    let mut client = Client::plain(&gcs).await;
    let parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let params =
        json!({ "name": "shop_list_items", "arguments": {}, "_meta": { "traceparent": parent } });
    client.write(json!({ "id": 99, "method": "tools/call", "params": params })).await;
    let result = client.response(99).await;

    let passed_on = shop.last().header("traceparent").to_owned();
    assert!(passed_on[..36] == parent[..36] && passed_on != parent, "{passed_on}");
    eventually("the failure is told", async || {
        gcs.read("stderr").contains("telemetry cannot be sent")
    })
    .await;

    let refused = collector.count();
    is_up.store(true, Ordering::SeqCst);
    let id = result["_meta"]["gcs/attestation"]["request_id"].as_str().unwrap();
    for path in ["/v1/traces", "/v1/logs"] {
        let has_arrived = async || {
            collector.received()[refused..]
                .iter()
                .any(|request| request.path() == path && request.text().contains(id))
        };
        eventually("it arrives", has_arrived).await;
    }
    assert_eq!(collector.last().header("x-key"), "owner");
}
