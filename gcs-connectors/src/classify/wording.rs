//! Finding the verb in an operation's name and in its description.

use gcs_contract::OperationClass::Read;
use heck::ToSnakeCase;

use super::verbs::{Verb, meaning, meaning_in_prose};

pub(super) type Found = (String, Verb);

const CONJUNCTIONS: [&str; 3] = ["and", "or", "then"];
const PREPOSITIONS: [&str; 7] = ["as", "by", "from", "in", "into", "on", "to"];
/// What may stand before a description's verb, as in "Use this tool to list".
const LEAD_IN: &str = "a allow allows also an api batch be beta bulk call can endpoint for force function hard let lets method \
    operation soft that the this to tool use used user will you";

pub(super) fn words(text: &str) -> Vec<String> {
    text.to_snake_case().split('_').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// The verb of `createItem`, `item_create` or `items/create-draft`. Earlier parts are taken as the
/// name of a group, unless the last has no verb and one of them plainly changes something.
pub(super) fn in_name(name: &str) -> Option<Found> {
    let mut parts = name.rsplit(['.', '/']).filter(|part| !part.is_empty()).map(in_part);
    parts
        .next()?
        .or_else(|| parts.flatten().find(|(_, verb)| verb.class != Read && !verb.also_noun))
}

/// The most dangerous word of `text` that can only be a verb which changes something.
pub(super) fn any_change(text: &str) -> Option<Found> {
    let found = words(text).into_iter().filter_map(|word| Some((meaning(&word)?, word)));
    found
        .filter(|(verb, _)| verb.class != Read && !verb.also_noun)
        .max_by_key(|(verb, _)| verb.class)
        .map(|(verb, word)| (word, verb))
}

/// After any tags, and any label such as "Admin:" or "[Beta]".
pub(super) fn first_sentence(text: &str) -> &str {
    let mut rest = text.trim_start();
    for _ in 0..8 {
        let end = match rest.chars().next() {
            Some('<') => rest.find('>').map(|at| at + 1),
            Some('[') => rest.find(']').map(|at| at + 1),
            Some('(') => rest.find(')').map(|at| at + 1),
            _ => None,
        };
        let sentence = rest
            .split(['\n', ':'])
            .next()
            .and_then(|line| line.split(". ").next())
            .unwrap_or_default();
        let is_label = sentence.len() < rest.len()
            && matches!(&words(sentence)[..], [only] if meaning_in_prose(only).is_none());
        match end.or(is_label.then_some(sentence.len() + 1)) {
            Some(end) => rest = rest[end..].trim_start(),
            None => return sentence.split("</").next().unwrap_or(sentence),
        }
    }
    rest
}

/// A path that ends in a plain verb, as `/items/{id}/delete` does, says so whatever the operation is called.
pub(super) fn in_path(subject: &str) -> Option<Found> {
    let word = subject.rsplit(' ').next()?.to_ascii_lowercase().replace('-', "");
    meaning(&word).filter(|verb| verb.class != Read && !verb.also_noun).map(|verb| (word, verb))
}

/// Sets apart the verb of `deleteuser`, and joins that of `log_out`.
fn respelt(part: &str) -> String {
    let mut name = part.strip_prefix("GET_").unwrap_or(part).to_snake_case();
    for (two, one) in [
        ("check_out", "checkout"),
        ("check_in", "commit"),
        ("log_out", "logout"),
        ("sign_out", "logout"),
        ("shut_down", "shutdown"),
    ] {
        name = name.replace(two, one);
    }
    let endings = ["_", "d", "ed", "er", "ing", "la", "led", "r_", "rs", "s_"];
    let glued = ["cancel", "create", "delete", "destroy", "remove", "send", "update"]
        .into_iter()
        .find_map(|verb| {
            let rest = name
                .strip_prefix(verb)
                .filter(|rest| rest.len() > 2 && !endings.iter().any(|it| rest.starts_with(it)))?;
            Some(format!("{verb}_{rest}"))
        });
    glued.unwrap_or(name)
}

fn in_part(part: &str) -> Option<Found> {
    let mut words = words(&respelt(part));
    // A description returns things; a name that says so hands something back.
    words.retain(|word| word != "return");
    // In "rule_set_get" the word before the verb ends a noun.
    let is_noun = |at: usize| {
        at > 0
            && (words[at] == "set" || meaning(&words[at]).is_some_and(|verb| verb.also_noun))
            && words.get(at + 1).is_some_and(|next| next == "get")
            && !CONJUNCTIONS.contains(&&*words[at - 1])
    };
    let verbs: Vec<_> = words
        .iter()
        .enumerate()
        .filter(|(at, _)| !is_noun(*at))
        .filter_map(|(at, word)| Some((at, meaning(word)?)))
        .collect();
    let find = |test: &dyn Fn(usize, Verb) -> bool| {
        verbs.iter().find(|(at, verb)| test(*at, *verb)).copied()
    };
    let changes = |verb: Verb| verb.class != Read;
    let is_last = |at: usize| at + 1 == words.len();
    let joined = |at: usize| at > 0 && CONJUNCTIONS.contains(&&*words[at - 1]);
    // In "transfer_to_list" the last word is a noun.
    let has_object = words.iter().any(|word| PREPOSITIONS.contains(&&**word));
    let first = verbs.first().map(|(at, _)| *at);
    let (at, verb) = find(&|at, verb| changes(verb) && joined(at))
        .or_else(|| find(&|at, verb| Some(at) == first && !verb.also_noun))
        .or_else(|| {
            find(&|at, verb| is_last(at) && !verb.also_noun && (changes(verb) || !has_object))
        })
        .or_else(|| find(&|at, verb| at == 0 && !changes(verb)))
        .or_else(|| find(&|_, verb| !verb.also_noun))
        .or_else(|| find(&|at, verb| is_last(at) && !changes(verb) && !has_object))
        .or_else(|| find(&|at, _| at == 0 || is_last(at) || has_object))
        .or_else(|| find(&|_, verb| !changes(verb)))
        .or_else(|| verbs.first().copied())?;
    Some((words[at].clone(), verb))
}

/// The verb with which a description begins, or one that changes something and is joined to it.
pub(super) fn in_prose(text: &str) -> Option<Found> {
    let sentence = first_sentence(text);
    let plain = |word: &str| word.trim_matches(|it: char| !it.is_alphabetic()).to_lowercase();
    let words: Vec<_> =
        sentence.split([' ', '/']).take(40).map(plain).filter(|word| !word.is_empty()).collect();
    let found = |word: &String| Some((word.clone(), meaning_in_prose(word)?));
    let is_lead_in = |word: &&String| {
        LEAD_IN.split(' ').any(|lead| lead == *word)
            || (word.ends_with("ly") && found(word).is_none())
    };
    let first = words.iter().find(|word| !is_lead_in(word)).and_then(found);
    let joined =
        words.windows(2).filter(|pair| CONJUNCTIONS.contains(&&*pair[0])).filter_map(|pair| {
            // "Lists users and updates" names things; "Fetches and deletes mail" does not.
            let is_inflected = |word: &str| meaning(word).is_none();
            let (word, verb) = found(&pair[1])?;
            let agrees =
                first.as_ref().is_none_or(|(first, _)| is_inflected(first) == is_inflected(&word));
            (verb.class != Read && !verb.also_noun && agrees && words.last() != Some(&word))
                .then_some((word, verb))
        });
    let joined = joined.max_by_key(|(_, verb)| verb.class);
    first.into_iter().chain(joined).rev().max_by_key(|(_, verb)| verb.class)
}
