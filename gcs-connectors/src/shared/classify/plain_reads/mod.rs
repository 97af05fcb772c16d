//! A second look at an undeclared operation that would otherwise be a change.
//!
//! The verbs in `verbs` mean the same wherever they stand. Those here do not: "convert" computes
//! when its object is a temperature, and changes a record when it is a sales lead. So each rule
//! needs several things to agree, and whatever is in doubt stays a change.
//!
//! The rules only ever turn a change into a read. That is the one move of a class under which an
//! approved contract goes on running after an upgrade.

mod computing;
mod doubts;
mod preamble;
mod reading;
mod words;

use super::signals::Signals;
use words::Words;

pub(super) use preamble::own_description;

/// Why the operation only reads, in words for a reviewer, if some rule is sure of that.
pub(super) fn evidence(signals: &Signals<'_>) -> Option<String> {
    if doubts::has_steering_argument(signals) {
        return None;
    }

    let words = Words::of(signals);
    let rules = [
        reading::report_on_a_change,
        reading::shell_command,
        reading::other_reading_phrase,
        computing::arithmetic,
        computing::conversion,
        computing::work_on_an_argument,
    ];
    rules.into_iter().find_map(|rule| rule(&words))
}
