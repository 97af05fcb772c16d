//! What speaks against a read, where the evidence for one is weak.

use super::super::signals::Signals;
use super::super::verbs::{is_listed, is_money, is_payment, meaning};
use super::super::wording;
use super::words::Words;

/// Words in an argument's name by which a caller chooses what is done, or keeps the result.
const STEERING: &str = "action code confirm dest destination dry force inplace operation persist \
    store";

/// Words in an argument's name that point at something that is kept, and so could be changed.
const REFERENCES: &str = "account asset cell column currency db dir directory doc document file \
    filename filepath files folder handle id ids index key layer name object path paths project \
    range ref row selector session sheet table uri url uuid wallet";

/// Whether an argument could make the operation do something else, whatever it is called.
pub(super) fn has_steering_argument(signals: &Signals<'_>) -> bool {
    signals.arguments.iter().any(|argument| {
        let words = wording::words(argument);

        // "start_date" and "zip_code" are data. "overwrite", "code" and "save_as" are orders.
        let is_order = matches!(&words[..], [only] if is_listed(STEERING, only) || is_switch(only));
        let keeps_result = words.iter().any(|word| is_listed("overwrite persist save write", word));
        let is_phrase = ["in place", "dry run", "output"].contains(&words.join(" ").as_str());
        is_order || keeps_result || is_phrase
    })
}

/// Whether an argument of this name turns a change on. "start" and "stop" only bound a range.
fn is_switch(word: &str) -> bool {
    !is_listed("start stop", word) && meaning(word).is_some_and(|verb| verb.plainly_changes())
}

/// Whether an argument names a record, a file or money, and not just a value to work on.
pub(super) fn refers_to_something_kept(signals: &Signals<'_>) -> bool {
    let mut words = signals.arguments.iter().flat_map(|argument| wording::words(argument));
    words.any(|word| is_listed(REFERENCES, &word) || is_money(&word) || is_payment(&word))
}

/// Whether the name or any sentence of the description may speak of a change.
pub(super) fn speaks_of_change(words: &Words<'_>) -> bool {
    speaks_of_change_beyond(words, "")
}

/// Like [`speaks_of_change`], but for the words in `harmless`, which a rule has accounted for.
pub(super) fn speaks_of_change_beyond(words: &Words<'_>, harmless: &str) -> bool {
    let mut all = words.name.clone();
    all.extend(wording::words(words.signals.description));
    all.retain(|word| !is_listed(harmless, word));

    // In a name, even a word that is as often a noun is likely to be the verb.
    let is_change_in_name = |word: &String| {
        !is_listed(harmless, word) && meaning(word).is_some_and(|verb| verb.changes())
    };
    words.name.iter().any(is_change_in_name) || wording::may_change(&all.join(" "))
}
