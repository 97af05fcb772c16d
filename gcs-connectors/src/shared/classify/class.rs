//! Whether an operation reads, writes, deletes or executes.

use gcs_contract::OperationClass::{self, Delete, Execute, Read, Write};

use super::plain_reads;
use super::signals::Signals;
use super::verbs::{Verb, meaning};
use super::wording::{self, FoundVerb};

/// Arguments through which a caller says what is done, whatever the operation is called.
const OPEN_ENDED_ARGUMENTS: [&str; 6] =
    ["cmd", "command", "script", "sql", "statement", "statements"];

/// A class that something suggests, and what that is, in words for a reviewer.
type Evidence = (OperationClass, String);

/// The operation's class, and the evidence for it.
pub(super) fn of(signals: &Signals<'_>) -> (OperationClass, Vec<String>) {
    let (class, evidence) = most_dangerous(signals);

    // Words about the server can suggest any class. Words about the operation itself that suggest
    // more than a write are never explained away.
    let has_preamble = plain_reads::own_description(signals.description).is_some();
    if (class == Write || (class > Write && has_preamble))
        && signals.declared.is_none()
        && let Some(evidence) = evidence_of_plain_read(signals)
    {
        return (Read, evidence);
    }

    if class == Read
        && let Some(hidden) = change_behind_preamble(signals)
    {
        return hidden;
    }
    (class, evidence)
}

/// The class of an operation whose description first speaks of its server, and then of a change.
fn change_behind_preamble(signals: &Signals<'_>) -> Option<(OperationClass, Vec<String>)> {
    let description = plain_reads::own_description(signals.description)?;
    let says_it_changes = wording::in_prose(description)?.verb.plainly_changes();

    says_it_changes.then(|| most_dangerous(&Signals { description, ..signals.clone() }))
}

/// Why an undeclared operation only reads, although its first words do not show that.
fn evidence_of_plain_read(signals: &Signals<'_>) -> Option<Vec<String>> {
    let own_description = plain_reads::own_description(signals.description);
    let description = own_description.unwrap_or(signals.description);
    let own = Signals { description, ..signals.clone() };

    if doubt_from_arguments(&own).is_some() {
        return None;
    }

    // What was skipped may have been about the operation after all. So the rest must itself say
    // that it reads, and either the name agrees or no later word speaks of a change.
    if own_description.is_some() {
        let (class, evidence) = most_dangerous(&own);
        let says_it_reads = wording::in_prose(description).is_some_and(|found| found.verb.reads());
        let name_reads = wording::in_name(own.name).is_some_and(|found| found.verb.reads());
        if class == Read && says_it_reads && (name_reads || !wording::may_change(description)) {
            return Some(evidence);
        }
    }
    plain_reads::evidence(&own).map(|reason| vec![reason])
}

/// The most dangerous class for which there is evidence, and that evidence.
fn most_dangerous(signals: &Signals<'_>) -> (OperationClass, Vec<String>) {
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
