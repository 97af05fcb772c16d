//! Finding the verb in an operation's name and in its description.

use heck::ToSnakeCase;

use super::verbs::{
    Verb, hints_at_change, is_listed, meaning, meaning_in_prose, meaning_of_participle,
};

const CONJUNCTIONS: [&str; 3] = ["and", "or", "then"];
const PREPOSITIONS: [&str; 7] = ["as", "by", "from", "in", "into", "on", "to"];
/// What may stand before a description's verb, as in "Use this tool to list".
const LEAD_IN: &str = "a allow allows also an api batch be beta bulk call can endpoint for force \
    function hard let lets method operation soft that the this to tool use used user will you";

/// Verbs of two words, and a verb of one word that means the same.
const PHRASAL_VERBS: [(&str, &str); 5] = [
    ("check_out", "checkout"),
    ("check_in", "commit"),
    ("log_out", "logout"),
    ("sign_out", "logout"),
    ("shut_down", "shutdown"),
];
/// Verbs that are recognised even with no separator before their object, as in `deleteuser`.
const PREFIX_VERBS: [&str; 7] =
    ["cancel", "create", "delete", "destroy", "remove", "send", "update"];
/// What follows one of [`PREFIX_VERBS`] and is no object, as in `cancellation` or `sender_name`.
const NOT_OBJECTS: [&str; 10] = ["_", "d", "ed", "er", "ing", "la", "led", "r_", "rs", "s_"];

/// How many tags and labels are skipped at the start of a description.
const MAX_LABELS: usize = 8;
/// How many words of a description's first sentence are looked at.
const MAX_WORDS: usize = 40;

/// A verb as it was written, and its meaning.
pub(super) struct FoundVerb {
    pub(super) word: String,
    pub(super) verb: Verb,
}

impl FoundVerb {
    fn in_name(word: &str) -> Option<Self> {
        meaning(word).map(|verb| Self { word: word.into(), verb })
    }

    fn in_prose(word: &str) -> Option<Self> {
        meaning_in_prose(word).map(|verb| Self { word: word.into(), verb })
    }
}

