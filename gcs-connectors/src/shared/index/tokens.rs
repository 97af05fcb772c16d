//! What the index holds of a text, and what a query asks of it.
//!
//! A query's word may be any part of a longer one. So the index has, for each place in each word, the
//! three characters that begin there. It has neither their order nor their number.

use std::collections::HashSet;
use std::fmt::Write;

use gcs_contract::Digest;

use crate::shared::local::{Query, fold};

/// A text with more different tokens than fit in here is read for every query.
const MAX_TOKEN_BYTES: usize = 2 << 20;
/// Further ones would rule out little more.
const MAX_TERMS: usize = 24;
/// Letters, digits, and none.
const ASCII_SYMBOLS: usize = 37;

// Tokens that are not of the main text begin with a character for private use.
const ANYTHING: &str = "\u{e000}";
const KEY: &str = "\u{e001}";

/// Which part of a message or file words are in.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    Text,
    Sender,
    Recipient,
}

impl Field {
    fn mark(self) -> &'static str {
        match self {
            Self::Text => "",
            Self::Sender => "\u{e002}",
            Self::Recipient => "\u{e003}",
        }
    }
}

/// The tokens of one message or file, with a space after each.
#[derive(Default)]
pub(crate) struct Tokens(String);

impl Tokens {
    pub(crate) fn add_words(
        &mut self,
        field: Field,
        texts: impl IntoIterator<Item = impl AsRef<str>>,
    ) {
        let mut seen = Seen::new();

        for text in texts {
            for gram in runs(&fold(text.as_ref())).flat_map(grams) {
                if self.0.len() > MAX_TOKEN_BYTES {
                    return;
                }
                if seen.insert(gram) {
                    self.0.extend([field.mark(), gram, " "]);
                }
            }
        }
    }

    /// Adds something that is only ever asked for as a whole, such as a tag.
    pub(crate) fn add_key(&mut self, kind: &str, value: &str) {
        if self.0.len() <= MAX_TOKEN_BYTES {
            self.0.extend([&key(kind, value), " "]);
        }
    }

    pub(super) fn as_str(&self) -> &str {
        if self.0.len() > MAX_TOKEN_BYTES { ANYTHING } else { &self.0 }
    }
}

/// Conditions that must all hold. With none, it rules nothing out.
#[derive(Default)]
pub(crate) struct Filter(Vec<String>);

impl Filter {
    pub(crate) fn require_words(&mut self, field: Field, query: &Query) {
        let mark = field.mark();
        let mut terms = Vec::new();

        for run in query.words().flat_map(runs) {
            match run.chars().count() {
                // Nearly every text has it, and the index would be slow to say so.
                1 if run.is_ascii() => {}
                1 | 2 => terms.push(format!("\"{mark}{run}\"*")),
                length => terms
                    .extend(grams(run).take(length - 2).map(|gram| format!("\"{mark}{gram}\""))),
            }
        }
        self.0.extend(terms.iter().step_by(terms.len().div_ceil(MAX_TERMS).max(1)).cloned());
    }

    /// Requires one of `values` as a key.
    pub(crate) fn require_key(&mut self, kind: &str, values: &[&str]) {
        let terms: Vec<_> =
            values.iter().map(|value| format!("\"{}\"", key(kind, value))).collect();
        if self.0.len() < 4 * MAX_TERMS {
            self.0.push(format!("({})", terms.join(" OR ")));
        }
    }

    /// As a query of FTS5. No token holds a quote, so no text can change its meaning.
    pub(super) fn expression(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| format!("({}) OR \"{ANYTHING}\"", self.0.join(" AND ")))
    }
}

fn key(kind: &str, value: &str) -> String {
    let mut key = String::from(KEY);
    let _ = write!(
        key,
        "{:x}",
        Digest::blake3_of_parts([kind, "\0", value].map(str::as_bytes)).to_u64()
    );
    key
}

/// The pieces into which FTS5's `ascii` tokenizer would cut it.
fn runs(folded: &str) -> impl Iterator<Item = &str> {
    folded
        .split(|character: char| character.is_ascii() && !character.is_ascii_alphanumeric())
        .filter(|run| !run.is_empty())
}

/// For each character, that one and up to two more.
fn grams(run: &str) -> impl Iterator<Item = &str> {
    let starts = run.char_indices().map(|(at, _)| at);
    let ends = starts.clone().skip(3).chain(std::iter::repeat(run.len()));
    starts.zip(ends).map(|(start, end)| &run[start..end])
}

/// The tokens that a text has had so far.
struct Seen {
    /// A bit for each that is ASCII, which saves hashing most of them.
    ascii: [u64; ASCII_SYMBOLS.pow(3).div_ceil(64)],
    others: HashSet<u64>,
}

impl Seen {
    fn new() -> Self {
        Self { ascii: [0; _], others: HashSet::new() }
    }

    /// Says whether it is new.
    fn insert(&mut self, gram: &str) -> bool {
        if !gram.is_ascii() {
            return self.others.insert(
                gram.chars().fold(0, |packed, character| packed << 21 | u64::from(character)),
            );
        }

        let symbol = |byte: u8| {
            usize::from(if byte.is_ascii_digit() { byte - b'0' + 1 } else { (byte & 31) + 10 })
        };
        let number = gram.bytes().fold(0, |number, byte| number * ASCII_SYMBOLS + symbol(byte));
        let bit = 1 << (number % 64);
        let is_new = self.ascii[number / 64] & bit == 0;
        self.ascii[number / 64] |= bit;
        is_new
    }
}
