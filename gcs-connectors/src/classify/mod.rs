//! Proposing an operation's class, effects and data, whatever its protocol.
//!
//! A declaration is evidence, not authority. The most dangerous reading wins, and an operation of
//! which nothing is known is a write.

mod data;
mod verbs;
mod wording;

use gcs_contract::{CapabilityContract, OperationClass, SideEffectClass};

use OperationClass::{Read, Write};

/// Arguments through which a caller says what is done, whatever the operation is called.
const OPEN_ENDED: [&str; 6] = ["cmd", "command", "script", "sql", "statement", "statements"];

/// All that is known of an operation.
#[derive(Default)]
pub(crate) struct Signals<'a> {
    /// What its protocol or provider declares, with the words for that. A read is only a claim.
    pub(crate) declared: Option<(OperationClass, String)>,
    pub(crate) name: &'a str,
    /// Whatever else names what it acts on, such as its path or its service.
    pub(crate) subject: &'a str,
    pub(crate) description: &'a str,
    pub(crate) arguments: Vec<&'a str>,
}

/// Sets the contract's class, side effects and data classes, and returns the evidence.
pub(crate) fn classify(signals: Signals<'_>, contract: &mut CapabilityContract) -> Vec<String> {
    let (class, mut evidence) = class_of(&signals);
    contract.set_class(class);
    let named = format!("{} {}", signals.subject, signals.name);
    if let Some((effect, word)) = effect_of(&signals, &named, class) {
        contract.operation.side_effect_class = effect;
        evidence.push(format!("\"{word}\" suggests {effect} effects"));
    }
    let touched = if class == Read {
        &mut contract.data_classes_read
    } else {
        &mut contract.data_classes_written
    };
    for (kind, word) in data::kinds(&named) {
        touched.extend(kind.parse());
        evidence.push(format!("\"{word}\" suggests {kind}"));
    }
    evidence
}

/// Whether the words for an operation say that it changes something, whatever is declared.
#[cfg(any(feature = "graphql", feature = "openapi"))]
pub(crate) fn says_it_changes(name: &str, description: &str) -> bool {
    let declared = Some((Read, String::new()));
    class_of(&Signals { declared, name, description, ..Signals::default() }).0 != Read
}

/// What an HTTP method declares.
#[cfg(feature = "openapi")]
pub(crate) fn by_method(method: &str) -> (OperationClass, String) {
    let class = match method {
        "GET" | "HEAD" | "OPTIONS" | "QUERY" => Read,
        "DELETE" => OperationClass::Delete,
        _ => Write,
    };
    (class, format!("its method is {method}"))
}

fn class_of(signals: &Signals<'_>) -> (OperationClass, Vec<String>) {
    let (in_name, in_prose) =
        (wording::in_name(signals.name), wording::in_prose(signals.description));
    let reads =
        |found: &Option<wording::Found>| found.as_ref().is_some_and(|(_, verb)| verb.class == Read);
    let claims_read = signals.declared.as_ref().is_some_and(|(class, _)| *class == Read);
    let (name_reads, prose_reads) = (reads(&in_name), reads(&in_prose));
    // "runDetails: Shows a run" names a thing. It takes two witnesses to believe that.
    let words = wording::words(signals.name);
    let ends_reading =
        words.last().and_then(|last| verbs::meaning(last)).is_some_and(|it| it.class == Read);
    let in_name = in_name.filter(|(word, verb)| {
        let may_be_noun = verb.also_noun || (ends_reading && words.first() != Some(word));
        !(may_be_noun && verb.class != Read && prose_reads && claims_read)
    });
    let in_prose = in_prose
        .filter(|(_, verb)| !(verb.also_noun && verb.class != Read && name_reads && claims_read));
    // "add_to_list" names a thing too, and does not read.
    let leads = |word: &String| words.first() == Some(word);
    let in_name = in_name
        .filter(|(word, verb)| verb.class != Read || !verb.also_noun || prose_reads || leads(word));
    let said = [
        ("name", in_name),
        ("description", in_prose),
        ("path", wording::in_path(signals.subject).filter(|_| claims_read && !prose_reads)),
    ]
    .into_iter()
    .filter_map(|(place, found)| {
        found.map(|(word, verb)| (verb.class, format!("its {place} says \"{word}\"")))
    });
    let mut witnesses: Vec<_> = signals.declared.clone().into_iter().chain(said).collect();
    if signals.declared.is_none() {
        witnesses.extend(doubts(signals));
    }
    // What a provider calls a deletion is not made an execution by a word.
    let ceiling = match signals.declared {
        Some((OperationClass::Delete, _)) => OperationClass::Delete,
        _ => OperationClass::Execute,
    };
    let Some(class) =
        witnesses.iter().map(|(class, _)| *class).filter(|class| *class <= ceiling).max()
    else {
        return (Write, vec!["nothing says that it only reads".into()]);
    };
    let declared = signals.declared.as_ref().map(|(_, why)| why);
    witnesses.retain(|(said, why)| *said == class || Some(why) == declared);
    (class, witnesses.into_iter().map(|(_, why)| why).collect())
}

