//! Following a page's drawing instructions, as far as they place text (ISO 32000-1, section 9).

use std::sync::Arc;

use hayro_cmap::BfString;
use hayro_font::kurbo::{Affine, Vec2};
use hayro_font::{
    CMapResolverFn, CharCode, Font, FontCache, FontGlyph, FontQuery, FontResolverFn, UNITS_PER_EM,
};
use hayro_syntax::content::TypedIter;
use hayro_syntax::content::ops::TypedInstruction as Instruction;
use hayro_syntax::object::dict::keys;
use hayro_syntax::object::{Array, Dict, Name, Number, Object, Stream};
use hayro_syntax::page::{Page, Resources};

use super::super::limits::MAX_TEXT_BYTES;
use super::layout::{Glyph, Layout};
use super::strings::text_entry;

/// How deep forms, which are drawings that a page includes, may include others.
const MAX_FORM_DEPTH: usize = 32;
/// In square points, about a fifth of a page.
const LARGE_PICTURE: f64 = 100_000.0;

/// Some of a page's text was not read.
pub(super) struct Incomplete;

/// Adds the text of `page` to `layout`.
///
/// Fails, having added what it could, if a font cannot be read or the page is beyond a limit.
pub(super) fn read<'a>(
    page: &Page<'a>,
    fonts: &Fonts<'a>,
    layout: &mut Layout,
) -> Result<(), Incomplete> {
    let mut reader = Reader {
        fonts,
        layout,
        state: GraphicsState::default(),
        text_matrix: Affine::IDENTITY,
        line_matrix: Affine::IDENTITY,
        lacked_font: false,
        marked: Vec::new(),
    };

    reader.run(page.typed_operations(), page.resources(), 0)?;
    if reader.lacked_font { Err(Incomplete) } else { Ok(()) }
}

/// The fonts of one document, each parsed once.
pub(super) struct Fonts<'a> {
    cache: FontCache<'a>,
    /// Stands in for the fonts that a document names and does not embed.
    substitutes: FontResolverFn,
    /// The predefined encodings of Chinese, Japanese and Korean fonts.
    character_maps: CMapResolverFn,
}

impl<'a> Fonts<'a> {
    pub(super) fn new() -> Self {
        let substitute = |query: &FontQuery| match query {
            FontQuery::Standard(font) => Some(font.get_font_data()),
            FontQuery::Fallback(wanted) => Some(wanted.pick_standard_font().get_font_data()),
        };
        Self {
            cache: FontCache::new(),
            substitutes: Arc::new(substitute),
            character_maps: Arc::new(hayro_cmap::load_embedded),
        }
    }

    fn get(&self, name: &Name<'_>, resources: &Resources<'a>) -> Option<Font<'a>> {
        self.cache.font(&resources.get_font(name)?, &self.substitutes, &self.character_maps)
    }
}

/// What the operators `q` and `Q` save and restore, as far as text depends on it.
#[derive(Clone)]
struct GraphicsState<'a> {
    /// From the space that is drawn in to the page's.
    transform: Affine,
    font: Option<Font<'a>>,
    font_size: f64,
    character_spacing: f64,
    word_spacing: f64,
    horizontal_scale: f64,
    leading: f64,
    rise: f64,
}

impl Default for GraphicsState<'_> {
    fn default() -> Self {
        Self {
            transform: Affine::IDENTITY,
            font: None,
            font_size: 1.0,
            character_spacing: 0.0,
            word_spacing: 0.0,
            horizontal_scale: 1.0,
            leading: 0.0,
            rise: 0.0,
        }
    }
}

struct Reader<'r, 'a> {
    fonts: &'r Fonts<'a>,
    layout: &'r mut Layout,
    state: GraphicsState<'a>,
    /// Where the next glyph goes.
    text_matrix: Affine,
    /// Where the present line began.
    line_matrix: Affine,
    /// Whether some text was skipped, because its font is missing or cannot be read.
    lacked_font: bool,
    /// For each marked stretch that is open, the text that it gives in place of its glyphs' own.
    /// The first glyph takes it, and leaves it empty.
    marked: Vec<Option<String>>,
}

