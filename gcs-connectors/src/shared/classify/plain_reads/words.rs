//! An operation's name and summary as words, which the rules share.

use super::super::signals::Signals;
use super::super::wording;

/// An operation's words, in lower case.
pub(super) struct Words<'a> {
    pub(super) signals: &'a Signals<'a>,
    pub(super) name: Vec<String>,
    /// The description's first sentence, from its verb on.
    pub(super) summary: Vec<String>,
}

impl<'a> Words<'a> {
    pub(super) fn of(signals: &'a Signals<'a>) -> Self {
        let sentence = wording::words(wording::first_sentence(signals.description));
        let summary = sentence.into_iter().skip_while(|word| wording::is_lead_in(word)).collect();
        Self { signals, name: wording::words(signals.name), summary }
    }

    /// The word with which the summary starts, or nothing.
    pub(super) fn verb(&self) -> &str {
        self.summary.first().map_or("", String::as_str)
    }
}
