use gcs_contract::OperationClass::{Delete, Read, Write};
use serde_json::json;

use super::*;
use crate::fixtures::assert_says;

const YAML: &str = "
openapi: 3.0.3
x-base: &base {in: query, name: country}
paths:
  /a:
    get:
      summary: Café
      parameters:
        - <<: *base
          schema: {enum: [NO, on, 044925, 2024-01-01], maximum: 99999999999999999999999}
      responses: {200: {description: fine}}
";

#[tokio::test]
async fn yaml_scalars_stay_text_and_the_encoding_changes_no_hash() {
    let contract =
        async |bytes: Vec<u8>| inspect(bytes).await.unwrap().proposals.remove(0).contract;
    let plain = contract(YAML.into()).await;
    assert_eq!(
        plain.input_schema["properties"]["country"]["enum"],
        json!(["044925", "2024-01-01", "NO", "on"])
    );
    let marked = format!("\u{feff}{}", YAML.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    for saved in [marked.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(contract(saved).await.contract_hash, plain.contract_hash);
    }
}

#[tokio::test]
async fn what_is_no_description_is_named() {
    for (text, cause) in [
        ("", "empty"),
        ("<!DOCTYPE html><title>Sign in</title>", "HTML"),
        (r#"{"openapi": "3.0.0", "paths": {"#, "cut short"),
        (r#"{"info": {"name": "a"}, "item": []}"#, "Postman"),
        ("// ours\n{}", "comment"),
        (&"[".repeat(100_000), "max_nesting"),
    ] {
        assert_says(inspect(text).await.unwrap_err(), cause);
    }
}

#[tokio::test]
async fn ids_are_unique_and_a_bad_operation_is_skipped_alone() {
    let api = json!({ "openapi": "3.0.0", "paths": {
        "/items/{id}": { "get": {}, "put": { "operationId": "items/replaceOne" } },
        "/a": { "get": { "operationId": "twin" } },
        "/b": { "get": { "operationId": "twin" }, "put": { "parameters": [{ "$ref": "#/nowhere" }] } },
    } });
    let found = inspect(api.to_string()).await.unwrap();
    let ids: Vec<_> = found.proposals.iter().map(|it| it.contract.capability_id.as_str()).collect();
    assert_eq!(ids[..2], ["api.get_items_by_id", "api.items.replace_one"]);
    assert!(ids.len() == 4 && ids[2..].iter().all(|id| id.starts_with("api.twin_")));
    assert_eq!(found.skipped[0].source, "PUT /b");
}

#[tokio::test]
async fn a_get_that_says_it_changes_something_is_no_read() {
    for (name, summary, class) in [
        ("listItems", "", Read),
        ("runDetails", "Shows a run.", Read),
        ("contact_delete_from_list", "", Delete),
        ("transferToList", "", Write),
        ("item", "Permanently delete an item", Delete),
        ("wallet/sendMoney", "", Write),
        ("GET_PurgeQueue", "", Delete),
        ("item_delete_get", "", Delete),
        ("rule_set_get", "", Read),
        ("sendsms", "", Write),
        ("senders", "", Read),
        ("queue", "<p>Deletes the queue.</p>", Delete),
        ("jobs", "[Beta] Admin: bulk delete jobs", Delete),
        ("job", "Deprecated. Used for deleting a job.", Delete),
    ] {
        let api = json!({ "openapi": "3.0.0", "paths": { "/": { "get": { "operationId": name, "summary": summary } } } });
        let found = inspect(api.to_string()).await.unwrap();
        assert_eq!(found.proposals[0].contract.operation.class, class, "{name}");
    }
}

#[tokio::test]
async fn where_everything_is_a_get_a_read_needs_evidence() {
    let mut api = json!({ "openapi": "3.0.0", "paths": { "/frob": { "get": {} }, "/view_user": { "get": {} } } });
    let classes = async |api: &Value| {
        Vec::from_iter(
            inspect(api.to_string())
                .await
                .unwrap()
                .proposals
                .iter()
                .map(|it| it.contract.operation.class),
        )
    };
    assert_eq!(classes(&api).await, [Read, Read]);
    api["paths"]["/send"] = json!({ "get": { "summary": "Send an amount to a wallet" } });
    assert_eq!(classes(&api).await, [Write, Write, Read]);
    let found = inspect(api.to_string()).await.unwrap().proposals;
    assert_eq!(
        json!([found[1].contract.operation.side_effect_class, found[2].contract.data_classes_read]),
        json!(["financial", ["personal_data"]])
    );
}

#[tokio::test]
async fn filters_choose_by_tag_path_and_method() {
    let item = json!({ "get": { "tags": ["Pets"] }, "put": { "tags": ["Pets"] }, "post": {} });
    let (file, _) = connector(
        json!({ "openapi": "3.0.0", "paths": { "/a/{id}": item, "/b": item } })
            .to_string()
            .as_bytes(),
        None,
    );
    let mut settings = OpenApiSettings::new(file.path().to_str().unwrap());
    (settings.tags, settings.paths, settings.methods) =
        (vec!["pets".into()], vec!["/a/*".into()], vec!["put".into(), "POST".into()]);
    let found = crate::fixtures::inspection(OpenApiConnector::new("api", settings))
        .await
        .unwrap()
        .proposals;
    assert!(found.len() == 1 && found[0].contract.source.name == "PUT /a/{id}");
}
