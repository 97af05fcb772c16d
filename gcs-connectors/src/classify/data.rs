//! The kinds of data that an operation's name speaks of.

use super::wording;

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

/// Each kind, with the word that suggests it.
pub(super) fn kinds(name: &str) -> Vec<(&'static str, String)> {
    let words = wording::words(name);
    let suggested = |(kind, nouns): (&'static str, &str)| {
        let is_listed = |word: &&String| {
            nouns.split(' ').any(|noun| noun == *word || Some(noun) == word.strip_suffix('s'))
        };
        Some((kind, words.iter().find(is_listed)?.clone()))
    };
    KINDS.into_iter().filter_map(suggested).collect()
}
