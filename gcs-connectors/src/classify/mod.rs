//! Proposing an operation's class. A declaration is evidence, and the most dangerous reading wins.

mod verbs;

use gcs_contract::OperationClass;
use heck::ToSnakeCase;

use verbs::{Verb, meaning};

/// A class, and why.
pub(crate) struct Classification {
    pub(crate) class: OperationClass,
    pub(crate) evidence: Vec<String>,
}

impl Classification {
    fn new(class: OperationClass, evidence: String) -> Self {
        Self { class, evidence: vec![evidence] }
    }

    fn raise(&mut self, class: OperationClass, evidence: String) {
        if class > self.class {
            self.class = class;
            self.evidence.push(evidence);
        }
    }
}

/// Classes an HTTP operation by its method, and then by its name and summary.
pub(crate) fn http(method: &str, name: &str, summary: &str) -> Classification {
    let by_method = match method {
        "GET" | "HEAD" | "OPTIONS" | "QUERY" => OperationClass::Read,
        "DELETE" => OperationClass::Delete,
        _ => OperationClass::Write,
    };
    let mut found = Classification::new(by_method, format!("its method is {method}"));
    if by_method == OperationClass::Delete {
        return found;
    }
    let in_summary = first_verb(summary);
    let summary_reads =
        in_summary.as_ref().is_some_and(|(_, verb)| verb.class == OperationClass::Read);
    // "runDetails: Shows a run" names a thing, not an action.
    let in_name = name_verb(name).filter(|(_, verb)| !(verb.also_noun && summary_reads));
    for (place, (word, verb)) in [("name", in_name), ("summary", in_summary)]
        .into_iter()
        .filter_map(|(place, it)| Some((place, it?)))
    {
        found.raise(verb.class, format!("its {place} says \"{word}\""));
    }
    found
}

fn words(text: &str) -> Vec<String> {
    text.to_snake_case().split('_').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn first_verb(sentence: &str) -> Option<(String, Verb)> {
    let mut firsts = sentence.split_whitespace().filter_map(|word| words(word).into_iter().next());
    let word = firsts.find(|word| !word.ends_with("ly") || meaning(word, true).is_some())?;
    meaning(&word, true).map(|verb| (word, verb))
}

/// The verb of `createItem`, `item_create` or `items/create-draft`: the first in its last part.
fn name_verb(name: &str) -> Option<(String, Verb)> {
    let words = words(name.rsplit(['.', '/']).find(|part| !part.is_empty())?);
    let verbs: Vec<_> = words
        .iter()
        .enumerate()
        .filter_map(|(at, word)| Some((at, word, meaning(word, false)?)))
        .collect();
    let leading = verbs.iter().find(|(at, _, verb)| *at == 0 && !verb.also_noun);
    // In "delete_from_list" the last word is a noun.
    let has_object =
        words.iter().any(|word| matches!(&**word, "to" | "from" | "in" | "into" | "on"));
    let trailing_read = verbs.iter().find(|(at, _, verb)| {
        at + 1 == words.len() && verb.class == OperationClass::Read && !has_object
    });
    let before_object =
        verbs.iter().find(|(.., verb)| has_object && verb.class != OperationClass::Read);
    let plain = verbs.iter().find(|(.., verb)| !verb.also_noun);
    let first_word = verbs.iter().find(|(at, ..)| *at == 0);
    leading
        .or(trailing_read)
        .or(before_object)
        .or(plain)
        .or(first_word)
        .map(|(_, word, verb)| ((*word).clone(), *verb))
}
