//! Reading a description.

use gcs_contract::{Error, ErrorKind, Result, json};
use gcs_intermediary::Limits;
use gcs_intermediary::files::{NOT_UTF_8, decode_text};
use serde_json::Value;

/// Any JSON or YAML.
pub(super) fn parse(bytes: &[u8], limits: &Limits) -> Result<Value> {
    let text = decode_text(bytes).ok_or_else(|| unusable(NOT_UTF_8))?;
    match text.trim_start().chars().next() {
        None => Err(unusable("it is empty")),
        Some('<') => {
            Err(unusable("it is an HTML or XML page, perhaps a sign-in or documentation page"))
        }
        // YAML's flow style also starts like this, and forgives comments and trailing commas.
        Some('{' | '[') => {
            json::parse(text.as_bytes(), limits.max_nesting).or_else(|error| match error.kind() {
                ErrorKind::LimitExceeded => Err(error),
                _ if error.message().starts_with("EOF") => {
                    Err(unusable(&format!("its JSON is cut short: {error}")))
                }
                _ => parse_yaml(&text, limits)
                    .map_err(|_| unusable(&format!("it is not valid JSON: {error}"))),
            })
        }
        Some('/') if text.trim_start().starts_with("//") || text.trim_start().starts_with("/*") => {
            Err(unusable("it starts with a comment, which JSON does not allow"))
        }
        Some(_) => parse_yaml(&text, limits),
    }
}

fn parse_yaml(text: &str, limits: &Limits) -> Result<Value> {
    crate::shared::yaml::parse(text, limits).map_err(|error| match error {
        message if message.to_lowercase().contains("depth") => {
            Error::limit("the description is nested too deeply", "max_nesting", limits.max_nesting)
        }
        message => unusable(&format!("it is not valid YAML: {message}")),
    })
}

pub(super) fn check_format(root: &Value) -> Result<()> {
    let version =
        |key| root.get(key).map(|version: &Value| version.to_string().trim_matches('"').to_owned());
    let unsupported = |what: String| {
        Err(Error::new(
            ErrorKind::Unsupported,
            format!(
                "the description is {what}, and only Swagger 2.0 and OpenAPI 3 are read; convert it first"
            ),
        ))
    };
    match (version("openapi"), version("swagger").or_else(|| version("swaggerVersion"))) {
        (Some(version), _) | (_, Some(version)) if version.starts_with(['2', '3']) => {
            let has_content =
                ["paths", "webhooks", "components"].iter().any(|it| root[it].is_object());
            if has_content {
                Ok(())
            } else {
                Err(unusable("it has no `paths`; perhaps it is cut short"))
            }
        }
        (Some(version), _) => unsupported(format!("OpenAPI {version}")),
        (_, Some(version)) => unsupported(format!("Swagger {version}")),
        _ if [root, &root["collection"]]
            .iter()
            .any(|it| it.get("item").is_some() && it.get("info").is_some()) =>
        {
            unsupported("a Postman collection".into())
        }
        _ if root.get("asyncapi").is_some() => unsupported("an AsyncAPI document".into()),
        _ => Err(unusable("it has no `openapi` or `swagger` field")),
    }
}

fn unusable(why: &str) -> Error {
    Error::invalid(format!("the description is not an OpenAPI document: {why}"))
}
