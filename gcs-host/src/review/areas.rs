//! The area of a provider's operations to which each contract belongs, such as `issues`.
//!
//! An area only arranges a review. It is no part of a contract, and no decision depends on it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::CapabilityContract;

/// An area with fewer contracts would save a reviewer nothing.
const MIN_AREA: usize = 3;
/// An area with more contracts is split by its paths, where that gives parts of a useful size.
const LARGE_AREA: usize = 60;
/// The useful size of such a part. A smaller area also joins one whose name starts its own.
const MIN_PART: usize = 10;

/// The area of the contracts that fit no other.
const OTHER: &str = "other";
/// The area of a connector that has no others.
const ALL: &str = "all";

/// Words of a name or a path that say what is done, or nothing, and not what it is done to.
const NOT_SUBJECTS: &str = "a add all an and api as at by call cancel check create delete do edit \
    fetch find for from generate get id in info into is list manage mcp me my new of on or post put \
    read remove rest run search set the to tool update with write";

/// The area of each of one connector's contracts, in their order.
pub(super) fn of(contracts: &[&CapabilityContract]) -> Vec<String> {
    let mut areas = by_structure(contracts).unwrap_or_else(|| by_nouns(contracts));
    join_related(&mut areas);

    let sizes = sizes(&areas);
    let has_areas = sizes.iter().any(|(area, size)| area != OTHER && *size >= MIN_AREA);
    for area in &mut areas {
        if !has_areas {
            *area = ALL.into();
        } else if sizes[area] < MIN_AREA {
            *area = OTHER.into();
        }
    }
    areas
}

/// The areas that the provider made itself: the namespaces of its ids, or else its paths.
fn by_structure(contracts: &[&CapabilityContract]) -> Option<Vec<String>> {
    let mut paths: Vec<_> = contracts.iter().map(|contract| path_of(contract)).collect();
    drop_shared_start(&mut paths);

    let is_majority = |number: usize| number * 2 > contracts.len();
    let namespaces: Vec<_> = contracts.iter().map(|contract| namespace_of(contract)).collect();
    let distinct: BTreeSet<_> = namespaces.iter().flatten().collect();

    // A namespace that all share tells none apart.
    if is_majority(namespaces.iter().flatten().count()) && distinct.len() > 1 {
        let area = |namespace: Option<&str>| namespace.unwrap_or(OTHER).to_owned();
        return Some(namespaces.into_iter().map(area).collect());
    }
    if !is_majority(paths.iter().filter(|path| !path.is_empty()).count()) {
        return None;
    }

    let first_segment = |path: &Vec<String>| path.first().map_or(OTHER, String::as_str).to_owned();
    let mut areas: Vec<_> = paths.iter().map(first_segment).collect();
    split_large(&mut areas, &paths);
    Some(areas)
}

/// `issues`, of `github.issues.create`.
fn namespace_of(contract: &CapabilityContract) -> Option<&str> {
    let (_provider, operation) = contract.capability_id.as_str().split_once('.')?;
    operation.split_once('.').map(|(namespace, _)| namespace)
}

/// `repos` and `issues`, of `GET /api/v1/repos/{repo}/issues`. It is empty if there is no path.
fn path_of(contract: &CapabilityContract) -> Vec<String> {
    let Some((_method, path)) = contract.source.name.split_once(" /") else { return Vec::new() };

    // Some APIs have paths such as `/chat.postMessage`.
    let fixed = path.split('/').filter(|segment| !segment.contains('{'));
    let segments = fixed.flat_map(|segment| segment.split('.')).map(plain);
    segments.filter(|segment| is_subject(segment)).collect()
}

