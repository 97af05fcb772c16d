//! All that a server lists, from the server or from a saved answer.

use std::collections::HashSet;
use std::sync::Weak;

use gcs_contract::{Error, ErrorKind, Result, SourceKind};
use gcs_intermediary::{Limits, Skipped};
use rmcp::model::ErrorCode;
use serde_json::{Value, json};

use super::session::Session;

const MAX_PAGES: usize = 1000;

/// Each list: what it holds, the feature that advertises it, its method, and its field.
const LISTS: [(SourceKind, &str, &str, &str); 4] = [
    (SourceKind::Operation, "tools", "tools/list", "tools"),
    (SourceKind::Resource, "resources", "resources/list", "resources"),
    (SourceKind::ResourceTemplate, "resources", "resources/templates/list", "resourceTemplates"),
    (SourceKind::Prompt, "prompts", "prompts/list", "prompts"),
];

pub(super) type Listing = Vec<(SourceKind, Value)>;

pub(super) async fn fetch(
    session: &Session,
    limits: &Limits,
    skipped: &mut Vec<Skipped>,
) -> Result<Listing> {
    let (features, mut listing, mut bytes) = (session.features(), Listing::new(), 0);
    for (kind, _, method, field) in
        LISTS.into_iter().filter(|(_, feature, ..)| !features[feature].is_null())
    {
        let (mut params, mut cursors) = (json!({}), HashSet::new());
        loop {
            let mut page = match session.request(method, params, Weak::new()).await? {
                Ok(page) => page,
                // Many servers advertise resources and have no templates.
                Err(error) if error.code == ErrorCode::METHOD_NOT_FOUND => break,
                Err(error) => {
                    let why = format!(
                        "the server answered {method} with error {}\n  {:.500}",
                        error.code.0, error.message
                    );
                    if kind == SourceKind::Operation {
                        return Err(Error::new(ErrorKind::Provider, why));
                    }
                    skipped.push(Skipped::new(field, why));
                    break;
                }
            };
            bytes += page.to_string().len();
            listing.extend(items(&mut page, field).map(|item| (kind, item)));
            if listing.len() > limits.max_operations {
                return Err(Error::limit(
                    "the server lists too much",
                    "max_operations",
                    limits.max_operations,
                ));
            }
            if bytes > limits.max_description_bytes {
                return Err(Error::limit(
                    "the server's lists are too large",
                    "max_description_bytes",
                    limits.max_description_bytes,
                ));
            }
            let Some(cursor) = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty())
            else {
                break;
            };
            if !cursors.insert(cursor.to_owned()) {
                break;
            }
            if cursors.len() > MAX_PAGES {
                return Err(Error::new(
                    ErrorKind::LimitExceeded,
                    format!("the server's {method} has more than {MAX_PAGES} pages"),
                ));
            }
            params = json!({ "cursor": cursor });
        }
    }

    if let Some(text) = session.instructions().filter(|text| !text.trim().is_empty()) {
        listing.push((
            SourceKind::Instructions,
            json!({ "name": "instructions", "description": text }),
        ));
    }
    Ok(listing)
}

/// Takes a result, the whole JSON-RPC response, or the bare list of tools.
pub(super) fn saved(mut document: Value) -> Result<Listing> {
    let mut result = match document.get_mut("result").map(Value::take) {
        Some(result) => result,
        None if document.is_array() => json!({ "tools": document }),
        None => document,
    };
    if !LISTS.iter().any(|(.., field)| result[field].is_array()) {
        return Err(Error::invalid("it is not a saved tools/list result: it has no list of tools"));
    }
    Ok(LISTS
        .into_iter()
        .flat_map(|(kind, .., field)| items(&mut result, field).map(move |item| (kind, item)))
        .collect())
}

fn items(page: &mut Value, field: &str) -> std::vec::IntoIter<Value> {
    page.get_mut(field)
        .and_then(Value::as_array_mut)
        .map(std::mem::take)
        .unwrap_or_default()
        .into_iter()
}
