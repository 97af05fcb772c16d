use gcs_contract::ErrorKind;
use gcs_intermediary::Limits;

use super::*;

#[tokio::test]
async fn a_small_description_cannot_ask_for_contracts_of_any_size() {
    let body = json!({ "content": { "application/json": { "schema": { "$ref": "#/components/schemas/Large" } } } });
    let paths: Value = (0..300)
        .map(|number| (format!("/{number}"), json!({ "post": { "requestBody": body } })))
        .collect();
    let large = json!({ "properties": { "code": { "enum": Vec::from_iter(0..5000) } } });
    let document = json!({ "openapi": "3.1.0", "paths": paths, "components": { "schemas": { "Large": large } } });

    let mut limits = Limits::default();
    limits.max_description_bytes = 1 << 20;
    let (_file, connector) = connector(document.to_string().as_bytes(), None);
    let error = Builder::new()
        .limits(limits)
        .build()
        .unwrap()
        .1
        .connectors()
        .inspect(connector)
        .await
        .unwrap_err();

    assert_eq!(error.kind(), ErrorKind::LimitExceeded);
    assert!(error.message().contains("limits.max_description_bytes"), "{error}");
}
