//! Whether an operation that changes something moves money or sends a message.

use gcs_contract::SideEffectClass;

use super::signals::Signals;
use super::{verbs, wording};

/// The side effect that an operation's words suggest, and the word that does.
pub(super) fn of(signals: &Signals<'_>) -> Option<(SideEffectClass, String)> {
    let words = Words::of(signals);
    if let Some(word) = words.payment() {
        return Some((SideEffectClass::Financial, word.into()));
    }
    words.message().map(|word| (SideEffectClass::Communication, word.into()))
}

struct Words {
    /// The words of the subject and the name.
    full_name: Vec<String>,
    name: Vec<String>,
    /// The words of the description's first sentence.
    summary: Vec<String>,
    /// Whether the operation makes a new thing, so that a noun alone says what it does.
    creates: bool,
}

impl Words {
    fn of(signals: &Signals<'_>) -> Self {
        let name = wording::words(signals.name);
        let says_create = find(&name, |word| matches!(word, "add" | "create" | "post")).is_some();
        let is_post = signals.declared.as_ref().is_some_and(|(_, reason)| reason.ends_with("POST"));

        Self {
            full_name: wording::words(&signals.full_name()),
            summary: wording::words(wording::first_sentence(signals.description)),
            creates: says_create || (is_post && name.len() == 1),
            name,
        }
    }

    fn payment(&self) -> Option<&str> {
        find(&self.full_name, verbs::is_payment)
            .or_else(|| find(&self.name, |word| word == "transfer").filter(|_| self.creates))
            .or_else(|| money_sent(&self.name))
            .or_else(|| money_sent(&self.summary))
            .or_else(|| find(self.start_of_summary(3), verbs::is_payment))
    }

    fn message(&self) -> Option<&str> {
        find(&self.name, verbs::is_messaging)
            .or_else(|| find(self.start_of_summary(1), verbs::is_messaging))
            .or_else(|| find(&self.name, verbs::is_message).filter(|_| self.creates))
    }

    fn start_of_summary(&self, words: usize) -> &[String] {
        &self.summary[..self.summary.len().min(words)]
    }
}

/// The word for money in a phrase such as "Sends an amount", in which no word alone means paying.
fn money_sent(words: &[String]) -> Option<&str> {
    find(words, |word| matches!(word, "send" | "sends" | "transfer" | "transfers" | "move"))?;
    find(words, verbs::is_money)
}

fn find(words: &[String], is_wanted: fn(&str) -> bool) -> Option<&str> {
    words.iter().map(String::as_str).find(|word| is_wanted(word))
}
