//! XML as a tree, with elements and attributes known by their local names. Each format has several
//! namespaces for the same names, one for each of its editions.

use std::str::FromStr;

use gcs_contract::Result;
pub(super) use roxmltree::{Document, Node};

use super::limits::{too_much, unreadable};

const MAX_NODES: u32 = 6_000_000;
/// The readers recurse as deep as elements nest.
const MAX_DEPTH: usize = 200;

pub(super) fn parse(xml: &str) -> Result<Document<'_>> {
    let options =
        roxmltree::ParsingOptions { allow_dtd: true, nodes_limit: MAX_NODES, ..Default::default() };
    let tree = Document::parse_with_options(xml, options).map_err(|error| match error {
        roxmltree::Error::NodesLimitReached => too_much("has more than 6,000,000 elements"),
        other => unreadable(other),
    })?;

    let mut ancestors = Vec::new();
    for node in tree.descendants() {
        while ancestors.pop_if(|last| Some(*last) != node.parent()).is_some() {}
        ancestors.push(node);
        if ancestors.len() > MAX_DEPTH {
            return Err(too_much("nests more than 200 deep"));
        }
    }
    Ok(tree)
}

pub(super) trait Element<'a>: Copy {
    /// Empty for text.
    fn name(self) -> &'a str;
    fn attribute_named(self, name: &str) -> Option<&'a str>;
    /// An attribute that holds the id of a relationship. An element may also have a plain `id`.
    fn reference(self, name: &str) -> Option<&'a str>;
    fn children_named(self, name: &str) -> impl Iterator<Item = Self>;
    fn descendants_named(self, name: &str) -> impl Iterator<Item = Self>;
    /// All the text within it.
    fn all_text(self) -> String;

    fn child(self, name: &str) -> Option<Self> {
        self.children_named(name).next()
    }

    fn descendant(self, name: &str) -> Option<Self> {
        self.descendants_named(name).next()
    }

    fn number<T: FromStr>(self, attribute: &str) -> Option<T> {
        self.attribute_named(attribute)?.trim().parse().ok()
    }

    /// The `val` of a child, which is how Office writes a property.
    fn property(self, name: &str) -> Option<&'a str> {
        self.child(name)?.attribute_named("val")
    }

    /// A property that is on if it is there, unless it says otherwise.
    fn switch(self, name: &str) -> Option<bool> {
        let value = self.child(name)?.attribute_named("val");
        Some(!matches!(value, Some("0" | "false" | "off")))
    }
}

impl<'a> Element<'a> for Node<'a, 'a> {
    fn name(self) -> &'a str {
        self.tag_name().name()
    }

    fn attribute_named(self, name: &str) -> Option<&'a str> {
        self.attributes().find(|attribute| attribute.name() == name).map(|found| found.value())
    }

    fn reference(self, name: &str) -> Option<&'a str> {
        let mut qualified = self.attributes().filter(|attribute| attribute.namespace().is_some());
        qualified.find(|attribute| attribute.name() == name).map(|found| found.value())
    }

    fn children_named(self, name: &str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    fn descendants_named(self, name: &str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.name() == name)
    }

    fn all_text(self) -> String {
        self.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect()
    }
}