/// Reasons not to believe a harmless name when nothing else vouches for it.
fn doubts(signals: &Signals<'_>) -> Option<(OperationClass, String)> {
    // SQL's verbs are often given in capitals, further on.
    let shouted = signals
        .description
        .split(|it: char| !it.is_ascii_uppercase())
        .filter(|word| ["INSERT", "UPDATE", "DELETE", "DROP"].contains(word));
    let mut texts =
        [signals.name, wording::first_sentence(signals.description)].into_iter().chain(shouted);
    if let Some((word, _)) = texts.find_map(wording::any_change) {
        return Some((Write, format!("it speaks of \"{word}\"")));
    }
    let about = wording::words(signals.description.get(..200).unwrap_or(signals.description));
    let takes_sql = signals.arguments.contains(&"query")
        && about.iter().any(|word| matches!(&**word, "sql" | "cypher"));
    let is_doubtful = |argument: &&&str| {
        let words = wording::words(argument);
        let has = |some: &[&str]| words.iter().any(|word| some.contains(&&**word));
        OPEN_ENDED.contains(argument)
            || (takes_sql && **argument == "query")
            || (has(&["output", "save", "destination", "dest"])
                && has(&["path", "file", "dir", "directory", "filename"]))
    };
    let argument = signals.arguments.iter().find(is_doubtful)?;
    Some((Write, format!("its argument \"{argument}\" could make it change something")))
}

/// `named` is its subject and its name.
fn effect_of(
    signals: &Signals<'_>,
    named: &str,
    class: OperationClass,
) -> Option<(SideEffectClass, String)> {
    if class == Read {
        return None;
    }
    let (all, own) = (wording::words(named), wording::words(signals.name));
    let summary = wording::words(wording::first_sentence(signals.description));
    let find =
        |words: &[String], test: fn(&str) -> bool| words.iter().find(|word| test(word)).cloned();
    // "Sends an amount from a wallet" pays, although no word of it does so alone.
    let sends = |word: &str| matches!(word, "send" | "sends" | "transfer" | "transfers" | "move");
    let sent_money = || {
        find(&summary, verbs::is_money)
            .filter(|_| find(&summary, sends).is_some())
            .or_else(|| find(&summary[..summary.len().min(3)], verbs::is_about_money))
    };
    let makes = own.iter().any(|word| matches!(&**word, "add" | "create" | "post"))
        || signals
            .declared
            .as_ref()
            .is_some_and(|(_, why)| why.ends_with("POST") && own.len() == 1);
    let message = || {
        find(&own, verbs::is_messaging)
            .or_else(|| find(&summary[..summary.len().min(1)], verbs::is_messaging))
            .or_else(|| find(&own, verbs::is_message).filter(|_| makes))
    };
    let money = find(&all, verbs::is_about_money)
        .or_else(|| find(&own, |word| word == "transfer").filter(|_| makes))
        .or_else(|| find(&own, verbs::is_money).filter(|_| find(&own, sends).is_some()));
    (money.or_else(sent_money).map(|word| (SideEffectClass::Financial, word)))
        .or_else(|| message().map(|word| (SideEffectClass::Communication, word)))
}
