//! Lines of Hebrew or Arabic. Programs draw their glyphs in any order, so only the positions count.

use std::ops::Range;

use hayro_font::kurbo::{Affine, Vec2};
use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};

/// A wider gap than this many ems is a space.
const SPACE: f64 = 0.15;

/// A glyph on its line.
pub(super) struct Placed {
    left: f64,
    right: f64,
    em: f64,
    /// Where its characters are in the page's text.
    pub(super) text: Range<usize>,
}

impl Placed {
    pub(super) fn new(transform: Affine, advance: Vec2, text: Range<usize>) -> Self {
        // It is measured along the line, however that is turned.
        let [x, y, ..] = transform.as_coeffs();
        let em = x.hypot(y);
        let left = transform.translation().dot(Vec2::new(x, y)) / em;
        Self { left, right: left + advance.x * em, em, text }
    }
}

pub(super) fn is_right_to_left(character: char) -> bool {
    !character.is_ascii() && matches!(bidi_class(character), BidiClass::R | BidiClass::AL)
}

/// The line that `glyphs` make, whose characters are in `page`.
pub(super) fn in_reading_order(glyphs: &mut [Placed], page: &str) -> String {
    glyphs.sort_by(|first, second| first.left.total_cmp(&second.left));

    let mut seen = String::new();
    let mut end = f64::NEG_INFINITY;
    for glyph in glyphs.iter() {
        let text = page.get(glyph.text.clone()).unwrap_or_default();
        if glyph.left - end > SPACE * glyph.em && !seen.ends_with(' ') && !text.starts_with(' ') {
            seen.push(' ');
        }
        end = end.max(glyph.right);

        // The letters of one glyph are in order already, and must be so again once the line is turned round.
        if text.contains(is_right_to_left) { seen.extend(text.chars().rev()) } else { seen += text }
    }

    // The reordering that put the letters where they are also undoes it.
    let line = seen.trim();
    let right_to_left = line.chars().filter(|letter| is_right_to_left(*letter)).count();
    let letters = line.chars().filter(|letter| letter.is_alphabetic()).count();
    let direction = if right_to_left * 2 >= letters { Level::rtl() } else { Level::ltr() };
    ParagraphBidiInfo::new(line, Some(direction)).reorder_line(0..line.len()).into()
}
