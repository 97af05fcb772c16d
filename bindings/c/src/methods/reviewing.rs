//! Deciding on contracts exactly as they were shown.

use std::collections::HashSet;

use gcs_capability::host::{reach_of, reveal_text};
use gcs_capability::{Admin, CatalogEntry, Digest, Error, ErrorKind, Pattern, Result, Shown};
use serde_json::{Value, json};

/// `entry`, with a `text` for a person, and the token `shown` by which a decision names it.
pub(super) fn for_review(entry: &CatalogEntry) -> Result<Value> {
    let mut written = json!(entry);
    written["shown"] = shown(entry)?.into();
    written["text"] = in_words(entry).into();
    Ok(written)
}

fn in_words(entry: &CatalogEntry) -> String {
    let contract = &entry.contract;
    let mut lines = vec![format!("{} ({})", contract.route(), contract.operation.class)];

    let description = ("description", contract.description.clone());
    for (label, text) in std::iter::once(description).chain(reach_of(&[entry])) {
        // On one line, so that a provider's words cannot pass for another of ours.
        lines.push(format!("{label}: {}", reveal_text(&text).replace('\n', " ")));
    }
    lines.join("\n")
}

/// The entries that `texts` name. Fails if one has changed since, or is gone.
pub(super) async fn as_shown(admin: &Admin, texts: &[String]) -> Result<Vec<CatalogEntry>> {
    let mut wanted: HashSet<_> = texts.iter().map(String::as_str).collect();

    let mut entries = Vec::new();
    for entry in admin.list(&Pattern::all()).await?.entries {
        if wanted.remove(&*shown(&entry)?) {
            entries.push(entry);
        }
    }

    match wanted.into_iter().next() {
        Some(text) => Err(Error::new(
            ErrorKind::Conflict,
            format!("{text:.200} is not as it was shown; list it again"),
        )),
        None => Ok(entries),
    }
}

fn shown(entry: &CatalogEntry) -> Result<String> {
    Ok(format!("{}#{}", entry.contract.route(), Digest::sha256_of(&Shown::contract(entry)?)?))
}
