//! BERT's uncased tokens: words without case and accents, each divided into the longest known pieces.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// The model was trained on no more.
const MAX_TOKENS: usize = 128;
const MAX_WORD_BYTES: usize = 100;
const UNKNOWN: usize = 100;
const START: usize = 101;
const END: usize = 102;

pub(super) struct WordPieces(HashMap<String, usize>);

impl WordPieces {
    /// `vocabulary` has a piece on each line.
    pub(super) fn new(vocabulary: &[u8]) -> Self {
        Self(String::from_utf8_lossy(vocabulary).lines().map(String::from).zip(0..).collect())
    }

    pub(super) fn tokens_of(&self, text: &str) -> Vec<usize> {
        let mut spaced = String::new();
        for character in
            text.to_lowercase().nfd().filter(|character| !is_combining_mark(*character))
        {
            // A punctuation mark or an ideograph is a word by itself.
            if character.is_alphanumeric() && !matches!(character, '\u{3400}'..='\u{9fff}') {
                spaced.push(character);
            } else {
                spaced.extend([' ', character, ' ']);
            }
        }

        let pieces = spaced
            .split_whitespace()
            .flat_map(|word| self.pieces_of(word).unwrap_or(vec![UNKNOWN]));
        [START].into_iter().chain(pieces.take(MAX_TOKENS - 2)).chain([END]).collect()
    }

    fn pieces_of(&self, word: &str) -> Option<Vec<usize>> {
        let mut rest = Some(word).filter(|word| word.len() <= MAX_WORD_BYTES)?;
        let mut pieces = Vec::new();

        while !rest.is_empty() {
            let mark = if pieces.is_empty() { "" } else { "##" };
            let known = |end| Some((end, self.0.get(&format!("{mark}{}", rest.get(..end)?))?));
            let (end, piece) = (1..=rest.len()).rev().find_map(known)?;
            pieces.push(*piece);
            rest = &rest[end..];
        }
        Some(pieces)
    }
}
