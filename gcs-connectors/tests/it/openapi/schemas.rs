use gcs_contract::SchemaValidator;
use serde_json::json;

use super::*;

async fn input_schema(api: &Value) -> Value {
    inspect(api.to_string()).await.unwrap().proposals.remove(0).contract.input_schema
}

#[tokio::test]
async fn keywords_keep_their_meaning() {
    let text = json!({ "$ref": "#/components/schemas/Text" });
    for (schema, good, bad) in [
        (json!({ "type": "string", "enum": ["a"], "nullable": true }), json!(null), json!("b")),
        (json!({ "allOf": [text], "nullable": true }), json!(null), json!(1)),
        (json!({ "minimum": 1, "exclusiveMinimum": true }), json!(2), json!(1)),
        (json!({ "exclusiveMinimum": 1 }), json!(2), json!(1)),
        (json!({ "maximum": "1000" }), json!(1000), json!(1001)),
        (json!({ "const": "5" }), json!("5"), json!(5)),
        (json!({ "prefixItems": [text], "items": false }), json!(["a"]), json!(["a", "b"])),
        (json!({ "$ref": text["$ref"], "maxLength": 1 }), json!("a"), json!("ab")),
        (json!({ "items": { "enum": [] } }), json!([]), json!([1])),
        (json!({ "oneOf": [text, { "type": "integer" }] }), json!(1), json!(true)),
        (json!({ "$ref": "#/components/schemas/Tree" }), json!([[[]]]), json!([[1]])),
    ] {
        let mut api = with_body("application/json", json!({ "properties": { "a": schema } }));
        api["components"]["schemas"] = json!({
            "Text": { "type": "string" },
            "Tree": { "type": "array", "items": { "$ref": "#/components/schemas/Tree" } },
        });
        let validator = SchemaValidator::compile(&input_schema(&api).await).unwrap();
        assert!(
            validator.accepts(&json!({ "a": good })) && !validator.accepts(&json!({ "a": bad })),
            "{schema}"
        );
    }
}

#[tokio::test]
async fn a_model_is_not_asked_for_read_only_fields_or_credentials() {
    let fields = json!({ "required": ["id", "name"], "properties": { "id": { "readOnly": true }, "name": {} } });
    let mut api = with_body("application/json", fields);
    let header = |name: &str| json!({ "name": name, "in": "header" });
    api["paths"]["/"]["parameters"] =
        json!([header("Authorization"), header("X-Key"), { "$ref": "#/components/parameters/t" }]);
    api["paths"]["/"]["post"]["parameters"] =
        json!([{ "name": "X-Trace", "in": "header", "required": true }]);
    api["components"] = json!({
        "parameters": { "t": header("x-trace") },
        "securitySchemes": { "key": { "type": "apiKey", "in": "header", "name": "x-key" } },
    });
    let schema = input_schema(&api).await;
    assert_eq!(schema["properties"], json!({ "X-Trace": {}, "name": {} }));
    assert_eq!(schema["required"], json!(["X-Trace", "name"]));
}

#[tokio::test]
async fn shared_references_keep_a_schema_linear() {
    let to = |level: u32| json!({ "$ref": format!("#/components/schemas/L{level}") });
    let mut api = with_body("application/json", to(0));
    for level in 0..=40 {
        api["components"]["schemas"][format!("L{level}")] =
            json!({ "properties": { "a": to((level + 1) % 41), "b": to((level + 1) % 41) } });
    }
    assert!(input_schema(&api).await.to_string().len() < 5000);
}
