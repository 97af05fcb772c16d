//! Plain words for a call, and for the calls that an answer would cover.
//!
//! Whatever a model or a provider wrote is quoted, so that it cannot pass for our own words.

use gcs_contract::{Allowance, ArgumentRole, Bound, RouteId};
use gcs_policy::{Action, Stake, Stakes};
use serde_json::Value;

const MAX_VALUE_CHARS: usize = 60;
const MAX_NAME_CHARS: usize = 40;
/// How many arguments a headline or a choice names.
const MAX_THINGS: usize = 5;

/// Commands after which tools are often named.
const ABBREVIATIONS: [(&str, &str); 8] = [
    ("cd", "change folder"),
    ("cp", "copy"),
    ("ls", "list"),
    ("mkdir", "make folder"),
    ("mv", "move"),
    ("rm", "remove"),
    ("rmdir", "remove folder"),
    ("touch", "make file"),
];

/// The verbs by which it can be told where a name's action begins.
const VERBS: &str = "accept activate add adjust append apply approve archive assign attach authenticate \
    book buy cancel change clear close comment commit contact convert copy create delete deploy disable \
    dispatch edit enable execute export fetch fill find flag follow fork forward fund get import insert \
    install invite list lock log mark mention merge modify move notify open patch pay place post press \
    publish purchase push put query read refund register release remove rename reopen replace reply \
    request reset resolve restore revoke run save schedule search sell send set share sign start stop \
    submit subscribe transfer trash unlock update upload withdraw write";

/// What a route does, as words that follow "wants to", such as `create comment`.
pub(super) fn doing(route: &RouteId) -> String {
    // The id's first part is usually the connector's name.
    let mut parts = route.capability().as_str().split('.').skip(1).collect::<Vec<_>>();
    let last = parts.pop().unwrap_or_default();
    if let Some((_, meaning)) = ABBREVIATIONS.iter().find(|(short, _)| *short == last) {
        return (*meaning).to_owned();
    }

    let words: Vec<_> = last.split('_').collect();
    let is_verb = |word: &&str| VERBS.split_whitespace().any(|verb| verb == *word);
    let Some(verb) = words.iter().position(is_verb) else { return format!("use {last}") };

    // In `issues.create` and `label_delete`, what comes before the verb is its object.
    let object = match (&words[verb + 1..], verb, parts.last()) {
        ([], 0, Some(area)) => area.split('_').collect(),
        ([], ..) => words[..verb].to_vec(),
        (after, ..) => after.to_vec(),
    };
    [&words[verb..=verb], &object].concat().join(" ")
}

/// What a call is about: who gets how much, its targets and paths, and the details that it needs.
pub(super) fn things_in_call(stakes: &Stakes, arguments: &Value) -> String {
    let mut telling: Vec<_> = stakes
        .arguments
        .iter()
        .filter(|stake| match stake.role {
            ArgumentRole::Free => false,
            ArgumentRole::Detail => stake.is_required || stakes.action == Action::Pays,
            _ => true,
        })
        .collect();
    telling.sort_by_key(|stake| rank(stake));

    let mut things = Vec::new();
    for stake in telling {
        let mut values = stake.values(arguments);
        if stake.role != ArgumentRole::Amount {
            values.dedup();
        }
        if !values.is_empty() {
            things.push((stake.name.as_str(), listed(values.into_iter(), " and ")));
        }
    }
    phrase(things)
}

/// What must never be among the things that are only counted comes first.
fn rank(stake: &Stake) -> impl Ord + use<> {
    let is_amount = stake.role == ArgumentRole::Amount;
    (!stake.is_addressee, !is_amount, stake.role == ArgumentRole::Detail, !stake.is_required)
}

/// The bounds of an allowance, such as ` on "acme/notes", with amount up to 50`.
pub(super) fn things_in_allowance(allowance: &Allowance, stakes: &Stakes) -> String {
    let bounds = allowance.arguments.iter().filter(|(_, bound)| bound.limits_value());
    let mut things: Vec<_> =
        bounds.map(|(name, bound)| (name.as_str(), bound_words(bound))).collect();

    things.sort_by_key(|(name, _)| {
        stakes.arguments.iter().find(|stake| stake.name == *name).map(rank)
    });
    phrase(things)
}

fn bound_words(bound: &Bound) -> String {
    match bound {
        Bound { equals: Some(value), .. } => value_words(value),
        Bound { one_of: Some(values), .. } => listed(values.iter(), " or "),
        Bound { under: Some(place), .. } if place == "." => {
            "anywhere in the connector's folder".into()
        }
        Bound { under: Some(place), .. } => {
            format!("under {}", value_words(&place.as_str().into()))
        }
        Bound { min: Some(min), max: Some(max), .. } if min.as_u64() == Some(0) => {
            format!("up to {max}")
        }
        _ => bound.to_string(),
    }
}

/// Arguments with the words for their values, as the end of a sentence. It is empty if they are.
fn phrase(mut things: Vec<(&str, String)>) -> String {
    let place = take_repository(&mut things).map(|repository| format!(" on {repository}"));
    let place = place.unwrap_or_default();
    if things.is_empty() {
        return place;
    }

    let named = things.iter().take(MAX_THINGS);
    let mut named: Vec<_> =
        named.map(|(name, words)| format!("{} {words}", argument_words(name))).collect();
    if things.len() > MAX_THINGS {
        named.push(format!("and {} more", things.len() - MAX_THINGS));
    }
    format!("{place} ({})", named.join(", "))
}

/// People know a repository as `owner/name`.
fn take_repository(things: &mut Vec<(&str, String)>) -> Option<String> {
    let text_of = |wanted: &str| {
        let (_, words) = things.iter().find(|(name, _)| *name == wanted)?;
        serde_json::from_str::<String>(words).ok()
    };
    let repository = format!("{}/{}", text_of("owner")?, text_of("repo")?);

    things.retain(|(name, _)| !["owner", "repo"].contains(name));
    Some(Value::from(repository).to_string())
}

fn listed<'a>(values: impl ExactSizeIterator<Item = &'a Value>, separator: &str) -> String {
    let others = values.len().saturating_sub(MAX_THINGS);
    let mut words: Vec<_> = values.take(MAX_THINGS).map(value_words).collect();
    if others > 0 {
        words.push(format!("{others} more"));
    }
    words.join(separator)
}

/// An argument's name, after that of the object that it is in, such as `start dateTime`.
pub(super) fn argument_words(name: &str) -> String {
    let path = Allowance::path_of(name);
    let own = path[path.len().saturating_sub(2)..].join(" ");

    let words =
        own.chars().map(|character| if character.is_alphanumeric() { character } else { ' ' });
    words.take(MAX_NAME_CHARS).collect()
}

/// A value as JSON. A long one loses its middle, since an address or a path ends in what counts.
pub(super) fn value_words(value: &Value) -> String {
    let text = value.to_string();
    let length = text.chars().count();
    if length <= MAX_VALUE_CHARS {
        return text;
    }

    let start: String = text.chars().take(MAX_VALUE_CHARS / 3).collect();
    let end: String = text.chars().skip(length - 2 * MAX_VALUE_CHARS / 3).collect();
    format!("{start}…{end}")
}
