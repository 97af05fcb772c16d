//! Ranked search over contracts: BM25 on word stems, and more lightly on parts of words, which
//! finds compounds ("airquality") and misspellings.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashMap};

use gcs_contract::CapabilityContract;
use rust_stemmers::{Algorithm, Stemmer};

const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;
/// A word counts 1 in the first line of the description, and this much in the id or further on.
const ID_WEIGHT: f32 = 2.0;
const DETAIL_WEIGHT: f32 = 0.3;
const PIECE_WEIGHT: f32 = 0.15;
const PIECE_CHARS: usize = 4;
const MAX_TEXT_CHARS: usize = 2000;

const STOP_WORDS: &str = "a about also an and any are as at be been but by can could did do does for from had has have \
    how i if in into is it its just may me might my of on or our please should so some than that the their them \
    there these they this those to us was we were what when where which who why will with would you your";

#[derive(Default)]
pub(crate) struct Index {
    stems: Field,
    pieces: Field,
}

#[derive(Default)]
struct Field {
    /// For each term, the documents that have it, and how much of it; once weighed, what that scores.
    postings: HashMap<String, Vec<(u32, f32)>>,
    lengths: Vec<f32>,
}

impl Index {
    pub(crate) fn new<'a>(contracts: impl Iterator<Item = &'a CapabilityContract>) -> Self {
        let (mut index, stemmer) = (Self::default(), Stemmer::create(Algorithm::English));
        for contract in contracts {
            let (summary, details) =
                contract.description.split_once('\n').unwrap_or((&contract.description, ""));
            let arguments = contract.input_schema["properties"]
                .as_object()
                .into_iter()
                .flat_map(|all| all.keys());
            let arguments = arguments.map(String::as_str).collect::<Vec<_>>().join(" ");
            let texts = [
                (contract.capability_id.as_str(), ID_WEIGHT),
                (summary, 1.0),
                (details, DETAIL_WEIGHT),
                (&arguments, DETAIL_WEIGHT),
            ];
            let words: Vec<_> = texts
                .into_iter()
                .flat_map(|(text, weight)| words(text).into_iter().map(move |word| (word, weight)))
                .collect();
            index
                .stems
                .add(words.iter().map(|(word, weight)| (stemmer.stem(word).into_owned(), *weight)));
            let prominent = words.iter().filter(|(_, weight)| *weight > DETAIL_WEIGHT);
            index
                .pieces
                .add(prominent.flat_map(|(word, _)| pieces(word)).map(|piece| (piece, 1.0)));
        }
        index.stems.weigh(1.0);
        index.pieces.weigh(PIECE_WEIGHT);
        index
    }

    /// How well each contract matches, or 0 if it does not.
    pub(crate) fn scores(&self, query: &str) -> Vec<f32> {
        let (words, stemmer) = (words(query), Stemmer::create(Algorithm::English));
        let mut scores = vec![0.0; self.stems.lengths.len()];
        self.stems.score(words.iter().map(|word| stemmer.stem(word).into_owned()), &mut scores);
        self.pieces.score(words.iter().flat_map(|word| pieces(word)), &mut scores);
        scores
    }
}

/// The positions of the positive `scores`, best first. Only those taken are sorted.
pub(crate) fn best_first(scores: &[f32]) -> impl Iterator<Item = usize> + use<> {
    // Positive floats are in the order of their bits.
    let found = scores.iter().zip(0_u32..).filter(|(score, _)| **score > 0.0);
    let mut best: BinaryHeap<_> = found.map(|(score, at)| (score.to_bits(), Reverse(at))).collect();
    std::iter::from_fn(move || best.pop().map(|(_, Reverse(at))| at as usize))
}

impl Field {
    fn add(&mut self, terms: impl Iterator<Item = (String, f32)>) {
        let (document, mut length) = (self.lengths.len() as u32, 0.0);
        for (term, weight) in terms {
            length += weight;
            let postings = self.postings.entry(term).or_default();
            match postings.last_mut() {
                Some((last, amount)) if *last == document => *amount += weight,
                _ => postings.push((document, weight)),
            }
        }
        self.lengths.push(length);
    }

    fn weigh(&mut self, weight: f32) {
        let count = self.lengths.len() as f32;
        let mean_length = self.lengths.iter().sum::<f32>() / count;
        for postings in self.postings.values_mut() {
            let rarity = ((count + 1.0) / (postings.len() as f32 + 0.5)).ln();
            for (document, amount) in postings {
                let length = self.lengths[*document as usize] / mean_length;
                let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length);
                *amount = weight * rarity * *amount / (*amount + damping);
            }
        }
    }

    fn score(&self, terms: impl Iterator<Item = String>, scores: &mut [f32]) {
        // Sums of floats depend on their order, and a ranking should not vary from run to run.
        for postings in BTreeSet::from_iter(terms).iter().filter_map(|term| self.postings.get(term))
        {
            postings.iter().for_each(|(document, score)| scores[*document as usize] += score);
        }
    }
}

fn words(text: &str) -> Vec<String> {
    let (mut spaced, mut was_lower) = (String::new(), false);
    for character in text.chars().take(MAX_TEXT_CHARS) {
        // Chinese and Japanese have no spaces, so each of their characters counts as a word.
        if (was_lower && character.is_uppercase()) || matches!(character, '\u{3040}'..='\u{9fff}') {
            spaced.push(' ');
        }
        was_lower = character.is_lowercase() || matches!(character, '\u{3040}'..='\u{9fff}');
        spaced.extend(character.to_lowercase());
    }
    let all = spaced.split(|it: char| !it.is_alphanumeric());
    all.filter(|word| !word.is_empty() && !STOP_WORDS.split(' ').any(|stop| stop == *word))
        .map(Into::into)
        .collect()
}

fn pieces(word: &str) -> Vec<String> {
    let marked: Vec<_> = ['^'].into_iter().chain(word.chars()).chain(['$']).collect();
    marked.windows(PIECE_CHARS).map(String::from_iter).collect()
}
