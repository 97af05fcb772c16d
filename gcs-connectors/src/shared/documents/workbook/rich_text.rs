//! The texts of a workbook in which something is raised or struck out. The library gives them without that.

use std::collections::HashMap;

use super::super::package::Part;
use super::super::paragraph::{Look, Paragraph, Position};
use super::super::xml::{Element, Node};

/// Each with its marks, by its bare characters.
#[derive(Default)]
pub(super) struct RichTexts(HashMap<String, String>);

impl RichTexts {
    pub(super) fn read(workbook: &Part<'_>) -> Self {
        let part = workbook.related("sharedStrings").next().and_then(Result::ok);
        let part = part.filter(|part| part.mentions("vertAlign") || part.mentions("strike"));
        let Some(tree) = part.as_ref().and_then(|part| part.parse().ok()) else {
            return Self::default();
        };

        let mut texts = HashMap::new();
        for item in tree.root_element().children_named("si") {
            let (bare, marked) = both_forms(item);

            // If another text has the same characters, there is no telling which of them a cell has.
            let earlier = texts.entry(bare.clone()).or_insert_with(|| marked.clone());
            if *earlier != marked {
                *earlier = bare;
            }
        }

        texts.retain(|bare, marked| bare != marked);
        Self(texts)
    }

    pub(super) fn marked(&self, text: String) -> String {
        self.0.get(&text).cloned().unwrap_or(text)
    }
}

fn both_forms<'a>(item: Node<'a, 'a>) -> (String, String) {
    let mut bare = String::new();
    let mut paragraph = Paragraph::default();

    for run in [item].into_iter().chain(item.children_named("r")) {
        let properties = run.child("rPr");
        let position = match properties.and_then(|found| found.property("vertAlign")) {
            Some("superscript") => Position::Raised,
            Some("subscript") => Position::Lowered,
            _ => Position::OnLine,
        };
        let is_struck = properties.and_then(|found| found.switch("strike")) == Some(true);

        let words = run.child("t").map(Element::all_text).unwrap_or_default();
        paragraph.push(&words, &Look { position, is_struck, link: None });
        bare += &words;
    }
    (bare, paragraph.take())
}