/// A provider's text as a word that is safe in a command and in a link.
fn plain(text: &str) -> String {
    let words = text.split(|character: char| !character.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join("_").to_ascii_lowercase()
}

fn is_subject(word: &str) -> bool {
    let is_version = !word.trim_start_matches('v').starts_with(char::is_alphabetic);
    !is_version && !NOT_SUBJECTS.split(' ').any(|listed| listed == word)
}

/// Drops the segments with which all paths start, such as a product's name.
fn drop_shared_start(paths: &mut [Vec<String>]) {
    while let Some(first) = paths.first().and_then(|path| path.first()).cloned()
        && paths.iter().all(|path| path.first() == Some(&first))
        && paths.iter().any(|path| path.len() > 1)
    {
        for path in paths.iter_mut() {
            path.remove(0);
        }
    }
}

/// Moves the contracts under `/repos/…/issues` from a large area `repos` to `repos.issues`.
fn split_large(areas: &mut [String], paths: &[Vec<String>]) {
    let part_of = |path: &Vec<String>| path.get(..2).map(|start| start.join("."));
    let parts: Vec<_> = paths.iter().map(part_of).collect();

    let area_sizes = sizes(areas.iter());
    let part_sizes = sizes(parts.iter().flatten());
    for (area, part) in areas.iter_mut().zip(parts) {
        if let Some(part) = part
            && area_sizes[area] > LARGE_AREA
            && part_sizes[&part] >= MIN_PART
        {
            *area = part;
        }
    }
}

/// For a flat list of names: each noun, the commonest first, takes the names that are left with it.
fn by_nouns(contracts: &[&CapabilityContract]) -> Vec<String> {
    let mut positions = BTreeMap::<_, Vec<usize>>::new();
    for (position, contract) in contracts.iter().enumerate() {
        for noun in nouns_of(contract) {
            positions.entry(noun).or_default().push(position);
        }
    }

    // A word in most names is the server's own, as in `browser_click`.
    let mut nouns = Vec::from_iter(positions);
    nouns.retain(|(_, positions)| positions.len() * 3 <= contracts.len() * 2);

    // "pull_request" says more than "request", so it goes first if it is nearly as common.
    nouns.sort_by_key(|(noun, positions)| {
        let weight = if noun.contains('_') { 5 } else { 4 };
        Reverse(positions.len() * weight)
    });

    let mut areas = vec![OTHER.to_owned(); contracts.len()];
    for (noun, mut positions) in nouns {
        positions.retain(|position| areas[*position] == OTHER);
        if positions.len() < MIN_AREA {
            continue;
        }
        for position in positions {
            areas[position].clone_from(&noun);
        }
    }
    areas
}

/// The nouns of a contract's name in the singular, alone and in pairs.
fn nouns_of(contract: &CapabilityContract) -> BTreeSet<String> {
    let name = contract.capability_id.as_str().rsplit('.').next().unwrap_or_default();
    let words: Vec<_> = name.split(['_', '-']).map(singular).collect();

    let phrases = words.windows(1).chain(words.windows(2));
    let nouns = phrases.filter(|phrase| phrase.iter().all(|word| is_subject(word)));
    nouns.map(|phrase| phrase.join("_")).collect()
}

fn singular(word: &str) -> String {
    let is_plural = word.len() > 3 && !["ss", "us", "is"].iter().any(|end| word.ends_with(end));

    match (word.strip_suffix("ies"), word.strip_suffix('s')) {
        (Some(stem), _) if is_plural => format!("{stem}y"),
        (_, Some(stem)) if is_plural => stem.to_owned(),
        _ => word.to_owned(),
    }
}

/// Moves a small area such as `issuetype` into one whose name starts its own, such as `issue`.
fn join_related(areas: &mut [String]) {
    let sizes = sizes(areas.iter());

    for area in areas.iter_mut().filter(|area| sizes[*area] < MIN_PART) {
        // The names are in order, so this is the shortest.
        let is_start = |name: &&String| name.len() > 3 && area.starts_with(name.as_str());
        if let Some(wider) = sizes.keys().find(is_start) {
            area.clone_from(wider);
        }
    }
}

/// How often each name occurs.
fn sizes<'a>(names: impl IntoIterator<Item = &'a String>) -> BTreeMap<String, usize> {
    let mut sizes = BTreeMap::new();
    for name in names {
        *sizes.entry(name.clone()).or_default() += 1;
    }
    sizes
}
