//! The fixture on HTTP: MCP at `/mcp`, and an echo anywhere else. A request with "stall" in it is
//! never answered.

use axum::http::{Method, StatusCode, Uri};
use serde_json::{Value, json};

use crate::{behaviours, log};

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn serve() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    println!("http://{}", listener.local_addr().unwrap());
    let json = async |method, uri, body| {
        let (status, body) = answer(method, uri, body).await;
        (status, [("content-type", "application/json")], body.to_string())
    };
    axum::serve(listener, axum::Router::new().fallback(json)).await.unwrap();
}

async fn answer(method: Method, uri: Uri, body: String) -> (StatusCode, Value) {
    let message: Value = body.parse().unwrap_or_default();
    let called = message["method"].as_str().unwrap_or(method.as_str());
    log(called, message["params"]["name"].as_str().unwrap_or(uri.path()));
    if format!("{uri}{body}").contains("stall") {
        std::future::pending::<()>().await;
    }
    let result = match called {
        _ if uri.path() != "/mcp" => return (StatusCode::OK, uri.to_string().into()),
        _ if message["id"].is_null() => return (StatusCode::ACCEPTED, Value::Null),
        "initialize" => {
            let info = json!({ "name": "fixture", "version": "1" });
            Ok(
                json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} }, "serverInfo": info }),
            )
        }
        _ => behaviours::answer(called, &message["params"]),
    };
    let (field, value) = result.map_or_else(
        |code| ("error", json!({ "code": code, "message": "no" })),
        |it| ("result", it),
    );
    (StatusCode::OK, json!({ "jsonrpc": "2.0", "id": message["id"], field: value }))
}
