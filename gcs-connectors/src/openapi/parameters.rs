//! An operation's path, query, header and cookie parameters.

use std::collections::BTreeMap;

use gcs_contract::{Error, Placement, Result};
use openapiv3::{PathStyle, QueryStyle};
use serde_json::{Value, json};

use super::arguments::Arguments;
use super::binding::{Location, Parameter, Style};
use crate::schema::Document;

/// The client sets these, and OpenAPI says to ignore the first three as parameters.
const MANAGED_HEADERS: [&str; 11] = [
    "accept",
    "authorization",
    "content-type",
    "accept-encoding",
    "connection",
    "content-length",
    "cookie",
    "expect",
    "host",
    "transfer-encoding",
    "upgrade",
];

/// Identifies a parameter. A header's name is in lower case.
pub(super) type Key = (Location, String);

/// The parameters that carry credentials, which a model is never asked for.
pub(super) fn credential_keys(document: &Document, configured: Option<&Placement>) -> Vec<Key> {
    let schemes = document.root().pointer("/components/securitySchemes").and_then(Value::as_object);
    let declared = schemes
        .into_iter()
        .flatten()
        .filter_map(|(_, scheme)| key_of(document.follow(scheme).ok()?).ok());
    let configured = match configured {
        Some(Placement::Header(name)) => Some((Location::Header, name.to_ascii_lowercase())),
        Some(Placement::Query(name)) => Some((Location::Query, name.clone())),
        Some(Placement::Cookie(name)) => Some((Location::Cookie, name.clone())),
        _ => None,
    };
    declared.chain(configured).collect()
}

/// `owners` are the path item and then the operation, whose parameters win.
pub(super) fn bind(
    document: &Document,
    owners: [&Value; 2],
    path: &str,
    credentials: &[Key],
    arguments: &mut Arguments<'_, '_>,
) -> Result<Vec<Parameter>> {
    let variables: Vec<_> =
        path.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)).collect();
    let undeclared: Vec<_> = variables
        .iter()
        .map(|name| json!({ "name": name, "in": "path", "schema": { "type": "string" } }))
        .collect();
    let listed =
        owners.into_iter().filter_map(|owner| owner.get("parameters")?.as_array()).flatten();
    let mut declared = BTreeMap::new();
    for parameter in undeclared.iter().chain(listed) {
        let parameter = document.follow(parameter)?;
        declared.insert(key_of(parameter)?, parameter);
    }
    declared.retain(|key @ (location, name), _| match location {
        Location::Path => variables.contains(&name.as_str()),
        Location::Header if MANAGED_HEADERS.contains(&name.as_str()) => false,
        _ => !credentials.contains(key),
    });
    declared
        .into_iter()
        .map(|((location, _), parameter)| bind_one(parameter, location, arguments))
        .collect()
}

fn key_of(parameter: &Value) -> Result<Key> {
    let name = match parameter.get("name") {
        Some(Value::String(name)) => name.clone(),
        Some(name @ (Value::Number(_) | Value::Bool(_))) => name.to_string(),
        _ => return Err(Error::invalid("a parameter has no name")),
    };
    match parameter.get("in").and_then(Value::as_str) {
        Some("path") => Ok((Location::Path, name)),
        Some("query") => Ok((Location::Query, name)),
        Some("header") => Ok((Location::Header, name.to_ascii_lowercase())),
        Some("cookie") => Ok((Location::Cookie, name)),
        _ => Err(Error::invalid(format!(
            "the parameter {name:?} is not in the path, query, header or cookie"
        ))),
    }
}

fn bind_one(
    declared: &Value,
    location: Location,
    arguments: &mut Arguments<'_, '_>,
) -> Result<Parameter> {
    let name =
        declared["name"].as_str().map_or_else(|| declared["name"].to_string(), str::to_owned);
    // `openapiv3` drops schema keywords that it does not know, so it is given the structure only.
    let mut structure = json!({ "name": name, "in": location.as_str(), "schema": {} });
    for field in ["required", "style", "explode", "allowReserved"] {
        if let Some(value) = declared.get(field).filter(|value| !value.is_null()) {
            structure[field] = value.clone();
        }
    }
    let parsed: openapiv3::Parameter = serde_json::from_value(structure)
        .map_err(|error| Error::invalid(format!("the parameter {name:?} is malformed: {error}")))?;
    let content = declared
        .get("content")
        .and_then(Value::as_object)
        .and_then(|content| content.iter().next());
    let (style, allow_reserved) = match &parsed {
        _ if content.is_some_and(|(media_type, _)| media_type.contains("json")) => {
            (Style::Json, false)
        }
        openapiv3::Parameter::Query { style, allow_reserved, .. } => {
            (query_style(style), *allow_reserved)
        }
        openapiv3::Parameter::Path { style: PathStyle::Label, .. } => (Style::Label, false),
        openapiv3::Parameter::Path { style: PathStyle::Matrix, .. } => (Style::Matrix, false),
        openapiv3::Parameter::Cookie { .. } => (Style::Form, false),
        _ => (Style::Simple, false),
    };
    let data = parsed.parameter_data();
    let schema = content.map_or(&declared["schema"], |(_, media)| &media["schema"]);
    let required = data.required || location == Location::Path;
    let argument =
        arguments.add(&name, location.as_str(), schema, declared["description"].as_str(), required);
    Ok(Parameter {
        argument,
        name,
        location,
        style,
        explode: data.explode.unwrap_or(style == Style::Form),
        allow_reserved,
    })
}

fn query_style(style: &QueryStyle) -> Style {
    match style {
        QueryStyle::Form => Style::Form,
        QueryStyle::SpaceDelimited => Style::SpaceDelimited,
        QueryStyle::PipeDelimited => Style::PipeDelimited,
        QueryStyle::DeepObject => Style::DeepObject,
    }
}
