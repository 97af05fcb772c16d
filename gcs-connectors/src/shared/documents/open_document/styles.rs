//! The styles of an OpenDocument file, as far as they change what it says.

use std::collections::HashMap;

use super::super::paragraph::{Look, Position};
use super::super::xml::{Element, Node};

/// Styles may be based on one another in a circle.
const MAX_BASES: usize = 32;

pub(in super::super) struct Styles<'a> {
    by_name: HashMap<&'a str, Node<'a, 'a>>,
    lists: HashMap<&'a str, Node<'a, 'a>>,
    /// How headings are numbered.
    pub(super) outline: Option<Node<'a, 'a>>,
}

impl<'a> Styles<'a> {
    /// From the roots of some files. A later one's style replaces an earlier one's of that name.
    pub(in super::super) fn new(roots: impl IntoIterator<Item = Node<'a, 'a>>) -> Self {
        let mut styles = Self { by_name: HashMap::new(), lists: HashMap::new(), outline: None };

        let groups = roots.into_iter().flat_map(|root| root.children());
        let groups = groups.filter(|group| matches!(group.name(), "styles" | "automatic-styles"));
        for style in groups.flat_map(|group| group.children()) {
            let name = style.attribute_named("name").unwrap_or_default();
            match style.name() {
                "style" => drop(styles.by_name.insert(name, style)),
                "list-style" => drop(styles.lists.insert(name, style)),
                "outline-style" => styles.outline = Some(style),
                _ => {}
            }
        }
        styles
    }

    pub(super) fn list(&self, name: &str) -> Option<Node<'a, 'a>> {
        self.lists.get(name).copied()
    }

    /// The name of the list style that a paragraph's style has. An empty one means none.
    pub(super) fn list_name_of(&self, paragraph: Node<'a, 'a>) -> Option<&'a str> {
        self.chain(paragraph).find_map(|style| style.attribute_named("list-style-name"))
    }

    /// How the text of `element` looks, within text that looks like `outer`.
    pub(super) fn look(&self, element: Node<'a, 'a>, outer: &Look) -> Look {
        let position =
            match self.property(element, "text-position").and_then(|value| value.split(' ').next())
            {
                None => outer.position,
                Some("0" | "0%") => Position::OnLine,
                Some(shift) if shift == "sub" || shift.starts_with('-') => Position::Lowered,
                Some(_) => Position::Raised,
            };
        let stroke = self.property(element, "text-line-through-style");
        let is_struck = stroke.map_or(outer.is_struck, |stroke| stroke != "none");
        Look { position, is_struck, link: outer.link.clone() }
    }

    pub(in super::super) fn hides(&self, element: Node<'a, 'a>) -> bool {
        matches!(self.property(element, "display"), Some("none" | "false"))
            || self.property(element, "visibility") == Some("hidden")
    }

    fn property(&self, element: Node<'a, 'a>, name: &str) -> Option<&'a str> {
        let mut groups = self.chain(element).flat_map(|style| style.children());
        groups.find_map(|properties| properties.attribute_named(name))
    }

    fn chain(&self, element: Node<'a, 'a>) -> impl Iterator<Item = Node<'a, 'a>> {
        let named = |node: Node<'a, 'a>, attribute| {
            self.by_name.get(node.attribute_named(attribute)?).copied()
        };
        let first = named(element, "style-name");
        std::iter::successors(first, move |style| named(*style, "parent-style-name"))
            .take(MAX_BASES)
    }
}
