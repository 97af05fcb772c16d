//! What a style says of numbering and of the look of text, itself or through those it is based on.

use std::collections::HashMap;

use gcs_contract::Result;

use super::super::package::Part;
use super::super::paragraph::Position;
use super::super::xml::{Element, Node};

/// Styles may be based on one another in a circle.
const MAX_BASES: usize = 32;

/// Each is `None` where it is left to the style underneath.
#[derive(Clone, Default)]
pub(super) struct Format {
    pub(super) list: Option<String>,
    pub(super) level: Option<usize>,
    pub(super) is_hidden: Option<bool>,
    pub(super) is_struck: Option<bool>,
    pub(super) position: Option<Position>,
    pub(super) font: Option<String>,
}

impl Format {
    /// From the properties of a paragraph and of a run. Those that a tracked change replaced are
    /// further in, and so are not found.
    pub(super) fn read<'a>(paragraph: Option<Node<'a, 'a>>, run: Option<Node<'a, 'a>>) -> Self {
        let numbering = paragraph.and_then(|properties| properties.child("numPr"));
        let switch = |name| run?.switch(name);
        let position = run.and_then(|run| run.property("vertAlign")).map(|name| match name {
            "superscript" => Position::Raised,
            "subscript" => Position::Lowered,
            _ => Position::OnLine,
        });

        Self {
            list: numbering.and_then(|found| found.property("numId")).map(Into::into),
            level: numbering.and_then(|found| found.property("ilvl")?.parse().ok()),
            is_hidden: switch("vanish"),
            is_struck: switch("strike").max(switch("dstrike")),
            position,
            font: run.and_then(|run| run.child("rFonts")?.attribute_named("ascii")).map(Into::into),
        }
    }

    pub(super) fn over(self, base: &Self) -> Self {
        Self {
            list: self.list.or_else(|| base.list.clone()),
            level: self.level.or(base.level),
            is_hidden: self.is_hidden.or(base.is_hidden),
            is_struck: self.is_struck.or(base.is_struck),
            position: self.position.or(base.position),
            font: self.font.or_else(|| base.font.clone()),
        }
    }
}

#[derive(Default)]
pub(super) struct Styles(HashMap<String, (Format, Option<String>)>);

impl Styles {
    pub(super) fn read(part: &Part<'_>) -> Result<Self> {
        let tree = part.parse()?;
        let styles = tree.root_element().children_named("style").filter_map(|style| {
            let format = Format::read(style.child("pPr"), style.child("rPr"));
            let base = style.property("basedOn").map(Into::into);
            Some((style.attribute_named("styleId")?.into(), (format, base)))
        });
        Ok(Self(styles.collect()))
    }

    pub(super) fn format(&self, id: Option<&str>) -> Format {
        let first = id.and_then(|id| self.0.get(id));
        let chain = std::iter::successors(first, |(_, base)| self.0.get(base.as_ref()?));
        chain.take(MAX_BASES).fold(Format::default(), |format, (base, _)| format.over(base))
    }
}
