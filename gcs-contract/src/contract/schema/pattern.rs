//! The keyword `pattern`, in bounded time and memory.
//!
//! A pattern without lookarounds or back references is matched in linear time. Any other backtracks,
//! and is stopped by the meter.

use std::sync::OnceLock;
use std::time::Duration;

use fancy_regex::{Expr, Input, Regex, RegexBuilder};
use jsonschema::Keyword;
use jsonschema::ValidationError;
use serde_json::Value;

use super::meter;
use super::metered_value::{Metered, MeteredJson};

/// A matcher with more states is built for each use, and not kept. So a schema with many of them
/// never holds more than one.
const MAX_KEPT_STATES: u64 = 2000;
/// The states of a class such as `\p{L}`, of which only one is active at a time.
const UNICODE_CLASS_STATES: u64 = 500;
const CLASS_STATES: u64 = 8;
/// What a matcher takes at worst for one byte in one state, and for building one state.
const NANOS_TO_MATCH: u64 = 10;
const NANOS_TO_BUILD: u64 = 500;
/// The matcher has no more states, since it would refuse to be built.
const MAX_STATES: u64 = 1 << 20;

pub(super) struct Pattern {
    written: String,
    /// In the matcher's own syntax.
    translated: String,
    /// How many of its parts can be in play at once.
    width: u64,
    states: u64,
    kept: OnceLock<Option<Regex>>,
}

impl Pattern {
    /// `None` if it is malformed.
    pub(super) fn parse(written: &str) -> Option<Self> {
        let translated = within_delimiters(written).or_else(|| in_own_syntax(written))?;
        let tree = Expr::parse_tree(&translated).ok()?.expr;

        let class_states = |class: &str| {
            if class.contains("\\p") || class.contains("\\P") {
                UNICODE_CLASS_STATES
            } else {
                CLASS_STATES
            }
        };
        Some(Self {
            written: written.to_owned(),
            width: size_of(&tree, &|_| 1).min(MAX_STATES),
            states: size_of(&tree, &class_states),
            translated,
            kept: OnceLock::new(),
        })
    }

    pub(super) fn states(&self) -> u64 {
        self.states
    }

    /// Whether a matcher can be built for it.
    pub(super) fn is_usable(&self) -> bool {
        self.states <= MAX_STATES && self.build().is_some()
    }

    fn build(&self) -> Option<Regex> {
        RegexBuilder::new(&self.translated).backtrack_limit(usize::MAX).build().ok()
    }

    fn matches(&self, text: &str) -> bool {
        let building = if self.kept.get().is_none() { self.states.min(MAX_STATES) } else { 0 };
        let one_pass = (text.len() as u64).saturating_mul(self.width);
        let nanos =
            one_pass.saturating_mul(NANOS_TO_MATCH).saturating_add(building * NANOS_TO_BUILD);
        if nanos > 10_000 {
            meter::require(Duration::from_nanos(nanos));
        }

        let input = MeteredText { text, one_pass: usize::try_from(one_pass).unwrap_or(usize::MAX) };
        let run = |regex: &Regex| regex.is_match(&input).ok();
        let answer = if self.states <= MAX_KEPT_STATES {
            self.kept.get_or_init(|| self.build()).as_ref().and_then(run)
        } else {
            self.build().as_ref().and_then(run)
        };

        // Under a `not`, to say no would let the text pass unchecked.
        answer.unwrap_or_else(|| {
            meter::give_up();
            false
        })
    }
}

impl<'i> Keyword<'i, MeteredJson> for Pattern {
    fn validate(&self, value: Metered<&'i Value>) -> Result<(), ValidationError<'i>> {
        if self.is_valid(value) {
            return Ok(());
        }
        Err(ValidationError::custom(format!("the value does not match \"{}\"", self.written)))
    }

    fn is_valid(&self, value: Metered<&'i Value>) -> bool {
        meter::step();
        value.0.as_str().is_none_or(|text| self.matches(text))
    }
}

/// `pattern` in the matcher's syntax. `None` if it is malformed.
fn in_own_syntax(pattern: &str) -> Option<String> {
    let translated = jsonschema_regex::to_rust_regex(pattern).ok()?;

    // To JSON Schema a bracket within a class is only a bracket. But one that is closed again was
    // written for a dialect that nests classes, as in `[[:alpha:]]`, and as the matcher does.
    let brackets_in = |text: &str| text.matches("\\[").count();
    let nests_classes =
        brackets_in(&translated) > brackets_in(pattern) && Expr::parse_tree(pattern).is_ok();
    Some(if nests_classes { pattern.into() } else { translated.into() })
}

/// What a pattern means that was written as JavaScript, PHP or Ruby write one: `/^[a-z]+$/i`. Only one
/// with an anchor is taken so, since nothing matches that as it stands, and `/users/` may be meant as it is.
fn within_delimiters(written: &str) -> Option<String> {
    let delimiter = written.chars().next().filter(|first| "/#~".contains(*first))?;
    let (source, flags) = written[1..].rsplit_once(delimiter)?;
    let is_anchored =
        source.starts_with('^') || (source.ends_with('$') && !source.ends_with("\\$"));
    if !is_anchored || !flags.chars().all(|flag| "Dgimsuy".contains(flag)) {
        return None;
    }

    let kept: String = "ims".chars().filter(|flag| flags.contains(*flag)).collect();
    let meant = format!("(?{kept}:{})", in_own_syntax(source)?);
    Expr::parse_tree(&meant).is_ok().then_some(meant)
}

/// How large the expression is with its repetitions written out.
fn size_of(expression: &Expr, of_class: &impl Fn(&str) -> u64) -> u64 {
    let inner = expression
        .children_iter()
        .map(|child| size_of(child, of_class))
        .fold(0, u64::saturating_add);
    match expression {
        Expr::Repeat { lo, hi: usize::MAX, .. } => inner.saturating_mul((*lo as u64).max(1)),
        Expr::Repeat { hi, .. } => inner.saturating_mul(*hi as u64),
        Expr::Delegate { inner: class, .. } => of_class(class),
        Expr::Any { .. } => of_class("."),
        _ => inner.max(1),
    }
}

/// The matcher asks for the bytes anew at each of its steps, any of which may go through them all.
struct MeteredText<'a> {
    text: &'a str,
    one_pass: usize,
}

impl Input for MeteredText<'_> {
    type Match<'t>
        = <str as Input>::Match<'t>
    where
        Self: 't;

    fn as_bytes(&self) -> &[u8] {
        meter::step_through(self.one_pass);
        self.text.as_bytes()
    }

    fn len(&self) -> usize {
        meter::step();
        self.text.len()
    }

    fn is_char_boundary(&self, at: usize) -> bool {
        self.text.is_char_boundary(at)
    }

    fn is_ascii(&self) -> bool {
        self.text.is_ascii()
    }

    fn prev_codepoint_ix(&self, at: usize) -> usize {
        Input::prev_codepoint_ix(self.text, at)
    }

    fn make_match(&self, start: usize, end: usize) -> Self::Match<'_> {
        self.text.make_match(start, end)
    }

    fn advance_position(&self, at: usize) -> usize {
        self.text.advance_position(at)
    }
}
