//! From glyphs at positions to words and lines. A PDF need not contain any space or line end.

use hayro_font::kurbo::{Affine, Point, Vec2};

// Distances are in ems: multiples of the font's size.

/// A wider gap than this parts two words.
const WORD_GAP: f64 = 0.1;
/// A longer step back along the line than this is no accent or kerning, but another column.
const COLUMN_STEP_BACK: f64 = 3.0;
/// A shorter step across the line than this is a superscript or a subscript.
const LINE_STEP: f64 = 0.5;
/// A longer step across the line than this leaves room for an empty line.
const PARAGRAPH_STEP: f64 = 1.5;

/// A glyph, as it is placed on the page.
pub(super) struct Glyph<'a> {
    /// What it stands for.
    pub(super) text: &'a str,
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
}

impl Layout {
    /// Adds a glyph, after the space or line end that its position implies.
    pub(super) fn push(&mut self, glyph: &Glyph<'_>) {
        if glyph.starts_string {
            let separator = self.separator_before(glyph);
            self.text.push_str(separator);
        }

        self.text.push_str(glyph.text);
        self.last_end = Some(glyph.transform * glyph.advance.to_point());
    }

    /// The length of the text so far, in bytes.
    pub(super) fn len(&self) -> usize {
        self.text.len()
    }

    pub(super) fn into_text(self) -> String {
        self.text
    }

    fn separator_before(&self, glyph: &Glyph<'_>) -> &'static str {
        let Some(last_end) = self.last_end else { return "" };

        // Measured in the glyph's own space, the same rules hold for rotated and scaled text.
        let step = Point::ORIGIN - glyph.transform.inverse() * last_end;
        let along = if glyph.is_horizontal { step.x } else { -step.y };
        let across = if glyph.is_horizontal { step.y.abs() } else { step.x.abs() };

        let goes_back = along < 0.0;
        if across > PARAGRAPH_STEP {
            return if goes_back { "\n\n" } else { "\n" };
        }
        if across > LINE_STEP && goes_back {
            return "\n";
        }

        let is_apart = !(-COLUMN_STEP_BACK..=WORD_GAP).contains(&along);
        let has_space = self.text.ends_with(' ') || glyph.text.starts_with(' ');
        if is_apart && !has_space { " " } else { "" }
    }
}
