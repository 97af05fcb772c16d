//! Capability ids for discovered operations.

use std::collections::HashMap;

use gcs_contract::{CapabilityId, Digest, ProviderId, Result};
use heck::ToSnakeCase;

/// Leaves room in an id for its provider and for a suffix that tells it from another.
const MAX_OPERATION_BYTES: usize = 160;

/// An operation's name as the tail of an id: `Items/createDraft` becomes `items.create_draft`. It
/// is empty if nothing of the name is ASCII.
pub(crate) fn dotted(name: &str) -> String {
    let ascii = name.replace(|character: char| !character.is_ascii(), " ");
    let parts = ascii.split(['/', '.']).map(ToSnakeCase::to_snake_case);
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();

    let mut dotted = parts.join(".");
    dotted.truncate(MAX_OPERATION_BYTES);
    dotted.trim_end_matches('.').to_owned()
}

/// An id for each `(dotted name, source name)`, which does not depend on their order.
///
/// Where names collide, each gets a suffix from the hash of its source name.
pub(crate) fn assign_ids(
    provider: &ProviderId,
    operations: &[(String, String)],
) -> Vec<Result<CapabilityId>> {
    let mut uses = HashMap::<&str, usize>::new();
    for (name, _) in operations {
        *uses.entry(name).or_default() += 1;
    }

    let provider = dotted(provider.as_str());
    let id_of = |(name, source): &(String, String)| {
        let suffix = || Digest::sha256(source.as_bytes()).short()[..8].to_owned();
        let id = if name.is_empty() {
            format!("{provider}.operation_{}", suffix())
        } else if uses.get(name.as_str()) == Some(&1) {
            format!("{provider}.{name}")
        } else {
            format!("{provider}.{name}_{}", suffix())
        };
        id.parse()
    };
    operations.iter().map(id_of).collect()
}
