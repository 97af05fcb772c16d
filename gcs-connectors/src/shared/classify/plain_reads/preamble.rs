//! Skipping what a description says about its server, before it comes to the operation.

use super::super::verbs::is_listed;
use super::super::wording;

/// What a preamble calls the whole that the operation is a part of.
const WHOLES: &str = "api integration library mcp package plugin server service suite system \
    toolkit toolset";

/// How a sentence starts that says whose the operation is, after any "This tool".
const MEMBERSHIP: [&str; 5] =
    ["belongs to ", "is part of ", "is a part of ", "is provided by ", "part of "];

/// What follows "This server" in a sentence that is about all of its operations.
const OFFERS: &str = "contains exposes offers provides";

/// A preamble has at most this many sentences.
const MAX_SENTENCES: usize = 3;

/// The rest of a description that starts with sentences about its server, or `None` if it does not.
pub(in super::super) fn own_description(description: &str) -> Option<&str> {
    let mut own = None;

    for _ in 0..MAX_SENTENCES {
        let Some((sentence, rest)) = split_sentence(own.unwrap_or(description)) else { break };
        if !is_about_the_server(sentence) {
            break;
        }
        own = Some(rest);
    }
    own.map(without_label)
}

fn split_sentence(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let end = [text.find(". "), text.find('\n')].into_iter().flatten().min()?;
    Some((&text[..end], text[end + 1..].trim_start()))
}

fn is_about_the_server(sentence: &str) -> bool {
    let words = wording::words(sentence);
    let words: Vec<_> = words.iter().map(String::as_str).collect();

    let predicate = match words.as_slice() {
        ["this", "tool" | "function" | "method" | "operation", predicate @ ..] => predicate,
        ["this", whole, verb, ..] => return is_listed(WHOLES, whole) && is_listed(OFFERS, verb),
        all => all,
    };

    // "Part of the API, and deletes the draft" goes on to say what the operation does.
    let text = predicate.join(" ");
    let own_clause = predicate.split(|word| matches!(*word, "which" | "that")).next();
    let goes_on = wording::may_change(&own_clause.unwrap_or_default().join(" "));
    MEMBERSHIP.iter().any(|start| text.starts_with(start)) && !goes_on
}

/// `text` without a label such as "Tool description:".
fn without_label(text: &str) -> &str {
    let Some((label, rest)) = text.split_once(':') else { return text };

    let is_label_word = |word: &String| is_listed("description function summary tool", word);
    if wording::words(label).iter().all(is_label_word) { rest.trim_start() } else { text }
}
