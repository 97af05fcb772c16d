//! Whether a result's structure says more than its text.

use std::borrow::Cow;

use gcs_contract::{SanitizedData, json};
use serde_json::Value;

/// The result's structure, unless it has none, or its text says the same.
pub fn distinct_structure(result: &SanitizedData) -> Option<&Value> {
    let structure = &result.structured_fields;
    if structure.is_null() || result.content_type.ends_with("json") {
        return None;
    }

    // MCP wants an object, so servers wrap any other result in one.
    let only_member = structure.as_object().filter(|members| members.len() == 1);
    let wrapped = only_member.and_then(|members| members.values().next());
    let text = &result.plain_text;
    if wrapped.is_some_and(|wrapped| wrapped == text) {
        return None;
    }

    let parsed = json::parse(text.as_bytes(), json::NESTING_CEILING).ok();
    let is_repeated = parsed.is_some_and(|parsed| parsed == *structure || wrapped == Some(&parsed));
    (!is_repeated).then_some(structure)
}

/// What a filter or a script works on: the result's JSON if it has any, and else its text.
pub fn data_of(result: &SanitizedData) -> Cow<'_, str> {
    if let Some(structure) = distinct_structure(result) {
        return structure.to_string().into();
    }

    // A command's text may have its error output after the JSON.
    let is_json = || json::is_well_formed(result.plain_text.as_bytes(), json::NESTING_CEILING);
    if result.content_type.ends_with("json")
        && !result.structured_fields.is_null()
        && is_json() == Ok(false)
    {
        return result.structured_fields.to_string().into();
    }
    result.plain_text.as_str().into()
}
