//! Whether an operation reads, writes, deletes or executes.

use gcs_contract::OperationClass::{self, Delete, Execute, Read, Write};

use super::signals::Signals;
use super::verbs::{Verb, meaning};
use super::wording::{self, FoundVerb};

/// Arguments through which a caller says what is done, whatever the operation is called.
const OPEN_ENDED_ARGUMENTS: [&str; 6] =
    ["cmd", "command", "script", "sql", "statement", "statements"];

/// A class that something suggests, and what that is, in words for a reviewer.
type Evidence = (OperationClass, String);

/// The most dangerous class for which there is evidence, and that evidence.
pub(super) fn of(signals: &Signals<'_>) -> (OperationClass, Vec<String>) {
    let mut evidence = Vec::from_iter(signals.declared.clone());
    evidence.extend(evidence_of_verbs(signals));
    if signals.declared.is_none() {
        evidence.extend(doubt_from_words(signals).or_else(|| doubt_from_arguments(signals)));
    }

    // What a provider calls a deletion is not made an execution by a word.
    let ceiling = if signals.declared_class() == Some(Delete) { Delete } else { Execute };
    let classes = evidence.iter().map(|(class, _)| *class);
    let Some(class) = classes.filter(|class| *class <= ceiling).max() else {
        return (Write, vec!["nothing says that it only reads".into()]);
    };

    // A reviewer sees the declaration even if it was overruled.
    let declaration = signals.declared.as_ref().map(|(_, reason)| reason);
    evidence.retain(|(suggested, reason)| *suggested == class || Some(reason) == declaration);
    (class, evidence.into_iter().map(|(_, reason)| reason).collect())
}

/// What the verbs in the name, the description and the path say, without those that are nouns there.
fn evidence_of_verbs(signals: &Signals<'_>) -> Vec<Evidence> {
    let in_name = wording::in_name(signals.name);
    let in_prose = wording::in_prose(signals.description);

    let claims_read = signals.declared_class() == Some(Read);
    let name_reads = in_name.as_ref().is_some_and(|found| found.verb.reads());
    let prose_reads = in_prose.as_ref().is_some_and(|found| found.verb.reads());

    let name_words = wording::words(signals.name);
    let name_ends_in_read =
        name_words.last().and_then(|word| meaning(word)).is_some_and(Verb::reads);
    let is_noun_in_name = |FoundVerb { word, verb }: &FoundVerb| {
        let is_first = name_words.first() == Some(word);
        if verb.reads() {
            // "add_to_list" names a thing, and does not read.
            return verb.also_noun && !prose_reads && !is_first;
        }

        // "runDetails: Shows a run" names a thing too. It takes two witnesses to believe that.
        let may_be_noun = verb.also_noun || (name_ends_in_read && !is_first);
        may_be_noun && prose_reads && claims_read
    };
    let is_noun_in_prose = |found: &FoundVerb| {
        found.verb.also_noun && found.verb.changes() && name_reads && claims_read
    };

    let places = [
        ("name", in_name.filter(|found| !is_noun_in_name(found))),
        ("description", in_prose.filter(|found| !is_noun_in_prose(found))),
        ("path", wording::in_path(signals.subject).filter(|_| claims_read && !prose_reads)),
    ];

    let mut evidence = Vec::new();
    for (place, found) in places {
        if let Some(FoundVerb { word, verb }) = found {
            evidence.push((verb.class, format!("its {place} says \"{word}\"")));
        }
    }
    evidence
}

/// A word that speaks against a harmless name, when no declaration vouches for that.
fn doubt_from_words(signals: &Signals<'_>) -> Option<Evidence> {
    // SQL's verbs are often given in capitals, after the first sentence.
    let capitals = signals.description.split(|character: char| !character.is_ascii_uppercase());
    let sql_verbs = capitals.filter(|word| ["INSERT", "UPDATE", "DELETE", "DROP"].contains(word));

    let texts = [signals.name, wording::first_sentence(signals.description)];
    let found = texts.into_iter().chain(sql_verbs).find_map(wording::any_change)?;
    Some((Write, format!("it speaks of \"{}\"", found.word)))
}

/// An argument that speaks against a harmless name, when no declaration vouches for that.
fn doubt_from_arguments(signals: &Signals<'_>) -> Option<Evidence> {
    let start = signals.description.get(..200).unwrap_or(signals.description);
    let speaks_of_sql = wording::words(start).iter().any(|word| word == "sql" || word == "cypher");

    let is_doubtful = |argument: &str| {
        OPEN_ENDED_ARGUMENTS.contains(&argument)
            || (speaks_of_sql && argument == "query")
            || names_output_file(argument)
    };
    let argument = signals.arguments.iter().find(|argument| is_doubtful(argument))?;
    Some((Write, format!("its argument \"{argument}\" could make it change something")))
}

fn names_output_file(argument: &str) -> bool {
    let words = wording::words(argument);
    let has_one_of = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));

    has_one_of(&["output", "save", "destination", "dest"])
        && has_one_of(&["path", "file", "dir", "directory", "filename"])
}
