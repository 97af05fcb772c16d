//! Which styles keep a person from seeing an element's text.

use std::collections::HashSet;

use cssparser::{
    AtRuleParser, CowRcStr, DeclarationParser, ParseError, Parser, ParserInput, ParserState,
    QualifiedRuleParser, RuleBodyItemParser, RuleBodyParser, StyleSheetParser, ToCss, Token,
    parse_important,
};

/// The declarations of a `style` attribute or of one rule.
pub(super) struct Style(Vec<Declaration>);

/// A property and its value, in lower case and without comments, escapes or `!important`.
struct Declaration {
    name: String,
    value: String,
}

impl Style {
    /// Reads a list of declarations. As a browser does, it skips what is malformed.
    pub(super) fn parse(css: &str) -> Self {
        Self::read(&mut Parser::new(&mut ParserInput::new(css)))
    }

    fn read(input: &mut Parser<'_, '_>) -> Self {
        Self(RuleBodyParser::new(input, &mut DeclarationReader).flatten().collect())
    }

    /// Whether it hides the element, with all that is in it.
    pub(super) fn hides(&self) -> bool {
        let backgrounds = [self.value_of("background"), self.value_of("background-color")];
        let is_camouflaged =
            self.value_of("color").is_some_and(|ink| backgrounds.contains(&Some(ink)));
        let is_clipped = self.value_of("overflow") == Some("hidden");

        let is_hiding = |Declaration { name, value }: &Declaration| match name.as_str() {
            "display" => value == "none",
            "visibility" => value == "hidden" || value == "collapse",
            "color" => value == "transparent",
            "opacity" => number(value).is_some_and(|opacity| opacity < 0.05),
            "height" | "max-height" | "width" | "max-width" => {
                is_clipped && number(value).is_some_and(|length| length <= 1.0)
            }
            "left" | "top" | "text-indent" | "margin-left" => {
                number(value).is_some_and(|offset| offset <= -999.0)
            }
            _ => false,
        };
        is_camouflaged || self.0.iter().any(is_hiding)
    }

    /// Whether its font size is too small to read, or `None` if that depends on the parent's size.
    ///
    /// This is apart from [`hides`](Self::hides), because mail sets a size of nothing on a cell,
    /// and a readable one on what is in it.
    pub(super) fn has_tiny_font(&self) -> Option<bool> {
        let size = self.font_sizes().last()?;
        if number(size) == Some(0.0) || size == "1px" {
            return Some(true);
        }

        let is_relative = size.ends_with('%') || (size.ends_with("em") && !size.ends_with("rem"));
        (!is_relative && number(size).is_some()).then_some(false)
    }

    fn font_sizes(&self) -> impl Iterator<Item = &str> {
        let sizes = self.0.iter().filter(|declaration| declaration.name == "font-size");
        sizes.map(|declaration| declaration.value.as_str())
    }

    fn value_of(&self, name: &str) -> Option<&str> {
        let declaration = self.0.iter().find(|declaration| declaration.name == name)?;
        Some(&declaration.value)
    }
}

/// The number in a value such as `0`, `1.5px` or `80%`.
fn number(value: &str) -> Option<f32> {
    let is_unit = |character: char| character.is_ascii_alphabetic() || character == '%';
    value.trim_end_matches(is_unit).parse().ok()
}

/// The selectors that a style sheet hides, in lower case, if they have one of the forms `.class`,
/// `#id`, `tag.class` and `tag#id`.
///
/// Rules within `@media` and the like do not count, since some readers see what they hide.
pub(super) fn hidden_selectors(sheet: &str) -> HashSet<String> {
    let mut input = ParserInput::new(sheet);
    let mut parser = Parser::new(&mut input);

    let mut hidden = HashSet::new();
    for (selectors, style) in StyleSheetParser::new(&mut parser, &mut RuleReader).flatten() {
        if style.hides() || style.font_sizes().any(|size| number(size) == Some(0.0)) {
            hidden.extend(selectors);
        }
    }
    hidden
}