impl<'a> Reader<'_, 'a> {
    /// Follows the instructions of a page, or of a form that is `depth` deep in it.
    fn run(
        &mut self,
        mut instructions: TypedIter<'_>,
        resources: &Resources<'a>,
        depth: usize,
    ) -> Result<(), Incomplete> {
        let mut saved_states = Vec::new();

        while let Some(instruction) = instructions.next() {
            match instruction {
                Instruction::SaveState(_) => saved_states.push(self.state.clone()),
                Instruction::RestoreState(_) => {
                    if let Some(saved) = saved_states.pop() {
                        self.state = saved;
                    }
                }
                Instruction::Transform(by) => {
                    self.state.transform *= matrix([by.0, by.1, by.2, by.3, by.4, by.5]);
                }
                Instruction::TextFont(font) => {
                    self.state.font = self.fonts.get(font.0, resources);
                    self.state.font_size = font.1.as_f64();
                }
                Instruction::XObject(name) => {
                    if let Some(object) = resources.get_x_object(name.0) {
                        self.run_form(&object, resources, depth + 1)?;
                    }
                }
                Instruction::BeginMarkedContent(_) => self.begin_marked(None),
                Instruction::BeginMarkedContentWithProperties(mark) => {
                    let properties = match mark.1 {
                        Object::Name(name) => resources.properties.get::<Dict<'_>>(&**name),
                        other => other.clone().into_dict(),
                    };
                    let text = properties.and_then(|found| text_entry(&found, keys::ACTUAL_TEXT));
                    self.begin_marked(text);
                }
                Instruction::EndMarkedContent(_) => drop(self.marked.pop()),
                other => self.follow_text_instruction(&other),
            }

            if self.layout.len() > MAX_TEXT_BYTES {
                return Err(Incomplete);
            }
        }
        Ok(())
    }

    fn begin_marked(&mut self, actual_text: Option<String>) {
        // Within a stretch that has such a text, that one holds for all.
        let outer = self.marked.last_mut().and_then(Option::as_mut).map(std::mem::take);
        self.marked.push(outer.or(actual_text));
    }

    /// Follows the instructions of `object` if it is a form, and not an image.
    fn run_form(
        &mut self,
        object: &Stream<'a>,
        outer_resources: &Resources<'a>,
        depth: usize,
    ) -> Result<(), Incomplete> {
        let dictionary = object.dict();
        if dictionary.get::<Name<'_>>(keys::SUBTYPE).as_deref() != Some(keys::FORM) {
            self.layout.has_large_picture |=
                self.state.transform.determinant().abs() > LARGE_PICTURE;
            return Ok(());
        }
        if depth > MAX_FORM_DEPTH {
            return Err(Incomplete);
        }

        let content = object.decoded_data().map_err(|_| Incomplete)?;
        let own_resources = dictionary.get::<Dict<'_>>(keys::RESOURCES).map(Resources::new);
        let resources = own_resources.as_ref().unwrap_or(outer_resources);

        let outer_state = self.state.clone();
        if let Some(coefficients) = dictionary.get::<[f64; 6]>(keys::MATRIX) {
            self.state.transform *= Affine::new(coefficients);
        }
        self.run(TypedIter::new(&content), resources, depth)?;
        self.state = outer_state;
        Ok(())
    }

    fn follow_text_instruction(&mut self, instruction: &Instruction<'_, '_>) {
        let state = &mut self.state;
        match instruction {
            Instruction::CharacterSpacing(spacing) => state.character_spacing = spacing.0.as_f64(),
            Instruction::WordSpacing(spacing) => state.word_spacing = spacing.0.as_f64(),
            Instruction::HorizontalScaling(percent) => {
                state.horizontal_scale = percent.0.as_f64() / 100.0;
            }
            Instruction::TextLeading(leading) => state.leading = leading.0.as_f64(),
            Instruction::TextRise(rise) => state.rise = rise.0.as_f64(),

            Instruction::BeginText(_) => self.start_line(Affine::IDENTITY),
            Instruction::SetTextMatrix(to) => {
                self.start_line(matrix([to.0, to.1, to.2, to.3, to.4, to.5]));
            }
            Instruction::NextLine(by) => self.move_line(by.0.as_f64(), by.1.as_f64()),
            Instruction::NextLineAndSetLeading(by) => {
                state.leading = -by.1.as_f64();
                self.move_line(by.0.as_f64(), by.1.as_f64());
            }
            Instruction::NextLineUsingLeading(_) => self.next_line(),

            Instruction::ShowText(text) => self.show(text.0.as_bytes()),
            Instruction::ShowTexts(parts) => self.show_with_adjustments(parts.0),
            Instruction::NextLineAndShowText(text) => {
                self.next_line();
                self.show(text.0.as_bytes());
            }
            Instruction::ShowTextWithParameters(operands) => {
                state.word_spacing = operands.0.as_f64();
                state.character_spacing = operands.1.as_f64();
                self.next_line();
                self.show(operands.2.as_bytes());
            }
            _ => {}
        }
    }

    fn start_line(&mut self, at: Affine) {
        self.line_matrix = at;
        self.text_matrix = at;
    }

    fn move_line(&mut self, x: f64, y: f64) {
        self.start_line(self.line_matrix * Affine::translate((x, y)));
    }

    fn next_line(&mut self) {
        self.move_line(0.0, -self.state.leading);
    }

    /// Shows strings, between which numbers move the position back by thousandths of an em.
    fn show_with_adjustments(&mut self, parts: &Array<'_>) {
        for part in parts.iter::<Object<'_>>() {
            match part {
                Object::String(string) => self.show(string.as_bytes()),
                Object::Number(back) => {
                    self.advance(-back.as_f64() / 1000.0 * self.state.font_size)
                }
                _ => {}
            }
        }
    }

    fn show(&mut self, string: &[u8]) {
        let Some(font) = self.state.font.clone() else {
            self.lacked_font = true;
            return;
        };

        let mut offset = 0;
        while offset < string.len() && self.layout.len() <= MAX_TEXT_BYTES {
            let code = font.read_code(string, offset);
            self.show_glyph(&font, code, offset == 0);
            offset += usize::from(code.len.max(1));
        }
    }

    fn show_glyph(&mut self, font: &Font<'a>, code: CharCode, starts_string: bool) {
        let state = &self.state;
        let size = state.font_size;
        let scaling = Affine::new([size * state.horizontal_scale, 0.0, 0.0, size, 0.0, state.rise]);
        let advance = font.code_advance(code) / f64::from(UNITS_PER_EM);
        let is_horizontal = font.is_horizontal();

        let actual_text = self.marked.last_mut().and_then(Option::as_mut).map(std::mem::take);
        let text = actual_text.or_else(|| text_of(font, code));

        self.layout.push(&Glyph {
            text: text.as_deref(),
            transform: state.transform * self.text_matrix * scaling,
            advance,
            is_horizontal,
            starts_string,
        });

        let is_space = code == CharCode { value: u32::from(b' '), len: 1 };
        let word_spacing = if is_space { state.word_spacing } else { 0.0 };
        let width = if is_horizontal { advance.x } else { advance.y };
        self.advance(width * size + state.character_spacing + word_spacing);
    }

    /// Moves the position along the line.
    fn advance(&mut self, distance: f64) {
        let step = if self.state.font.as_ref().is_none_or(Font::is_horizontal) {
            Vec2::new(distance * self.state.horizontal_scale, 0.0)
        } else {
            Vec2::new(0.0, distance)
        };
        self.text_matrix *= Affine::translate(step);
    }
}

/// The characters that a code stands for, or `None` if the font does not say.
fn text_of(font: &Font<'_>, code: CharCode) -> Option<String> {
    let text = match font.glyph(font.map_code(code), code) {
        FontGlyph::Outline(glyph) => glyph.as_unicode(),
        FontGlyph::Type3(glyph) => glyph.as_unicode(),
    };

    match text? {
        BfString::Char('\0') => None,
        BfString::Char(character) => Some(character.into()),
        BfString::String(characters) => Some(characters),
    }
}

fn matrix(coefficients: [Number; 6]) -> Affine {
    Affine::new(coefficients.map(|number| number.as_f64()))
}
