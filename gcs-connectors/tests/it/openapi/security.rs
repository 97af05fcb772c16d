use gcs_contract::{CredentialReference, Placement, SecretLocation};
use gcs_intermediary::SystemSecrets;

use super::*;
use crate::fixtures::*;

#[tokio::test]
async fn schemes_place_credentials_and_the_least_scopes_are_the_permissions() {
    let api = json!({ "openapi": "3.0.3", "components": { "securitySchemes": {
        "id": { "type": "apiKey", "in": "query", "name": "app" },
        "key": { "type": "apiKey", "in": "header", "name": "X-Key" },
        "oauth": { "type": "oauth2" },
    } }, "paths": {
        "/a": { "get": { "security": [{ "id": [], "key": [] }], "parameters": [{ "name": "app", "in": "query" }] } },
        "/b": { "get": { "security": [{ "oauth": ["all"] }, { "oauth": ["items:read"] }] } },
        "/c": { "get": { "security": [] } },
    } });
    let folder = folder_of(&[
        ("api.json", &api.to_string()),
        ("one", "first-secret"),
        ("two", "second-secret"),
    ]);
    let server = Server::start(|_| "").await;
    let secret = |name| {
        CredentialReference::new(
            SecretLocation::File(path_in(&folder, name).into()),
            Placement::Declared,
        )
    };
    let mut settings = OpenApiSettings::new(path_in(&folder, "api.json"));
    (settings.base_url, settings.credential) = (Some(server.url()), Some(secret("one")));
    settings.credentials.insert("key".into(), secret("two"));
    let lab = Lab::built(
        Builder::new().secrets(SystemSecrets),
        OpenApiConnector::new("api", settings).unwrap(),
    )
    .await;
    for (id, expected) in [
        ("a", ["/a?app=first-secret", "second-secret", ""]),
        ("b", ["/b", "", "Bearer first-secret"]),
        ("c", ["/c", "", ""]),
    ] {
        lab.result(&format!("api.get_{id}"), json!({})).await;
        let request = server.last();
        assert_eq!(
            [&request.uri, request.header("x-key"), request.header("authorization")],
            expected
        );
    }
    let contracts = lab.contracts().await;
    assert_eq!(
        json!([contracts[0].input_schema["properties"], contracts[1].permissions]),
        json!([{}, ["items:read"]])
    );
}
