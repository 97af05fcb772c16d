//! An operation's path, query, header and cookie parameters.

use std::collections::BTreeMap;

use gcs_contract::{Error, Result};
use openapiv3::{PathStyle, QueryStyle};
use serde_json::{Value, json};

use super::arguments::Arguments;
use super::binding::{Location, Parameter, Style};
use crate::shared::schema::Document;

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

/// `path` with its variables as OpenAPI writes them, and the names of those that were in its query.
///
/// Documents also have `/:id`, `/{name=items/*}`, `?q={q}`, and a fragment only to list a path twice.
pub(super) fn plain_path(
    document: &Document,
    owners: [&Value; 2],
    path: &str,
) -> (String, Vec<String>) {
    let path = path.split('#').next().unwrap_or_default();
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    let listed = owners.into_iter().filter_map(|owner| owner["parameters"].as_array()).flatten();
    let declared: Vec<_> = listed
        .filter_map(|it| document.follow(it).ok().filter(|it| it["in"] == "path")?["name"].as_str())
        .collect();
    let braced = |segment: &str| {
        segment
            .strip_prefix(':')
            .filter(|name| declared.contains(name))
            .map_or_else(|| segment.to_owned(), |name| format!("{{{name}}}"))
    };
    let mut plain = path.split('/').map(braced).collect::<Vec<_>>().join("/");
    for (name, pattern) in
        path.split('{').skip(1).filter_map(|rest| rest.split_once('}')?.0.split_once('='))
    {
        let mut numbers =
            (1..).map(|number| if number == 1 { String::new() } else { format!("_{number}") });
        let segments = pattern.split('/').map(|it| {
            if it.starts_with('*') {
                format!("{{{name}{}}}", numbers.next().unwrap_or_default())
            } else {
                it.into()
            }
        });
        plain = plain
            .replace(&format!("{{{name}={pattern}}}"), &segments.collect::<Vec<_>>().join("/"));
    }
    let (variable, fixed): (Vec<_>, Vec<_>) =
        query.split('&').filter(|it| !it.is_empty()).partition(|pair| pair.contains("={"));
    if !fixed.is_empty() {
        plain = format!("{plain}?{}", fixed.join("&"));
    }
    (
        plain,
        variable.into_iter().filter_map(|pair| pair.split('=').next()).map(Into::into).collect(),
    )
}

/// The variables of `path` whose values keep their slashes, by their names in its [plain form](plain_path).
///
/// OpenAPI has no word for that, so each generator has its own.
pub(super) fn greedy(document: &Document, owners: [&Value; 2], path: &str) -> Vec<String> {
    const FLAGS: [&str; 3] = ["allowReserved", "x-ms-skip-url-encoding", "x-multi-segment"];

    let mut names = Vec::new();
    for variable in path.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
        match variable.split_once('=') {
            Some((name, pattern)) if pattern.ends_with("**") => {
                let count = pattern.split('/').filter(|segment| segment.starts_with('*')).count();
                names.push(if count > 1 { format!("{name}_{count}") } else { name.into() });
            }
            None if variable.starts_with(['+', '*'])
                || variable.ends_with(['+', '*'])
                || variable.ends_with(":path")
                || variable.ends_with(":.*")
                || variable.ends_with(":.+") =>
            {
                names.push(variable.into());
            }
            _ => {}
        }
    }

    let listed = owners.into_iter().filter_map(|owner| owner["parameters"].as_array()).flatten();
    for parameter in listed.filter_map(|parameter| document.follow(parameter).ok()) {
        if parameter["in"] == "path" && FLAGS.iter().any(|flag| parameter[flag] == true) {
            names.extend(name_of(parameter));
        }
    }
    names.sort();
    names.dedup();
    names
}

