//! Proposing an operation's class, effects and data, whatever its protocol.
//!
//! A declaration is evidence, not authority. The most dangerous reading wins, and an operation of
//! which nothing is known is a write.

mod class;
mod data;
mod effects;
mod plain_reads;
mod signals;
#[cfg(test)]
mod tests;
mod verbs;
mod wording;

use gcs_contract::{CapabilityContract, OperationClass};
use serde_json::Value;

pub(crate) use signals::Signals;

/// Sets the contract's class, side effects and data classes, and returns the evidence for them.
pub(crate) fn classify(signals: Signals<'_>, contract: &mut CapabilityContract) -> Vec<String> {
    let (class, mut evidence) = class::of(&signals);
    contract.set_class(class);

    let is_read = class == OperationClass::Read;
    if !is_read && let Some((effect, word)) = effects::of(&signals) {
        contract.operation.side_effect_class = effect;
        evidence.push(format!("\"{word}\" suggests {effect} effects"));
    }

    let data_classes =
        if is_read { &mut contract.data_classes_read } else { &mut contract.data_classes_written };
    for (kind, word) in data::kinds(&signals.full_name()) {
        data_classes.extend(kind.parse());
        evidence.push(format!("\"{word}\" suggests {kind}"));
    }
    evidence
}

/// Whether an operation's name or description says that it changes something, even if it is
/// declared to be a read.
pub(crate) fn says_it_changes(name: &str, description: &str) -> bool {
    let declared = Some((OperationClass::Read, String::new()));
    let (class, _) = class::of(&Signals { declared, name, description, ..Signals::default() });
    class != OperationClass::Read
}

/// Whether an operation's name says that it makes something new, and nothing else that changes things.
pub(crate) fn is_named_for_adding(name: &str) -> bool {
    let words = wording::words(name);
    let changes_more = |word: &String| {
        !verbs::is_adding(word) && verbs::meaning(word).is_some_and(verbs::Verb::plainly_changes)
    };
    words.iter().any(|word| verbs::is_adding(word)) && !words.iter().any(changes_more)
}

/// Whether an input schema has arguments, and each is a number or a list of numbers.
pub(crate) fn takes_only_numbers(schema: &Value) -> bool {
    let is_number = |schema: &Value| schema["type"] == "number" || schema["type"] == "integer";
    let is_numeric = |schema: &Value| is_number(schema) || is_number(&schema["items"]);

    let arguments = schema["properties"].as_object();
    arguments.is_some_and(|arguments| !arguments.is_empty() && arguments.values().all(is_numeric))
}

/// The class that an HTTP method declares, and the evidence for it.
pub(crate) fn by_method(method: &str) -> (OperationClass, String) {
    let class = match method {
        "GET" | "HEAD" | "OPTIONS" | "QUERY" => OperationClass::Read,
        "DELETE" => OperationClass::Delete,
        _ => OperationClass::Write,
    };
    (class, format!("its method is {method}"))
}