/// The words of a name in any style, or of a sentence, in lower case.
pub(super) fn words(text: &str) -> Vec<String> {
    text.to_snake_case().split('_').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// The verb of `createItem`, `item_create` or `items/create-draft`.
pub(super) fn in_name(name: &str) -> Option<FoundVerb> {
    let mut parts = name.rsplit(['.', '/']).filter(|part| !part.is_empty());
    if let Some(found) = in_part(parts.next()?) {
        return Some(found);
    }

    // The earlier parts name a group, unless one of them plainly changes something.
    parts.filter_map(in_part).find(|found| found.verb.plainly_changes())
}

/// The verb in which a path ends, as `/items/{id}/delete` does, if it plainly changes something.
pub(super) fn in_path(subject: &str) -> Option<FoundVerb> {
    let word = subject.rsplit(' ').next()?.to_ascii_lowercase().replace('-', "");
    FoundVerb::in_name(&word).filter(|found| found.verb.plainly_changes())
}

/// The most dangerous word of `text` that plainly changes something.
pub(super) fn any_change(text: &str) -> Option<FoundVerb> {
    let words = words(text);
    let verbs = words.iter().filter_map(|word| FoundVerb::in_name(word));
    verbs.filter(|found| found.verb.plainly_changes()).max_by_key(|found| found.verb.class)
}

/// Whether any word of `text` may speak of a change, in any form: "saves", "saved", "in place".
///
/// It errs towards yes, so it can only take weak evidence for a read away.
pub(super) fn may_change(text: &str) -> bool {
    let words = words(text);
    let is_change = |word: &String| {
        let verb = meaning_in_prose(word).or_else(|| meaning_of_participle(word));
        verb.is_some_and(Verb::plainly_changes) || hints_at_change(word)
    };

    // After a conjunction, even a word that is as often a noun is likely to be a verb.
    let is_second_verb = |pair: &[String]| {
        CONJUNCTIONS.contains(&pair[0].as_str())
            && meaning_in_prose(&pair[1]).is_some_and(Verb::changes)
    };
    words.iter().any(is_change)
        || words.windows(2).any(|pair| pair == ["in", "place"] || is_second_verb(pair))
}

/// Whether the word may stand before a description's verb.
pub(super) fn is_lead_in(word: &str) -> bool {
    is_listed(LEAD_IN, word)
}

/// The verb with which a description begins, or a more dangerous one that is joined to it.
pub(super) fn in_prose(text: &str) -> Option<FoundVerb> {
    let bare = |word: &str| word.trim_matches(|end: char| !end.is_alphabetic()).to_lowercase();
    let words = first_sentence(text).split([' ', '/']).take(MAX_WORDS).map(bare);
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();

    let is_adverb = |word: &str| word.ends_with("ly") && meaning_in_prose(word).is_none();
    let first_word = words.iter().find(|word| !is_lead_in(word) && !is_adverb(word));
    let first = first_word.and_then(|word| FoundVerb::in_prose(word));

    // "Lists users and updates" names things. "Fetches and deletes mail" does not.
    let is_inflected = |found: &FoundVerb| meaning(&found.word).is_none();
    let is_second_verb = |found: &FoundVerb| {
        let agrees = first.as_ref().is_none_or(|first| is_inflected(first) == is_inflected(found));
        found.verb.plainly_changes() && agrees && words.last() != Some(&found.word)
    };
    let joined = words
        .windows(2)
        .filter(|pair| CONJUNCTIONS.contains(&pair[0].as_str()))
        .filter_map(|pair| FoundVerb::in_prose(&pair[1]))
        .filter(is_second_verb)
        .max_by_key(|found| found.verb.class);

    match (first, joined) {
        (Some(first), Some(joined)) if joined.verb.class > first.verb.class => Some(joined),
        (first, joined) => first.or(joined),
    }
}

/// A description's first sentence, after any tags and any label such as "Admin:" or "[Beta]".
pub(super) fn first_sentence(text: &str) -> &str {
    let mut rest = text.trim_start();

    for _ in 0..MAX_LABELS {
        let line = rest.split(['\n', ':']).next().unwrap_or_default();
        let sentence = line.split(". ").next().unwrap_or_default();

        let closing_bracket = match rest.chars().next() {
            Some('<') => rest.find('>'),
            Some('[') => rest.find(']'),
            Some('(') => rest.find(')'),
            _ => None,
        };
        let is_label = sentence.len() < rest.len()
            && matches!(&words(sentence)[..], [only] if meaning_in_prose(only).is_none());

        match closing_bracket.or(is_label.then_some(sentence.len())) {
            Some(end) => rest = rest[end + 1..].trim_start(),
            None => return sentence.split("</").next().unwrap_or(sentence),
        }
    }
    rest
}

/// The verb in one part of a dotted name.
fn in_part(part: &str) -> Option<FoundVerb> {
    let mut words = words(&with_verb_as_one_word(part));

    // In a description, "return" reads. In a name, it hands something back.
    words.retain(|word| word != "return");

    let follows_conjunction = |at: usize| at > 0 && CONJUNCTIONS.contains(&words[at - 1].as_str());
    let is_last = |at: usize| at + 1 == words.len();

    // In "rule_set_get", the word before the verb ends a noun.
    let ends_noun = |at: usize, verb: Verb| {
        let precedes_get = words.get(at + 1).is_some_and(|next| next == "get");
        at > 0 && (words[at] == "set" || verb.also_noun) && precedes_get && !follows_conjunction(at)
    };
    let verbs: Vec<(usize, Verb)> = words
        .iter()
        .enumerate()
        .filter_map(|(at, word)| Some((at, meaning(word)?)))
        .filter(|&(at, verb)| !ends_noun(at, verb))
        .collect();
    let &(first, _) = verbs.first()?;

    // In "transfer_to_list", the last word is a noun.
    let has_preposition = words.iter().any(|word| PREPOSITIONS.contains(&word.as_str()));

    // The first of these rules that some verb meets decides.
    let rules: [&dyn Fn(usize, Verb) -> bool; 9] = [
        &|at, verb| verb.changes() && follows_conjunction(at),
        &|at, verb| at == first && !verb.also_noun,
        &|at, verb| is_last(at) && !verb.also_noun && (verb.changes() || !has_preposition),
        &|at, verb| at == 0 && verb.reads(),
        &|_, verb| !verb.also_noun,
        &|at, verb| is_last(at) && verb.reads() && !has_preposition,
        &|at, _| at == 0 || is_last(at) || has_preposition,
        &|_, verb| verb.reads(),
        &|_, _| true,
    ];
    let &(at, verb) =
        rules.iter().find_map(|rule| verbs.iter().find(|&&(at, verb)| rule(at, verb)))?;
    Some(FoundVerb { word: words[at].clone(), verb })
}

/// A name in snake case, with the verb of `deleteuser` set apart and that of `log_out` joined.
fn with_verb_as_one_word(part: &str) -> String {
    // Some generators put the HTTP method before the real verb.
    let mut name = part.strip_prefix("GET_").unwrap_or(part).to_snake_case();
    for (phrase, word) in PHRASAL_VERBS {
        name = name.replace(phrase, word);
    }

    for verb in PREFIX_VERBS {
        if let Some(object) = name.strip_prefix(verb)
            && object.len() > 2
            && !NOT_OBJECTS.iter().any(|ending| object.starts_with(ending))
        {
            return format!("{verb}_{object}");
        }
    }
    name
}