/// `owners` are the path item and then the operation, whose parameters win.
pub(super) fn bind(
    document: &Document,
    owners: [&Value; 2],
    (path, in_query): (&str, &[String]),
    credentials: &[Key],
    arguments: &mut Arguments<'_, '_>,
) -> Result<Vec<Parameter>> {
    let variables: Vec<_> =
        path.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)).collect();
    let undeclared: Vec<_> = variables
        .iter()
        .map(|name| json!({ "name": name, "in": "path", "schema": { "type": "string" } }))
        .chain(in_query.iter().map(|name| json!({ "name": name, "in": "query", "required": true })))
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
        .map(|((location, _), parameter)| bind_one(document, parameter, location, arguments))
        .collect()
}

pub(super) fn name_of(parameter: &Value) -> Result<String> {
    match parameter.get("name") {
        Some(Value::String(name)) => Ok(name.clone()),
        Some(name @ (Value::Number(_) | Value::Bool(_))) => Ok(name.to_string()),
        _ => Err(Error::invalid("a parameter has no name")),
    }
}

fn key_of(parameter: &Value) -> Result<Key> {
    let name = name_of(parameter)?;
    match parameter.get("in").and_then(Value::as_str) {
        Some("path") => Ok((Location::Path, name)),
        Some("query" | "querystring") => Ok((Location::Query, name)),
        Some("header") => Ok((Location::Header, name.to_ascii_lowercase())),
        Some("cookie") => Ok((Location::Cookie, name)),
        _ => Err(Error::invalid(format!(
            "the parameter {name:?} is not in the path, query, header or cookie"
        ))),
    }
}

fn bind_one(
    document: &Document,
    declared: &Value,
    location: Location,
    arguments: &mut Arguments<'_, '_>,
) -> Result<Parameter> {
    let mut parameter = styled(name_of(declared)?, location, declared);
    let content = declared["content"]
        .as_object()
        .and_then(|content| content.iter().min_by_key(|(name, _)| *name));
    let is_whole = declared["in"] == "querystring";
    match content.map(|(media_type, _)| media_type) {
        Some(media_type) if is_whole && media_type.contains("urlencoded") => {}
        _ if is_whole => parameter.style = Style::Whole,
        Some(media_type) if media_type.contains("json") => parameter.style = Style::Json,
        _ => {}
    }
    let schema = &content.map_or(Ok(declared), |(_, media)| document.follow(media))?["schema"];
    let required = declared["required"] == true
        || declared["required"] == "true"
        || location == Location::Path;
    parameter.argument = arguments.add(
        &parameter.name,
        location.as_str(),
        schema,
        declared["description"].as_str(),
        required,
    );
    Ok(parameter)
}

/// How `declared`, a parameter or a form field's encoding, is written. It has no argument yet.
pub(super) fn styled(name: String, location: Location, declared: &Value) -> Parameter {
    // `openapiv3` drops schema keywords that it does not know, so it is given the structure only.
    let structure =
        json!({ "name": name, "in": location.as_str(), "schema": {}, "style": declared["style"] });
    let style = match (serde_json::from_value(structure), declared["style"].as_str()) {
        (Ok(openapiv3::Parameter::Query { style: QueryStyle::DeepObject, .. }), _) => {
            Style::DeepObject
        }
        (Ok(openapiv3::Parameter::Path { style: PathStyle::Label, .. }), _) => Style::Label,
        (Ok(openapiv3::Parameter::Path { style: PathStyle::Matrix, .. }), _) => Style::Matrix,
        // Swagger 2.0 allows these anywhere.
        (_, Some("spaceDelimited")) => Style::SpaceDelimited,
        (_, Some("tabDelimited")) => Style::TabDelimited,
        (_, Some("pipeDelimited")) => Style::PipeDelimited,
        (_, Some("cookie")) if location == Location::Cookie => Style::Cookie,
        _ if matches!(location, Location::Query | Location::Cookie) => Style::Form,
        _ => Style::Simple,
    };
    Parameter {
        argument: String::new(),
        name,
        location,
        style,
        explode: declared["explode"]
            .as_bool()
            .unwrap_or(matches!(style, Style::Form | Style::Cookie)),
        allow_reserved: location == Location::Query && declared["allowReserved"] == true,
    }
}
