//! Small documents, translated and then called against a real server.

mod dialects;
mod documents;
mod growth;
mod outcomes;
mod references;
mod requests;
mod responses;
mod schemas;
mod security;
mod swagger;

use gcs_connectors::{OpenApiConnector, OpenApiSettings};
use gcs_contract::Result;
use gcs_intermediary::{Builder, Inspection};
use gcs_testing::{Received, Server};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::fixtures::Lab;

fn connector(bytes: &[u8], base_url: Option<String>) -> (NamedTempFile, OpenApiConnector) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let mut settings = OpenApiSettings::new(file.path().to_str().unwrap());
    settings.base_url = base_url;
    (file, OpenApiConnector::new("api", settings).unwrap())
}

async fn inspect(bytes: impl AsRef<[u8]>) -> Result<Inspection> {
    let (_file, connector) = connector(bytes.as_ref(), None);
    Builder::new().build().unwrap().1.connectors().inspect(connector).await
}

/// A document whose one operation is `api.op`.
fn document(method: &str, path: &str, mut operation: Value) -> Value {
    operation["operationId"] = "op".into();
    json!({ "openapi": "3.1.0", "paths": { path: { method: operation } } })
}

async fn connect(document: &Value, server: &Server) -> Lab {
    let (_file, connector) = connector(document.to_string().as_bytes(), Some(server.url()));
    let lab = Lab::with(connector).await;
    assert_eq!(lab.skipped, []);
    lab
}

/// What the server receives when `api.op` is called.
async fn sent(document: &Value, arguments: Value) -> Result<Received> {
    let server = Server::start(|_| "").await;
    match connect(document, &server).await.call("api.op", arguments).await.error {
        None => Ok(server.last()),
        Some(error) => {
            assert!(server.seen().is_empty());
            Err(error)
        }
    }
}

fn with_body(media_type: &str, schema: Value) -> Value {
    let body = json!({ "required": true, "content": { media_type: { "schema": schema } } });
    document("post", "/", json!({ "requestBody": body }))
}
