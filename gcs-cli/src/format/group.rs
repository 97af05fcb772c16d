//! What a reviewer is told of a group of contracts.

use gcs_capability::CapabilityId;
use gcs_capability::host::ReviewGroup;
use gcs_capability::host::reach_of;
use gcs_capability::policy::RiskFlag;

use super::text::joined;

/// Labelled lines, in order and without repeats.
type Lines = std::collections::BTreeSet<(&'static str, String)>;

/// A group's line names at most this many of its contracts.
const MAX_EXAMPLES: usize = 4;
/// A risk's line names at most this many of the contracts that have it.
const MAX_AT_RISK: usize = 8;

/// The risks that a group's class and reach do not show, in words.
const RISKS: [(RiskFlag, &str); 4] = [
    (RiskFlag::Financial, "pays"),
    (RiskFlag::Communication, "sends"),
    (RiskFlag::Destructive, "destroys"),
    (RiskFlag::ExecutesCode, "runs code"),
];

/// Some of a group's contracts, such as "get, list and 12 more".
pub(crate) fn examples(group: &ReviewGroup) -> String {
    let ids: Vec<_> = group.entries.iter().map(|entry| &entry.contract.capability_id).collect();
    some_of(group, &ids, MAX_EXAMPLES)
}

/// Each risk of a group, as a verb, with the contracts that have it.
pub(crate) fn risks(group: &ReviewGroup) -> Vec<(&'static str, String)> {
    let mut lines = Vec::new();

    for (flag, verb) in RISKS {
        let Some(ids) = group.risks.get(&flag) else { continue };
        let which = if ids.len() == group.entries.len() {
            "every one".to_owned()
        } else {
            some_of(group, &ids.iter().collect::<Vec<_>>(), MAX_AT_RISK)
        };
        lines.push((verb, which));
    }
    lines
}

/// What every one of a connector's groups can reach, and for each group what it can reach besides.
pub(crate) fn shared_and_own_reach(groups: &[ReviewGroup]) -> (Lines, Vec<Lines>) {
    let reach = |group: &ReviewGroup| reach_of(&group.entries.iter().collect::<Vec<_>>());
    let each: Vec<_> = groups.iter().map(reach).collect();

    let mut shared = each.first().cloned().unwrap_or_default();
    shared.retain(|line| each.iter().all(|lines| lines.contains(line)));

    let own = each.iter().map(|lines| lines - &shared).collect();
    (shared, own)
}

/// The groups of each connector. They come in the order of their connectors.
pub(crate) fn by_connector(groups: &[ReviewGroup]) -> impl Iterator<Item = &[ReviewGroup]> {
    groups.chunk_by(|one, next| one.connector == next.connector)
}

/// At most `most` of the ids, without their provider and area, and how many were left out.
fn some_of(group: &ReviewGroup, ids: &[&CapabilityId], most: usize) -> String {
    let namespace = format!("{}.", group.area);

    // Ids are in order, so the first few would all start with the same verb.
    let step = (ids.len() / most).max(1);
    let named = ids.iter().step_by(step).take(most).map(|id| {
        let id = id.as_str();
        let operation = id.split_once('.').map_or(id, |(_provider, operation)| operation);
        operation.strip_prefix(&namespace).unwrap_or(operation)
    });

    match ids.len().saturating_sub(most) {
        0 => joined(named),
        more => format!("{} and {more} more", joined(named)),
    }
}
