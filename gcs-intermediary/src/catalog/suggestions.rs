//! Guessing which capability somebody meant.

use gcs_contract::{CapabilityId, Result};

use super::stored::Catalog;
use super::stored_entry::StoredEntry;
use crate::store::{keys, records};

const MAX_SUGGESTIONS: usize = 3;
/// No id is longer, and comparing costs the product of the two lengths.
const MAX_NAME_CHARS: usize = 255;

/// Which entries may be suggested.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Among {
    /// For a model, which must not hear of what nobody has approved.
    Running,
    All,
}

/// The ids that are closest to `name`, the closest first.
pub(crate) async fn similar(
    catalog: &Catalog,
    name: &str,
    among: Among,
) -> Result<Vec<CapabilityId>> {
    let capability = name.split('@').next().unwrap_or(name);
    let name: String = capability.chars().take(MAX_NAME_CHARS).collect();
    let name = name.to_lowercase().replace('*', "");

    // Keys are scored first, so that only the best few entries need to be read and verified.
    let mut scored = Vec::new();
    for record in records::scan_all(catalog.store(), keys::entries(&catalog.tenant)).await? {
        if let Some(route) = keys::route_of(&record.key)
            && let Some(score) = likeness(&name, route.capability().as_str())
        {
            scored.push((score, record));
        }
    }
    scored.sort_by(|(one, _), (other, _)| other.total_cmp(one));

    let mut similar = Vec::new();
    for (_, record) in scored {
        let Ok(entry) = records::decode::<StoredEntry>(&record).map(|entry| entry.value) else {
            continue;
        };
        if entry.available
            && !similar.contains(&entry.capability_id)
            && (among == Among::All || catalog.state_of(&entry).runs())
        {
            similar.push(entry.capability_id);
        }
        if similar.len() == MAX_SUGGESTIONS {
            break;
        }
    }
    Ok(similar)
}

/// High for a misspelling, and for an id of which `name` is a part; `None` if it is neither.
fn likeness(name: &str, id: &str) -> Option<f64> {
    let spelling = strsim::normalized_levenshtein(name, id);
    if name.len() >= 3 && id.contains(name) {
        return Some(spelling + 0.3);
    }
    (spelling >= 0.7).then_some(spelling)
}
