//! The numbers of paragraphs, which a file does not hold: they follow from its lists' definitions
//! and from counting (ECMA-376, part 1, section 17.9).

use std::collections::HashMap;

use gcs_contract::Result;

use super::super::numerals::{CIRCLED, LATIN, Numerals, RUSSIAN};
use super::super::package::Part;
use super::super::xml::{Element, Node};
use super::styles::Styles;

const LEVELS: usize = 9;

#[derive(Default)]
pub(super) struct Numbering {
    lists: HashMap<String, List>,
    /// The last number at each level. Lists that have one definition count together.
    counts: HashMap<String, [Option<u32>; LEVELS]>,
}

struct List {
    definition: String,
    levels: [Level; LEVELS],
    /// Where this list starts a level afresh, until it has done so.
    restarts: [Option<u32>; LEVELS],
}

#[derive(Clone, Default)]
struct Level {
    start: u32,
    format: String,
    /// The label, in which `%1` stands for the number at the first level.
    pattern: String,
    /// The paragraph style that is at this level.
    style: Option<String>,
    /// It starts again after each paragraph at one of this many levels from the top.
    restarts_after: Option<usize>,
    /// Whether it writes every level in digits.
    is_legal: bool,
}

impl Numbering {
    pub(super) fn read(part: &Part<'_>, styles: &Styles) -> Result<Self> {
        let tree = part.parse()?;
        let by_id = |name, id| -> HashMap<_, _> {
            let elements = tree.root_element().children_named(name);
            elements.filter_map(|element| Some((element.attribute_named(id)?, element))).collect()
        };
        let definitions = by_id("abstractNum", "abstractNumId");
        let lists = by_id("num", "numId");

        let definition_of = |id: &str| definitions.get(lists.get(id)?.property("abstractNumId")?);
        let read = lists.iter().filter_map(|(id, list)| {
            // A definition may only name a style, whose list has the real one.
            let own = definition_of(id)?;
            let linked = styles.format(own.property("numStyleLink")).list;
            let definition = linked.and_then(|id| definition_of(&id)).unwrap_or(own);
            Some(((*id).into(), List::read(*list, *definition)))
        });
        Ok(Self { lists: read.collect(), counts: HashMap::new() })
    }

    /// Counts a paragraph, and gives its indented label with a space after it.
    pub(super) fn next(
        &mut self,
        list: &str,
        level: Option<usize>,
        style: Option<&str>,
    ) -> Option<String> {
        let list = self.lists.get_mut(list)?;
        let of_style = || {
            list.levels.iter().position(|level| style.is_some() && level.style.as_deref() == style)
        };
        let at = level.or_else(of_style).unwrap_or(0).min(LEVELS - 1);
        let counts = self.counts.entry(list.definition.clone()).or_default();

        // A level that was passed over counts as begun.
        for (above, count) in counts.iter_mut().enumerate().take(at) {
            *count = list.restarts[above].take().or(*count);
            count.get_or_insert(list.levels[above].start);
        }
        let following = counts[at].map_or(list.levels[at].start, |last| last.saturating_add(1));
        counts[at] = Some(list.restarts[at].take().unwrap_or(following));
        for (count, level) in counts.iter_mut().zip(&list.levels).skip(at + 1) {
            if level.restarts_after.is_none_or(|levels| at < levels) {
                *count = None;
            }
        }

        let label = list.label(at, counts);
        (!label.is_empty()).then(|| format!("{}{label} ", "  ".repeat(at)))
    }
}

impl List {
    fn read<'a>(list: Node<'a, 'a>, definition: Node<'a, 'a>) -> Self {
        let index =
            |element: Node<'a, 'a>| element.number::<usize>("ilvl").filter(|at| *at < LEVELS);
        let mut levels: [Level; LEVELS] = Default::default();
        let mut restarts = [None::<u32>; LEVELS];

        for level in definition.children_named("lvl") {
            if let Some(at) = index(level) {
                levels[at] = Level::read(level);
            }
        }
        for change in list.children_named("lvlOverride") {
            let Some(at) = index(change) else { continue };
            if let Some(level) = change.child("lvl") {
                levels[at] = Level::read(level);
            }
            restarts[at] = change.property("startOverride").and_then(|start| start.parse().ok());
            levels[at].start = restarts[at].unwrap_or(levels[at].start);
        }

        let definition = definition.attribute_named("abstractNumId").unwrap_or_default().into();
        Self { definition, levels, restarts }
    }

    fn label(&self, at: usize, counts: &[Option<u32>; LEVELS]) -> String {
        let own = &self.levels[at];
        if own.format == "bullet" {
            return "-".into();
        }

        let mut label = own.pattern.clone();
        for (index, (level, count)) in self.levels.iter().zip(counts).enumerate() {
            let becomes_digits = own.is_legal && level.format != "decimalZero";
            let format = if becomes_digits { "decimal" } else { &level.format };
            let number = written(format, count.unwrap_or(level.start));
            label = label.replace(&format!("%{}", index + 1), &number);
        }
        label.trim().into()
    }
}

impl Level {
    fn read<'a>(level: Node<'a, 'a>) -> Self {
        // A custom format comes first, and a plain one for older programs after it.
        let format = level.descendants_named("numFmt").last();
        let format = format.and_then(|format| format.attribute_named("val"));

        Self {
            start: level.property("start").and_then(|start| start.parse().ok()).unwrap_or(0),
            format: format.unwrap_or("decimal").into(),
            pattern: level.property("lvlText").unwrap_or_default().chars().take(200).collect(),
            style: level.property("pStyle").map(Into::into),
            restarts_after: level.property("lvlRestart").and_then(|count| count.parse().ok()),
            is_legal: level.switch("isLgl").unwrap_or(false),
        }
    }
}

/// A format that spells numbers in some other way gets digits, which keep the number right.
fn written(format: &str, number: u32) -> String {
    let numerals = match format {
        "none" | "bullet" => return String::new(),
        "lowerLetter" | "upperLetter" => Numerals::RepeatedLetters(LATIN),
        "russianLower" | "russianUpper" => Numerals::RepeatedLetters(RUSSIAN),
        "lowerRoman" | "upperRoman" => Numerals::Roman,
        "decimalZero" => Numerals::Padded(2),
        "ordinal" | "ordinalText" => Numerals::Ordinal,
        "decimalEnclosedCircle" | "decimalEnclosedCircleChinese" => Numerals::Signs(CIRCLED),
        "ideographTraditional" => Numerals::Signs("甲乙丙丁戊己庚辛壬癸"),
        "ganada" => Numerals::Signs("가나다라마바사아자차카타파하"),
        _ if format.contains("Counting") && !format.starts_with("korean") => Numerals::Chinese,
        _ => Numerals::Decimal,
    };

    let written = numerals.write(number);
    let is_upper = format.starts_with("upper") || format.ends_with("Upper");
    if is_upper { written.to_uppercase() } else { written }
}
