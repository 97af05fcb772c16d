//! The names that a PostgreSQL statement or function uses, found as the server's own lexer would.
//!
//! It assumes `standard_conforming_strings`, which every connection sets.

use std::collections::BTreeSet;

/// All that a text can refer to by name. Strings and comments are left out.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Names {
    /// The first word, which says what kind of statement it is.
    pub(super) first: String,
    /// The words without quotes, in lower case. Only these can be keywords.
    pub(super) words: BTreeSet<String>,
    /// Every identifier, which may be a table or a view.
    pub(super) all: BTreeSet<String>,
    /// Those before a parenthesis.
    pub(super) called: BTreeSet<String>,
    /// Those after a dot. `row.f` is another way to write `f(row)`.
    pub(super) selected: BTreeSet<String>,
    /// Each run of the characters that operators are made of.
    pub(super) operators: BTreeSet<String>,
}

const OPERATOR_CHARACTERS: &str = "+-*/<>=~!@#%^&|`?";

impl Names {
    /// `None` if it has a name with Unicode escapes, which could spell anything.
    pub(super) fn of(sql: &str) -> Option<Self> {
        let mut names = Self::default();
        let mut last_name = Vec::new();
        let mut is_after_dot = false;

        let mut rest = skip_blanks(sql);
        while let Some(next) = rest.chars().next() {
            let mut name = Vec::new();
            if rest.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("u&\"")) {
                return None;
            } else if let Some(after) = after_string(rest) {
                rest = after;
            } else if next == '"' {
                let after = after_quoted(&rest[1..], '"', false);
                let quoted = &rest[1..rest.len() - after.len()];
                name.push(quoted.strip_suffix('"').unwrap_or(quoted).replace("\"\"", "\""));
                rest = after;
            } else if starts_word(next) {
                let word;
                (word, rest) = split_while(rest, |letter| continues_word(letter) || letter == '$');
                // Whether the server folds letters beyond ASCII depends on its encoding.
                name = vec![word.to_ascii_lowercase(), word.to_lowercase()];
                if names.words.is_empty() {
                    names.first.clone_from(&name[0]);
                }
                names.words.insert(name[0].clone());
            } else if next.is_ascii_digit() {
                rest = after_number(rest);
            } else if OPERATOR_CHARACTERS.contains(next) {
                let operator;
                (operator, rest) = split_operator(rest);
                names.operators.insert(operator.into());
            } else {
                if next == '(' {
                    names.called.extend(last_name);
                }
                rest = &rest[next.len_utf8()..];
            }

            names.all.extend(name.iter().cloned());
            if is_after_dot {
                names.selected.extend(name.iter().cloned());
            }
            last_name = name;
            is_after_dot = next == '.';
            rest = skip_blanks(rest);
        }
        Some(names)
    }
}

fn starts_word(character: char) -> bool {
    character.is_ascii_alphabetic() || character == '_' || !character.is_ascii()
}

fn continues_word(character: char) -> bool {
    starts_word(character) || character.is_ascii_digit()
}

fn is_space(character: char) -> bool {
    character.is_ascii_whitespace() || character == '\u{b}'
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|character| !belongs(character)).unwrap_or(text.len()))
}

/// A comment may start in the middle of such a run.
fn split_operator(text: &str) -> (&str, &str) {
    let mut places = text.char_indices();
    let end = places.find(|(at, character)| {
        !OPERATOR_CHARACTERS.contains(*character)
            || text[*at..].starts_with("--")
            || text[*at..].starts_with("/*")
    });
    text.split_at(end.map_or(text.len(), |(at, _)| at))
}

fn after_number(text: &str) -> &str {
    let digits = |text| split_while(text, |character| character.is_ascii_digit());
    let mut rest = digits(text).1;
    if let Some(fraction) = rest.strip_prefix('.') {
        rest = digits(fraction).1;
    }

    let exponent = rest.strip_prefix(['e', 'E']).unwrap_or_default();
    match digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent)) {
        ("", _) => rest,
        (_, after) => after,
    }
}

/// Passes over spaces and comments.
fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = skip_spaces_and_line_comments(text);
        if !text.starts_with("/*") {
            return text;
        }

        // Block comments nest.
        let mut depth = 0_usize;
        while let Some(next) = text.chars().next() {
            let step = match text.get(..2) {
                Some("/*") => 1,
                Some("*/") => -1,
                _ => 0,
            };
            depth = depth.saturating_add_signed(step);
            text = &text[if step == 0 { next.len_utf8() } else { 2 }..];
            if depth == 0 {
                break;
            }
        }
    }
}

fn skip_spaces_and_line_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_space);
        if !text.starts_with("--") {
            return text;
        }
        text = split_while(text, |character| !matches!(character, '\n' | '\r')).1;
    }
}

/// What follows the string with which `text` starts, if it starts with one.
fn after_string(text: &str) -> Option<&str> {
    if let Some(inner) = text.strip_prefix('$') {
        let (tag, rest) = split_while(inner, continues_word);
        let body = rest.strip_prefix('$').filter(|_| tag.chars().next().is_none_or(starts_word))?;
        return Some(body.split_once(&format!("${tag}$")).map_or("", |(_, after)| after));
    }

    let escaped = text.strip_prefix(['e', 'E']);
    let mut body = escaped.unwrap_or(text).strip_prefix('\'')?;
    loop {
        // A string that goes on in the next line keeps its kind, and so its meaning of a backslash.
        let after = after_quoted(body, '\'', escaped.is_some());
        let next = skip_spaces_and_line_comments(after);
        let has_line_break = after[..after.len() - next.len()].contains(['\n', '\r']);
        match next.strip_prefix('\'').filter(|_| has_line_break) {
            Some(continued) => body = continued,
            None => return Some(after),
        }
    }
}

/// What follows the closing `quote`. One that is doubled does not close.
fn after_quoted(body: &str, quote: char, has_escapes: bool) -> &str {
    let mut rest = body.chars();
    while let Some(character) = rest.next() {
        let is_doubled = character == quote && rest.as_str().starts_with(quote);
        if is_doubled || (has_escapes && character == '\\') {
            rest.next();
        } else if character == quote {
            break;
        }
    }
    rest.as_str()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_found_exactly_where_the_server_would_see_one() {
        for (sql, is_called) in [
            ("SELECT F /* a /* b */ c */ (1)", true),
            ("SELECT \"f\"(1)", true),
            ("SELECT '\\', f(1) --'", true),
            ("SELECT E'\\'', f(1) --'", true),
            ("SELECT E'a' -- b\n'\\'', f(1) --'", true),
            ("SELECT 1 AS a$$, f(1) --$$", true),
            ("SELECT $a$ $$ $a$, f(1) --$$", true),
            ("SELECT 1 +-- '\nf(1) --'", true),
            ("SELECT 1 --\r, f(1)", true),
            ("SELECT 1 AS \"'\", f(1) --'", true),
            ("SELECT name'\\', f(1) --'", true),
            ("SELECT 'f(1)', $$f(1)$$, E'\\'f(1)' -- f(1)", false),
            ("SELECT /* /* */ f(1) */ f, \"F\"(1)", false),
        ] {
            assert_eq!(
                Names::of(sql).map(|names| names.called.contains("f")),
                Some(is_called),
                "{sql}"
            );
        }
        assert_eq!(Names::of("SELECT U&\"\\0066\"(1)"), None);
    }
}
