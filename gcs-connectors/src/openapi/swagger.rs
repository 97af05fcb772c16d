//! Swagger 2.0 in the terms of OpenAPI 3.
//!
//! Operations are converted one by one and the document stays as it is, so that its references hold.

use gcs_contract::Result;
use serde_json::{Map, Value, json};

use super::parameters::name_of;
use crate::shared::schema::Document;

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

pub(super) fn is_swagger(root: &Value) -> bool {
    root.get("swagger").is_some() && root.get("openapi").is_none()
}

pub(super) fn add_servers(root: &mut Value) {
    if is_swagger(root) {
        root["servers"] = servers(root, &root["schemes"]);
    }
}

fn servers(root: &Value, schemes: &Value) -> Value {
    let base = root["basePath"].as_str().unwrap_or_default().trim_start_matches('/');
    let Some(host) = root["host"].as_str().filter(|host| !host.is_empty()) else {
        return json!([{ "url": format!("/{base}") }]);
    };
    let listed = |scheme: &&str| schemes.as_array().is_some_and(|all| all.contains(&json!(scheme)));
    let scheme = ["https", "http"].into_iter().find(listed).map(|it| format!("{it}:"));
    let origin = if host.contains("://") {
        host.to_owned()
    } else {
        format!("{}//{host}", scheme.unwrap_or_default())
    };
    json!([{ "url": format!("{}/{base}", origin.trim_end_matches('/')) }])
}

/// The operation's `parameters` (with those of its path), `requestBody`, `responses` and `servers`.
pub(super) fn upgrade(document: &Document, item: &Value, operation: &Value) -> Result<Value> {
    let root = document.root();
    let media_types = |field: &str| {
        let listed = [operation, root]
            .into_iter()
            .find_map(|owner| owner[field].as_array().filter(|it| !it.is_empty()));
        listed.map_or_else(
            || vec!["application/json"],
            |all| all.iter().filter_map(Value::as_str).collect(),
        )
    };
    let content = |media_types: &[&str], media: Value| {
        Value::from_iter(media_types.iter().map(|it| (it.to_string(), media.clone())))
    };
    let (mut parameters, mut fields, mut body) = (Vec::new(), Map::new(), Value::Null);
    for parameter in
        [item, operation].into_iter().filter_map(|owner| owner["parameters"].as_array()).flatten()
    {
        let parameter = document.follow(parameter)?;
        match parameter["in"].as_str() {
            Some("body") => {
                body = json!({
                    "required": parameter["required"],
                    "description": parameter["description"],
                    "content": content(&media_types("consumes"), json!({ "schema": parameter["schema"] })),
                });
            }
            Some("formData") => drop(fields.insert(name_of(parameter)?, parameter.clone())),
            _ => {
                let mut upgraded = style_of(parameter);
                for field in ["name", "in", "required", "description"] {
                    upgraded[field] = parameter[field].clone();
                }
                upgraded["schema"] = schema_of(parameter);
                parameters.push(upgraded);
            }
        }
    }
    if body.is_null() && !fields.is_empty() {
        let takes = |wanted: &str| media_types("consumes").iter().any(|it| it.starts_with(wanted));
        let has_file =
            fields.values().any(|it| it["type"] == "file" || it["items"]["type"] == "file");
        let media_type =
            if has_file || (takes(MULTIPART) && !takes(FORM)) { MULTIPART } else { FORM };
        let each = |convert: fn(&Value) -> Value| {
            Value::from_iter(fields.iter().map(|(name, it)| (name.clone(), convert(it))))
        };
        let required: Vec<_> =
            fields.iter().filter(|(_, it)| it["required"] == true).map(|(name, _)| name).collect();
        let schema =
            json!({ "type": "object", "properties": each(schema_of), "required": required });
        let media = json!({ "schema": schema, "encoding": each(style_of) });
        body =
            json!({ "required": !required.is_empty(), "content": content(&[media_type], media) });
    }
    let responses = operation["responses"].as_object().into_iter().flatten().filter_map(|(status, response)| {
        let schema = document.follow(response).ok()?.get("schema")?;
        Some((status.clone(), json!({ "content": content(&media_types("produces"), json!({ "schema": schema })) })))
    });
    let own_servers =
        operation.get("schemes").filter(|it| it.is_array()).map(|schemes| servers(root, schemes));
    Ok(
        json!({ "parameters": parameters, "requestBody": body, "responses": Value::from_iter(responses), "servers": own_servers }),
    )
}

/// A parameter has its schema's keywords among its own, and the converter drops the others.
fn schema_of(parameter: &Value) -> Value {
    parameter.get("schema").filter(|_| parameter.get("type").is_none()).unwrap_or(parameter).clone()
}

fn style_of(parameter: &Value) -> Value {
    let style = match parameter["collectionFormat"].as_str() {
        Some("ssv") => json!("spaceDelimited"),
        Some("tsv") => json!("tabDelimited"),
        Some("pipes") => json!("pipeDelimited"),
        _ => Value::Null,
    };
    let is_joined = parameter["type"] == "array" && parameter["collectionFormat"] != "multi";
    json!({ "style": style, "explode": is_joined.then_some(false) })
}
