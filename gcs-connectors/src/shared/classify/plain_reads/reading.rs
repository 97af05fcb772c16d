//! Reads that the usual verbs do not settle.

use super::super::verbs::{is_listed, meaning, meaning_in_prose};
use super::super::wording;
use super::doubts;
use super::words::Words;

/// What can be told about something without touching it.
const REPORTS: &str = "count counts data date dates details documentation history info information \
    list log logs metadata metrics overview progress state statistics stats status summary time \
    times";

/// Verbs that are also the names of events, about which there can be a report.
const EVENTS: &str = "cleanup install login logout reboot refresh reset restart restore retry \
    rollback shutdown start stop update upgrade";

/// What stands before a noun, and never before a verb.
const DETERMINERS: &str = "a all an current its last latest recent the their your";

/// Commands that only print, and are no English verbs of change.
const SHELL_COMMANDS: &str = "basename cat cmp df dirname du egrep grep hexdump ls lsblk lscpu lsof \
    md5sum printenv ps pwd readlink realpath rg sha256sum stat tree uname uptime wc whereis whoami";

/// Commands that only print if they work on lines. A spreadsheet's `sort` reorders its rows.
const LINE_FILTERS: &str = "head sort tail uniq";

/// Verbs that read, but are too rare to be trusted against any other word.
const RARE_VERBS: &str = "detect detects diagnose diagnoses examine examines forecasts geocode \
    geocodes indicates locate locates looksup predict predicts troubleshoot troubleshoots";

/// Verbs that leave it to their object to say what is done, as in "Performs a search".
const LIGHT_VERBS: &str = "conduct conducts do does perform performs";
const READING_NOUNS: &str = "calculation comparison lookup search";

/// Verbs that read if their object is a report. Without the "s" they may ask the caller for one.
const GIVING_VERBS: &str = "gives outputs prints provides reports";

/// How many words after such a verb its object may stand.
const MAX_OBJECT_WORDS: usize = 4;

/// "Get the restart history": name and summary both read, and what sounds like a change is a noun.
pub(super) fn report_on_a_change(words: &Words<'_>) -> Option<String> {
    let in_name = wording::in_name(words.signals.name)?;
    let in_prose = wording::in_prose(words.signals.description)?;
    if in_name.verb.changes() || in_prose.verb.changes() {
        return None;
    }

    // Split at spaces alone, so that "Get/update status" and "Get, update status" keep two verbs.
    let sentence = wording::first_sentence(words.signals.description).to_lowercase();
    let summary: Vec<_> = sentence.trim_end_matches('.').split_whitespace().collect();
    let name: Vec<_> = words.name.iter().map(String::as_str).collect();

    let mut nouns = Vec::new();
    for phrase in [name, summary] {
        for (at, word) in phrase.iter().enumerate() {
            if wording::any_change(word).is_none() {
                continue;
            }
            if !is_no_verb(&phrase[..at], word, phrase.get(at + 1).copied()) {
                return None;
            }
            nouns.push(*word);
        }
    }

    let noun = nouns.first()?;
    let is_sure = !doubts::speaks_of_change_beyond(words, &nouns.join(" "));
    is_sure.then(|| format!("its name says \"{}\", and \"{noun}\" is no verb there", in_name.word))
}

fn is_no_verb(before: &[&str], word: &str, next: Option<&str>) -> bool {
    let Some(previous) = before.last() else { return false };
    let follows_read = meaning_in_prose(previous).is_some_and(|verb| verb.reads());
    let follows_determiner = is_listed(DETERMINERS, previous);

    // "Read the complete text."
    if word == "complete" {
        return follows_determiner && next.is_some();
    }

    // "Get the restart history", or "Get the history of the restart".
    let precedes_report = next.is_some_and(|next| is_listed(REPORTS, next));
    let follows_report = matches!(before, [.., report, "of", _] if is_listed(REPORTS, report));
    is_listed(EVENTS, word)
        && (follows_determiner || follows_read)
        && (precedes_report || follows_report)
}

/// A tool that is named after a command which only prints.
pub(super) fn shell_command(words: &Words<'_>) -> Option<String> {
    let [command] = &words.name[..] else { return None };

    let works_on_lines = words.summary.iter().any(|word| word == "line" || word == "lines");
    let only_prints =
        is_listed(SHELL_COMMANDS, command) || (is_listed(LINE_FILTERS, command) && works_on_lines);

    // A summary that starts with some other verb may describe some other tool.
    let verb = words.verb();
    let is_described_so = verb.is_empty()
        || is_listed("concatenate concatenates output print report", verb)
        || is_listed(GIVING_VERBS, verb)
        || verb.trim_end_matches('s') == command;

    let is_sure = only_prints && is_described_so && !doubts::speaks_of_change(words);
    is_sure.then(|| format!("the command {command} only prints"))
}

/// "Diagnoses a fault", "Performs a web search" or "Provides details about a part".
pub(super) fn other_reading_phrase(words: &Words<'_>) -> Option<String> {
    let verb = words.verb();
    let object = words.summary.get(1..)?;

    // The noun must end the object: a "search index rebuild" is no search.
    let ends_object = |at: usize| {
        object.get(at + 1).is_none_or(|next| is_listed("about across for in of on using", next))
    };
    let object_among = |nouns: &str| {
        let mut candidates = object.iter().enumerate().take(MAX_OBJECT_WORDS);
        candidates.find(|(at, word)| is_listed(nouns, word) && ends_object(*at))
    };

    let phrase = if is_listed(RARE_VERBS, verb) {
        verb.to_owned()
    } else if is_listed(LIGHT_VERBS, verb) {
        format!("{verb} … {}", object_among(READING_NOUNS)?.1)
    } else if is_listed(GIVING_VERBS, verb) {
        format!("{verb} … {}", object_among(REPORTS)?.1)
    } else if verb == "tools" {
        // "Tools for listing the runs" offers several reads under one name.
        let [preposition, gerund, ..] = object else { return None };
        let name_reads =
            words.name.iter().filter_map(|word| meaning(word)).any(|verb| verb.reads());
        let reads = preposition == "for" && meaning_in_prose(gerund)?.reads() && name_reads;
        reads.then(|| gerund.clone())?
    } else {
        return None;
    };

    let is_sure = !doubts::speaks_of_change(words) && !has_unknown_second_verb(object);
    is_sure.then(|| format!("its description says \"{phrase}\", and nothing of a change"))
}

/// Whether "and" follows the verb at once, as in "Detect and quarantine".
fn has_unknown_second_verb(object: &[String]) -> bool {
    let [conjunction, second, ..] = object else { return false };
    is_listed("and or then", conjunction) && meaning_in_prose(second).is_none()
}
