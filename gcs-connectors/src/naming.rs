//! Capability ids for discovered operations.

use std::collections::HashMap;

use gcs_contract::{CapabilityId, Digest, ProviderId, Result};
use heck::ToSnakeCase;

/// Leaves room in an id for its provider and for a suffix that tells it from another.
const MAX_OPERATION_BYTES: usize = 160;

/// An operation's name as the dotted, snake-cased tail of an id; empty if nothing of it is ASCII.
pub(crate) fn dotted(name: &str) -> String {
    let ascii = name.replace(|character: char| !character.is_ascii(), " ");
    let parts = ascii.split(['/', '.']).map(ToSnakeCase::to_snake_case);
    let mut dotted = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".");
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
    let mut claims = HashMap::<&str, usize>::new();
    for (name, _) in operations {
        *claims.entry(name).or_default() += 1;
    }
    let provider = dotted(provider.as_str());
    let id = |(name, source): &(String, String)| {
        let suffix = || Digest::sha256(source.as_bytes()).short()[..8].to_owned();
        match claims.get(name.as_str()) {
            _ if name.is_empty() => format!("{provider}.operation_{}", suffix()).parse(),
            Some(1) => format!("{provider}.{name}").parse(),
            _ => format!("{provider}.{name}_{}", suffix()).parse(),
        }
    };
    operations.iter().map(id).collect()
}
