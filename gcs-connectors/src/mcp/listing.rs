//! All that a server lists, from the server or from a saved answer.

use std::collections::HashSet;
use std::sync::Weak;
use std::time::Duration;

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
    let mut freshness_ms = None;
    for (kind, _, method, field) in
        LISTS.into_iter().filter(|(_, feature, ..)| !features[feature].is_null())
    {
        let (mut params, mut cursors) = (json!({}), HashSet::new());
        loop {
            let is_after_empty_cursor = params["cursor"] == "";
            let mut page = match session.request(method, params, Weak::new()).await? {
                Ok(page) => page,
                // An empty cursor is a cursor, but some servers end their list with one.
                Err(_) if is_after_empty_cursor => break,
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
            // A server that meant an empty cursor as the end starts again from its first page.
            let has_started_over = is_after_empty_cursor
                && listing.iter().any(|(listed, item)| *listed == kind && *item == page[field][0]);
            if has_started_over {
                break;
            }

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
            if let Some(ttl_ms) = page["ttlMs"].as_u64().filter(|ttl_ms| *ttl_ms > 0) {
                freshness_ms = freshness_ms.into_iter().chain([ttl_ms]).min();
            }

            let Some(cursor) = page["nextCursor"].as_str() else { break };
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

    if let Some(freshness_ms) = freshness_ms {
        session.changes.expire_after(Duration::from_millis(freshness_ms));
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
