//! Finding words, whatever their letter case and accents.

use memchr::memmem::Finder;
use serde_json::{Value, json};

/// How much of a long line is shown on each side of the match.
const CONTEXT_CHARS: usize = 120;
const LINES_PER_FILE: usize = 3;

/// How well a line fits a query. The best comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Phrase,
    AllWords,
    SomeWord,
}

/// Words that must all occur. With none, everything matches.
pub(crate) struct Query(Vec<Finder<'static>>);

impl Query {
    pub(crate) fn new(text: Option<&str>) -> Self {
        let folded = fold(text.unwrap_or_default());
        Self(folded.split_whitespace().map(|word| Finder::new(word).into_owned()).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The words, folded.
    pub(crate) fn words(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|word| str::from_utf8(word.needle()).ok())
    }

    /// Whether each word is in one of `texts`. They are taken only until that is known.
    pub(crate) fn matches(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        let mut missing: Vec<_> = self.0.iter().collect();
        let mut texts = texts.into_iter();

        while !missing.is_empty() {
            let Some(text) = texts.next() else { return false };
            let folded = fold(text.as_ref());
            missing.retain(|word| word.find(folded.as_bytes()).is_none());
        }
        true
    }

    /// Whether each word is in `text`, which is folded already.
    pub(crate) fn matches_folded(&self, text: &[u8]) -> bool {
        self.0.iter().all(|word| word.find(text).is_some())
    }

    /// A search's item for the file at `path`: its best lines, and how many as good are left out.
    pub(crate) fn found_in(&self, path: &str, text: &str) -> Value {
        let phrase = self.words().collect::<Vec<_>>().join(" ");
        let mut ranked = Vec::new();
        for (index, line) in text.lines().enumerate() {
            let folded = fold(line);
            if let Some(at) = folded.find(&phrase).filter(|_| !phrase.is_empty()) {
                ranked.push((Fit::Phrase, index, at, line));
            } else if let Some(at) = self.first_in(&folded) {
                let has_all = self.matches_folded(folded.as_bytes());
                ranked.push((if has_all { Fit::AllWords } else { Fit::SomeWord }, index, at, line));
            }
        }
        ranked.sort_unstable();

        let rest = ranked.split_off(ranked.len().min(LINES_PER_FILE));
        let least_fit = ranked.first().map_or(Fit::AllWords, |best| best.0.max(Fit::AllWords));
        let more = rest.iter().filter(|other| other.0 <= least_fit).count();

        ranked.sort_unstable_by_key(|(_, index, ..)| *index);
        let matches = ranked.into_iter().map(|(_, index, at, line)| {
            json!({ "line": index + 1, "text": excerpt(line, fold(line)[..at].chars().count()) })
        });
        let mut item = json!({ "path": path, "matches": Value::from_iter(matches) });
        if more > 0 {
            item["more_matches"] = format!("{more}; read the file to see them").into();
        }
        item
    }

    /// Where the first of the words is in a folded line.
    fn first_in(&self, folded: &str) -> Option<usize> {
        self.0.iter().filter_map(|word| word.find(folded.as_bytes())).min()
    }

    /// The first line that has one of the words, or else how the text starts.
    pub(crate) fn snippet(&self, text: &str) -> String {
        for line in text.lines() {
            let folded = fold(line);
            if let Some(at) = self.first_in(&folded) {
                return excerpt(line, folded[..at].chars().count());
            }
        }

        let first_words: Vec<_> = text.split_whitespace().take(CONTEXT_CHARS).collect();
        excerpt(&first_words.join(" "), 0)
    }
}

/// The text as it is compared: in lower case, without accents, and with plain quotes and dashes.
pub(crate) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }

    let mut folded = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_ascii() {
            folded.push(character.to_ascii_lowercase());
            continue;
        }

        unicode_normalization::char::decompose_compatible(character, |part| match part {
            // Combining accents, the soft hyphen and the zero-width space.
            '\u{300}'..='\u{36f}' | '\u{ad}' | '\u{200b}' => {}
            'ς' => folded.push('σ'),
            '‘' | '’' | 'ʼ' => folded.push('\''),
            '‐'..='—' => folded.push('-'),
            // Unicode does not decompose these letters.
            'ł' | 'Ł' => folded.push('l'),
            'ø' | 'Ø' => folded.push('o'),
            'đ' | 'Đ' => folded.push('d'),
            'ı' => folded.push('i'),
            'æ' | 'Æ' => folded.push_str("ae"),
            'œ' | 'Œ' => folded.push_str("oe"),
            'ß' => folded.push_str("ss"),
            _ => folded.extend(part.to_lowercase()),
        });
    }
    folded
}

/// The part of a line around one of its characters, with `…` where it was cut.
fn excerpt(line: &str, match_at_char: usize) -> String {
    let start = match_at_char.saturating_sub(CONTEXT_CHARS);
    let mut rest = line.chars().skip(start);
    let middle: String = rest.by_ref().take(2 * CONTEXT_CHARS).collect();

    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), middle.trim(), mark(rest.next().is_some()))
}
