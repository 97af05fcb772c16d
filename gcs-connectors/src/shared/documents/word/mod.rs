//! Word documents: the body, and then notes, comments, headers and footers.

mod blocks;
mod chunk;
mod fields;
mod notes;
mod numbering;
mod runs;
mod shared;
mod styles;

use std::collections::BTreeSet;

use gcs_contract::Result;

use super::limits::{HIDDEN_TEXT, TRACKED_CHANGES, check_length, labelled};
use super::package::Part;
use super::xml::{Element, Node};
use blocks::Reader;
use notes::NoteKind;
use numbering::Numbering;
use shared::Shared;
use styles::Styles;

pub(super) fn text<'a>(main: &Part<'_>, root: Node<'a, 'a>) -> Result<String> {
    let styles = main.related("styles").next().map(|part| Styles::read(&part?));
    let styles = styles.transpose()?.unwrap_or_default();
    let numbering = main.related("numbering").next().map(|part| Numbering::read(&part?, &styles));
    let numbering = numbering.transpose()?.unwrap_or_default();
    let mut shared = Shared { styles, numbering, ..Shared::default() };

    let mut text = Reader::new(main, &mut shared).blocks(root);
    check_length(&text)?;
    text.truncate(text.trim_end().len());
    text += "\n\n";

    for kind in [NoteKind::Footnote, NoteKind::Endnote, NoteKind::Comment] {
        for part in main.related(kind.part()) {
            let read = part.and_then(|part| notes(&part, kind, &mut shared));
            text += &read.unwrap_or_else(|error| labelled(kind.part(), Err(error)) + "\n");
        }
    }

    // Each section has its own, and mostly they are the same.
    let mut seen = BTreeSet::new();
    for kind in ["header", "footer"] {
        for part in main.related(kind) {
            let read = part
                .and_then(|part| Ok(Reader::new(&part, &mut shared).blocks(part.parse()?.root())));
            let is_blank = read.as_ref().is_ok_and(|margin| margin.trim().is_empty());
            let margin = labelled(kind, read);
            if !is_blank && seen.insert(margin.clone()) {
                text += &format!("{margin}\n");
            }
        }
    }

    if shared.has_tracked_changes {
        text += TRACKED_CHANGES;
    }
    if shared.has_hidden_text {
        text += HIDDEN_TEXT;
    }
    Ok(text)
}

/// The notes of one part, in the order in which the text refers to them.
fn notes(part: &Part<'_>, kind: NoteKind, shared: &mut Shared) -> Result<String> {
    let tree = part.parse()?;
    let mut notes = Vec::new();

    // The lines that part the notes from the page are stored as notes too.
    let is_note =
        |note: &Node<'_, '_>| matches!(note.attribute_named("type"), None | Some("normal"));
    for note in tree.root_element().children().filter(is_note) {
        let words = Reader::new(part, shared).blocks(note);
        if let Some(id) = note.attribute_named("id").filter(|_| !words.trim().is_empty()) {
            let number = shared.notes.number_of(kind, id);
            let author = note.attribute_named("author").filter(|name| !name.is_empty());
            let author = author.map(|name| format!(" by {name}")).unwrap_or_default();
            notes.push((number, format!("{}{author}: {}\n", kind.mark(number), words.trim())));
        }
    }

    notes.sort();
    Ok(notes.into_iter().map(|(_, line)| line).collect())
}
