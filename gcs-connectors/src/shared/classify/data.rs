//! The kinds of data that an operation's name speaks of.

use super::verbs::is_listed;
use super::wording;

/// Each data class, and the nouns that suggest it.
const KINDS: [(&str, &str); 8] = [
    ("calendar", "calendar meeting appointment"),
    ("contacts", "contact people"),
    ("credentials", "credential password secret token seed keypair apikey"),
    ("financial", "balance bank billing charge invoice payment payout payroll refund wallet"),
    ("health", "diagnosis medical medication patient prescription"),
    ("personal_data", "customer employee member person profile user"),
    ("personal_documents", "attachment document file folder"),
    ("private_communication", "chat conversation email inbox mail message sms voicemail"),
];

/// Each data class that `name` suggests, with the first word that does.
pub(super) fn kinds(name: &str) -> Vec<(&'static str, String)> {
    let words = wording::words(name);

    let mut suggested = Vec::new();
    for (kind, nouns) in KINDS {
        let is_plural =
            |word: &str| word.strip_suffix('s').is_some_and(|one| is_listed(nouns, one));
        if let Some(word) = words.iter().find(|word| is_listed(nouns, word) || is_plural(word)) {
            suggested.push((kind, word.clone()));
        }
    }
    suggested
}