type Parsed<'i, T> = Result<T, ParseError<'i, ()>>;

/// Reads a style sheet's top-level rules, and skips its at-rules.
struct RuleReader;

impl<'i> QualifiedRuleParser<'i> for RuleReader {
    type Prelude = Vec<String>;
    type QualifiedRule = (Vec<String>, Style);
    type Error = ();

    fn parse_prelude(&mut self, input: &mut Parser<'i, '_>) -> Parsed<'i, Vec<String>> {
        Ok(input.parse_comma_separated_ignoring_errors(simple_selector))
    }

    fn parse_block(
        &mut self,
        selectors: Vec<String>,
        _: &ParserState,
        input: &mut Parser<'i, '_>,
    ) -> Parsed<'i, Self::QualifiedRule> {
        Ok((selectors, Style::read(input)))
    }
}

impl AtRuleParser<'_> for RuleReader {
    type Prelude = ();
    type AtRule = (Vec<String>, Style);
    type Error = ();
}

/// Reads an optional tag name, and then one class or id.
fn simple_selector<'i>(input: &mut Parser<'i, '_>) -> Parsed<'i, String> {
    input.skip_whitespace();
    let tag = input.try_parse(Parser::expect_ident_cloned).unwrap_or_default();

    // A space here would select what is within the tag, so it must not be skipped.
    let selector = match input.next_including_whitespace()?.clone() {
        Token::Delim('.') => format!("{tag}.{}", input.expect_ident()?),
        Token::IDHash(id) | Token::Hash(id) => format!("{tag}#{id}"),
        other => return Err(input.new_unexpected_token_error(other)),
    };
    Ok(selector.to_ascii_lowercase())
}

/// Reads declarations, and skips the rules that are nested among them.
struct DeclarationReader;

impl<'i> DeclarationParser<'i> for DeclarationReader {
    type Declaration = Declaration;
    type Error = ();

    fn parse_value(
        &mut self,
        name: CowRcStr<'i>,
        input: &mut Parser<'i, '_>,
        _: &ParserState,
    ) -> Parsed<'i, Declaration> {
        let mut words = Vec::new();
        while input.try_parse(parse_important).is_err() {
            let Ok(token) = input.next().cloned() else { break };

            let mut word = token.to_css_string();
            match token {
                // It was no declaration, but a nested rule such as `a:hover { … }`.
                Token::CurlyBracketBlock => return Err(input.new_custom_error(())),
                Token::Function(_) => word += &input.parse_nested_block(arguments)?,
                _ => {}
            }
            words.push(word);
        }

        let value = words.join(" ").to_ascii_lowercase();
        Ok(Declaration { name: name.to_ascii_lowercase(), value })
    }
}

/// The arguments of a function such as `rgb(…)`, spelt one way. It does not enter inner functions.
fn arguments<'i>(input: &mut Parser<'i, '_>) -> Parsed<'i, String> {
    let mut words = Vec::new();
    while let Ok(token) = input.next().cloned() {
        words.push(token.to_css_string());

        // Their source is enough to tell them apart, and recursion would need a limit.
        if matches!(token, Token::Function(_)) {
            let start = input.position();
            let _: Parsed<'i, ()> = input.parse_nested_block(|_| Ok(()));
            words.push(input.slice_from(start).into());
        }
    }
    Ok(words.join(" ") + ")")
}

impl AtRuleParser<'_> for DeclarationReader {
    type Prelude = ();
    type AtRule = Declaration;
    type Error = ();
}

impl QualifiedRuleParser<'_> for DeclarationReader {
    type Prelude = ();
    type QualifiedRule = Declaration;
    type Error = ();
}

impl RuleBodyItemParser<'_, Declaration, ()> for DeclarationReader {
    fn parse_declarations(&self) -> bool {
        true
    }

    fn parse_qualified(&self) -> bool {
        true
    }
}
