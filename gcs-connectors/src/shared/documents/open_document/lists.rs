//! The labels of list items and headings, which follow from their list's style and from counting.

use super::super::numerals::{CIRCLED, LATIN, Numerals, RUSSIAN};
use super::super::xml::{Element, Node};

const LEVELS: usize = 10;

/// The last number at each level of one list.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts([Option<u32>; LEVELS]);

impl Counts {
    /// Counts an item at `depth`, from 0, and gives its indented label with a space after it.
    /// `restart` is the number that the item itself asks for.
    pub(super) fn next<'a>(
        &mut self,
        style: Option<Node<'a, 'a>>,
        depth: usize,
        restart: Option<u32>,
    ) -> String {
        let depth = depth.min(LEVELS - 1);
        let level =
            |at: usize| style?.children().find(|level| level.number("level") == Some(at + 1));
        let start =
            |at: usize| level(at).and_then(|level| level.number("start-value")).unwrap_or(1);

        for above in 0..depth {
            self.0[above].get_or_insert(start(above));
        }
        let following = self.0[depth].map_or(start(depth), |last| last.saturating_add(1));
        self.0[depth] = Some(restart.unwrap_or(following));
        self.0[depth + 1..].fill(None);

        let indent = "  ".repeat(depth);
        let Some(own) = level(depth).filter(|own| own.attribute_named("num-format").is_some())
        else {
            return format!("{indent}- ");
        };
        let number = |at: usize| level(at).map(|level| written(level, self.0[at].unwrap_or(1)));
        let attribute = |name| own.attribute_named(name).unwrap_or_default();

        // LibreOffice also saves the whole pattern, which can say more than the standard's parts.
        let mut label = attribute("num-list-format").to_owned();
        if label.is_empty() {
            let shown = own.number("display-levels").unwrap_or(1_usize).clamp(1, depth + 1);
            let numbers = (depth + 1 - shown..=depth).filter_map(number);
            let numbers: Vec<_> = numbers.filter(|number| !number.is_empty()).collect();
            label = [attribute("num-prefix"), &numbers.join("."), attribute("num-suffix")].concat();
        }
        for at in 0..=depth {
            label = label.replace(&format!("%{}%", at + 1), &number(at).unwrap_or_default());
        }

        match label.trim() {
            "" => String::new(),
            label => format!("{indent}{label} "),
        }
    }
}

/// A format is named by its first numerals.
fn written<'a>(level: Node<'a, 'a>, number: u32) -> String {
    let format = level.attribute_named("num-format").unwrap_or_default();
    let repeats = level.attribute_named("num-letter-sync") == Some("true");

    let Some(first) = format.chars().next() else { return String::new() };
    let numerals = match first {
        'a' | 'A' if repeats => Numerals::RepeatedLetters(LATIN),
        'a' | 'A' => Numerals::Letters(LATIN),
        'а' | 'А' => Numerals::RepeatedLetters(RUSSIAN),
        'i' | 'I' => Numerals::Roman,
        '①' => Numerals::Signs(CIRCLED),
        '一' => Numerals::Chinese,
        '0' => Numerals::Padded(format.chars().take_while(char::is_ascii_digit).count().min(9)),
        _ => Numerals::Decimal,
    };

    let written = numerals.write(number);
    if first.is_uppercase() { written.to_uppercase() } else { written }
}
