//! Building the one request that a contract and its arguments stand for.

use gcs_contract::{CapabilityContract, HttpRequest, Result};
use serde_json::{Map, Value};

use super::binding::{self, Binding, BodySource, Location, Parameter, Style};
use super::{encode, style};
use crate::shared::api::{self, invalid_arguments as invalid};

pub(super) fn build(contract: &CapabilityContract, arguments: &Value) -> Result<HttpRequest> {
    let (binding, base): (Binding, _) =
        (crate::shared::settings::binding_of(contract)?, api::base_of(contract)?);
    let mut request = HttpRequest::new(&binding.method, "");
    let (template, fixed_query) = binding.path.split_once('?').unwrap_or((&binding.path, ""));
    let mut query: Vec<_> =
        Some(fixed_query.to_owned()).into_iter().filter(|fixed| !fixed.is_empty()).collect();
    let mut cookies = Vec::new();
    for parameter in &binding.parameters {
        let Some(value) = arguments.get(&parameter.argument).filter(|value| !value.is_null())
        else {
            continue;
        };
        match parameter.location {
            Location::Path => {}
            Location::Query => query.extend(own_pairs(&binding, parameter, value)?),
            Location::Cookie => cookies.extend(own_pairs(&binding, parameter, value)?),
            Location::Header => {
                request = request.with_header(&parameter.name, style::inline(parameter, value)?)
            }
        }
    }
    let path = fill_path(template.trim_start_matches('/'), &binding, arguments)?;
    let mut url = url::Url::parse(&format!("{base}/{path}"))
        .map_err(|error| invalid(format!("the URL is malformed: {error}")))?;
    if !query.is_empty() {
        url.set_query(Some(&query.join("&")));
    }
    request.url = url.into();
    if !cookies.is_empty() {
        request = request.with_header("cookie", cookies.join("; "));
    }
    if let Some(accept) = binding.hints.accept {
        request = request.with_header("accept", accept);
    }
    if let Some(mut declared) = binding.body
        && let Some(value) = body_value(&declared, arguments)
    {
        if let Some(media_type) = binding.hints.merge_patch_type
            && super::merge_patch::removes_something(&value)
        {
            declared.content_type = media_type;
        }
        request = encode::add_body(request, &declared, &value)?;
    }
    Ok(api::with_credentials(request, contract))
}

/// An exploded object's keys become parameters, and must not stand in for any that is declared.
fn own_pairs(binding: &Binding, parameter: &Parameter, value: &Value) -> Result<Vec<String>> {
    let spreads = parameter.explode
        && !matches!(parameter.style, Style::DeepObject | Style::Json | Style::Whole);
    let fixed = binding.path.split(['?', '&']).skip(1).filter_map(|pair| pair.split('=').next());
    let others = (binding.parameters.iter()).filter(|other| {
        other.location == parameter.location && other.argument != parameter.argument
    });
    let taken: Vec<_> = fixed.chain(others.map(|other| other.name.as_str())).collect();
    for key in value.as_object().filter(|_| spreads).into_iter().flat_map(Map::keys) {
        let base = key.split('[').next().unwrap_or(key).trim();
        if taken
            .iter()
            .any(|name| name.eq_ignore_ascii_case(key) || name.eq_ignore_ascii_case(base))
        {
            return Err(invalid(format!(
                "{} cannot set {key:?}, which is a parameter of its own",
                parameter.argument
            )));
        }
    }
    style::pairs(parameter, value)
}

/// Each value stays inside its segment unless it is greedy, and no segment may vanish or climb.
fn fill_path(template: &str, binding: &Binding, arguments: &Value) -> Result<String> {
    let mut segments = Vec::new();
    for pattern in template.split('/') {
        let mut segment = pattern.to_owned();
        for parameter in
            binding.parameters.iter().filter(|parameter| parameter.location == Location::Path)
        {
            let placeholder = format!("{{{}}}", parameter.name);
            if !segment.contains(&placeholder) {
                continue;
            }

            let mut value = style::inline(parameter, &arguments[&parameter.argument])?;
            if binding.hints.greedy.contains(&parameter.name) {
                value = value.replace("%2F", "/").trim_start_matches('/').into();
            }
            segment = segment.replace(&placeholder, &value);

            // Some servers decode `%2F` before they resolve dots.
            let climbs =
                segment.replace("%5C", "/").replace("%2F", "/").split('/').any(|part| part == "..");
            if value.is_empty() || segment.split('/').any(|part| part == ".") || climbs {
                return Err(invalid(format!(
                    "{} is part of a path, so it cannot be empty, `.` or `..`",
                    parameter.argument
                )));
            }
        }
        segments.push(segment);
    }
    Ok(segments.join("/"))
}

fn body_value(body: &binding::Body, arguments: &Value) -> Option<Value> {
    match &body.source {
        BodySource::Argument(name) => arguments.get(name).cloned(),
        BodySource::Fields(fields) => {
            let given = fields
                .iter()
                .filter_map(|(field, name)| Some((field.clone(), arguments.get(name)?.clone())));
            let members: Map<_, _> = given.collect();
            (body.required || !members.is_empty()).then(|| members.into())
        }
    }
}
