//! Finding words, whatever their letter case and accents.

use memchr::memmem::Finder;

/// How much of a long line is shown on each side of the match.
const CONTEXT_CHARS: usize = 120;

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

    /// The lines that have one of the words: each one's number, and its text around that word.
    pub(crate) fn lines<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (usize, String)> + 'a {
        text.lines().enumerate().filter_map(|(index, line)| {
            let folded = fold(line);
            let at = self.0.iter().filter_map(|word| word.find(folded.as_bytes())).min()?;
            Some((index + 1, excerpt(line, folded[..at].chars().count())))
        })
    }

    /// The first line that has one of the words, or else how the text starts.
    pub(crate) fn snippet(&self, text: &str) -> String {
        if let Some((_, line)) = self.lines(text).next() {
            return line;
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
