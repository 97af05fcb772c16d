//! A JSON merge patch (RFC 7396), in which null removes a member.
//!
//! Descriptions give it the schema of the resource, which seldom says that its members may be null.

use std::collections::BTreeSet;

use gcs_contract::CapabilityContract;
use serde_json::Value;

use super::binding::{Body, BodySource};
use crate::shared::schema::allow_null;
use crate::shared::text::essence;

/// The media type under which `request_body` takes a merge patch, if it does.
pub(super) fn media_type_in(request_body: &Value) -> Option<String> {
    let mut offered = request_body["content"].as_object()?.keys();
    offered.find(|media_type| essence(media_type).ends_with("merge-patch+json")).cloned()
}

/// Whether a body would remove something if it were a merge patch.
pub(super) fn removes_something(body: &Value) -> bool {
    body.as_object().is_some_and(|members| {
        members.values().any(|member| member.is_null() || removes_something(member))
    })
}

/// Lets each member of `body` be null or left out, and tells the model what that does.
pub(super) fn allow_removal(contract: &mut CapabilityContract, body: &Body) {
    let schema = &mut contract.input_schema;
    let mut references = Vec::new();
    match &body.source {
        BodySource::Argument(name) => {
            loosen_members(&mut schema["properties"][name], &mut references)
        }
        BodySource::Fields(fields) => {
            for name in fields.values() {
                loosen(&mut schema["properties"][name], &mut references);
            }
        }
    }

    let mut seen = BTreeSet::new();
    while let Some(pointer) = references.pop() {
        if let Some(definition) = schema.pointer_mut(&pointer).filter(|_| seen.insert(pointer)) {
            loosen_members(definition, &mut references);
        }
    }

    let advice =
        "A field that is null is removed, so leave out those that should stay as they are.";
    contract.description = format!("{} {advice}", contract.description).trim_start().to_owned();
}

fn loosen(member: &mut Value, references: &mut Vec<String>) {
    loosen_members(member, references);

    let is_null = |option: &Value| option["type"] == "null";
    let has_null = member["anyOf"].as_array().is_some_and(|options| options.iter().any(is_null));
    if let Some(keywords) = member.as_object_mut().filter(|_| !has_null) {
        *member = allow_null(std::mem::take(keywords));
    }
}

/// An array is replaced as a whole, so its items stay as they are.
fn loosen_members(schema: &mut Value, references: &mut Vec<String>) {
    let Some(keywords) = schema.as_object_mut() else { return };
    // What the whole resource must have, a patch need not repeat.
    keywords.remove("required");
    // Without that, several alternatives may fit.
    if !keywords.contains_key("anyOf")
        && let Some(alternatives) = keywords.remove("oneOf")
    {
        keywords.insert("anyOf".into(), alternatives);
    }

    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("$ref", Value::String(target)) => {
                references.extend(target.strip_prefix('#').map(str::to_owned));
            }
            ("properties" | "patternProperties", Value::Object(members)) => {
                members.values_mut().for_each(|member| loosen(member, references));
            }
            ("additionalProperties", member) => loosen(member, references),
            ("allOf" | "anyOf" | "oneOf", Value::Array(parts)) => {
                parts.iter_mut().for_each(|part| loosen_members(part, references));
            }
            _ => {}
        }
    }
}
