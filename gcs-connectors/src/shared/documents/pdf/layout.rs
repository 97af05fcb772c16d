//! From glyphs at positions to words and lines. A PDF need not contain any space or line end.

use hayro_font::kurbo::{Affine, Point, Vec2};

use super::right_to_left::{self, Placed, is_right_to_left};

// Distances are in ems: multiples of the font's size.

/// A wider gap than this parts two words.
const WORD_GAP: f64 = 0.1;
/// A wider gap than this is between the columns of a table.
const COLUMN_GAP: f64 = 1.5;
/// A longer step back along the line than this is no accent or kerning, but another column.
const COLUMN_STEP_BACK: f64 = 3.0;
/// A shorter step across the line than this is a superscript or a subscript.
const LINE_STEP: f64 = 0.5;
/// A step that is at least this long is to another line, even if it hardly goes back.
const WHOLE_LINE: f64 = 0.9;
/// A longer step up than this begins a superscript.
const RAISED: f64 = 0.2;
/// A longer step across the line than this leaves room for an empty line.
const PARAGRAPH_STEP: f64 = 1.5;

/// How many points of the page one character of the text stands for, where columns are lined up.
const POINTS_PER_CHARACTER: f64 = 5.0;
const MAX_COLUMN: f64 = 160.0;

/// A glyph, as it is placed on the page.
pub(super) struct Glyph<'a> {
    /// What it stands for, unless its font does not say.
    pub(super) text: Option<&'a str>,
    /// From its own space, in which it starts at the origin and an em is 1, to the page's.
    pub(super) transform: Affine,
    /// Where it ends, in its own space.
    pub(super) advance: Vec2,
    /// Whether its line runs across, and not down.
    pub(super) is_horizontal: bool,
    /// Whether it is the first of a string. Gaps within a string are only letter spacing.
    pub(super) starts_string: bool,
}

/// The text of one page, in the order in which it is drawn.
#[derive(Default)]
pub(super) struct Layout {
    text: String,
    /// Where on the page the last glyph ended.
    last_end: Option<Point>,
    /// How many glyphs stand for no known character.
    unknown: usize,
    /// The glyphs of the line that is being drawn.
    line: Vec<Placed>,
    line_has_right_to_left: bool,
    /// How far to the left any line has begun.
    left_edge: Option<f64>,
    pub(super) has_large_picture: bool,
}

impl Layout {
    /// Adds a glyph, after the space or line end that its position implies.
    pub(super) fn push(&mut self, glyph: &Glyph<'_>) {
        // Measured in the glyph's own space, the same rules hold for rotated and scaled text.
        let step = self.last_end.map(|end| Point::ORIGIN - glyph.transform.inverse() * end);
        self.last_end = Some(glyph.transform * glyph.advance.to_point());
        if let Some(step) = step.filter(|_| glyph.starts_string) {
            self.separate(glyph, step);
        }

        let Some(text) = glyph.text else {
            self.unknown += 1;
            return;
        };
        if self.line.is_empty() {
            let left = glyph.transform.translation().x;
            self.left_edge = Some(self.left_edge.map_or(left, |edge| edge.min(left)));
        }

        let start = self.text.len();
        self.text.push_str(text);
        self.line.push(Placed::new(glyph.transform, glyph.advance, start..self.text.len()));
        self.line_has_right_to_left |= text.contains(is_right_to_left);
    }

    /// The length of the text so far, in bytes.
    pub(super) fn len(&self) -> usize {
        self.text.len()
    }

    /// How many glyphs are left out, since their fonts do not say what they stand for.
    pub(super) fn unknown(&self) -> usize {
        self.unknown
    }

    pub(super) fn into_text(mut self) -> String {
        self.end_line();
        self.text
    }

    fn separate(&mut self, glyph: &Glyph<'_>, step: Vec2) {
        let separator = self.separator_before(glyph, step);
        if separator.starts_with('\n') {
            self.end_line();
        }

        // A word that was divided at the end of a line is whole again.
        let is_divided =
            self.text.strip_suffix('-').is_some_and(|word| word.ends_with(char::is_lowercase));
        if separator == "\n"
            && is_divided
            && glyph.text.is_some_and(|text| text.starts_with(char::is_lowercase))
        {
            self.text.pop();
            return;
        }

        self.text.push_str(separator);
        if !separator.starts_with('\n') && glyph.is_horizontal && step.x > COLUMN_GAP {
            self.pad_to(glyph.transform.translation().x);
        }
    }

    /// Keeps a figure under its heading, where the cells before it are empty.
    fn pad_to(&mut self, left: f64) {
        let column = (left - self.left_edge.unwrap_or(left)) / POINTS_PER_CHARACTER;
        let column = column.clamp(0.0, MAX_COLUMN) as usize;
        let taken = self.text.chars().rev().take(column).take_while(|sign| *sign != '\n').count();
        self.text += &" ".repeat((column - taken).max(1));
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.line_has_right_to_left) {
            let start = self.line.first().map_or(self.text.len(), |first| first.text.start);
            let line = right_to_left::in_reading_order(&mut self.line, &self.text);
            self.text.replace_range(start.., &line);
        }
        self.line.clear();
    }

    fn separator_before(&self, glyph: &Glyph<'_>, step: Vec2) -> &'static str {
        let text = glyph.text.unwrap_or_default();
        let along = if glyph.is_horizontal { step.x } else { -step.y };
        let across = if glyph.is_horizontal { step.y.abs() } else { step.x.abs() };

        let goes_back = along < 0.0;
        if across > PARAGRAPH_STEP {
            return if goes_back { "\n\n" } else { "\n" };
        }
        if (across > LINE_STEP && along < -WORD_GAP)
            || (across > WHOLE_LINE && (goes_back || self.line_has_right_to_left))
        {
            return "\n";
        }

        let is_apart = !(-COLUMN_STEP_BACK..=WORD_GAP).contains(&along);
        let has_space = self.text.ends_with(' ') || text.starts_with(' ');
        if is_apart && !has_space {
            return " ";
        }

        // Otherwise 10³ would read as 103.
        let joins_digits = self.text.ends_with(|last: char| last.is_ascii_digit())
            && text.starts_with(|first: char| first.is_ascii_digit() || "-−–".contains(first));
        match step.y {
            _ if !joins_digits || !glyph.is_horizontal => "",
            rise if rise > RAISED => "^",
            rise if rise < -RAISED => " ",
            _ => "",
        }
    }
}
