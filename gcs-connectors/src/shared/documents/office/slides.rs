//! A PowerPoint file: each slide in the order of the show, with its notes and comments.

use gcs_contract::Result;

use super::super::limits::{check_length, labelled};
use super::super::package::Part;
use super::super::xml::{Element, Node};
use super::drawing;

pub(in super::super) fn text<'a>(main: &Part<'_>, root: Node<'a, 'a>) -> Result<String> {
    let listed = root.children_named("sldIdLst").flat_map(|list| list.children_named("sldId"));

    let mut text = String::new();
    for (number, entry) in (1_usize..).zip(listed) {
        let name = format!("slide {number}");
        match main.follow(entry.reference("id")).and_then(|part| slide(&part, &name)) {
            Ok(slide) => text += &slide,
            unread => text += &format!("{}\n", labelled(&name, unread)),
        }
        text.push('\n');
        check_length(&text)?;
    }
    Ok(text)
}

fn slide(part: &Part<'_>, name: &str) -> Result<String> {
    let tree = part.parse()?;
    let is_hidden = matches!(tree.root_element().attribute("show"), Some("0" | "false"));
    let mut text = format!("[{name}{}]\n", if is_hidden { ", hidden" } else { "" });
    text += &drawing::text(part, tree.root_element());

    for notes in part.related("notesSlide") {
        let read = notes.and_then(|notes| Ok(drawing::text(&notes, notes.parse()?.root())));
        if !read.as_ref().is_ok_and(String::is_empty) {
            text += &format!("{}\n", labelled("notes", read));
        }
    }
    for list in part.related("comments") {
        text += &format!("{}\n", labelled("comments", list.and_then(|list| comments(&list))));
    }
    Ok(text)
}

/// A comment of the old kind is plain text, and one of the new kind is drawn.
fn comments(part: &Part<'_>) -> Result<String> {
    let tree = part.parse()?;
    let plain = tree.root().descendants_named("text").map(|words| words.all_text() + "\n");
    Ok(plain.collect::<String>() + &drawing::text(part, tree.root()))
}
