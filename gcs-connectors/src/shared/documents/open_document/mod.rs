//! OpenDocument (ISO/IEC 26300): texts, presentations and drawings, as LibreOffice saves them.

mod blocks;
mod forms;
mod lists;
mod mathml;
mod styles;

use gcs_contract::Result;

use super::limits::{HIDDEN_TEXT, TRACKED_CHANGES, check_length, labelled, unreadable};
use super::package::Package;
use super::xml::{Element, Node};
pub(super) use blocks::Reader;
pub(super) use styles::Styles;

/// What it is, such as `text` or `spreadsheet`, or `None` if it is no OpenDocument file.
pub(super) fn kind_of(package: &Package<'_>) -> Result<Option<String>> {
    if !package.has("mimetype") {
        return Ok(None);
    }
    let media_type = String::from_utf8_lossy(&package.bytes("mimetype")?).into_owned();
    let Some(kind) = media_type.trim().strip_prefix("application/vnd.oasis.opendocument.") else {
        return Ok(None);
    };

    let manifest = package.bytes("META-INF/manifest.xml").unwrap_or_default();
    if memchr::memmem::find(&manifest, b":encryption-data").is_some() {
        return Err(unreadable("it needs a password"));
    }
    Ok(Some(kind.trim_end_matches("-template").into()))
}

pub(super) fn text(package: &Package<'_>) -> Result<String> {
    let content = package.part("content.xml")?;
    let content = content.parse()?;
    let common = package.has("styles.xml").then(|| package.part("styles.xml")).transpose()?;
    let common = common.as_ref().map(|part| part.parse()).transpose()?;

    let root = content.root_element();
    if root.name() == "math" {
        return Ok(mathml::text(root));
    }

    // The two files may give the same names to different styles of their own.
    let styles = Styles::new(common.iter().map(|tree| tree.root_element()).chain([root]));
    let mut reader = Reader::new(package, &styles);
    let mut text = root.child("body").map(|body| reader.blocks(body)).unwrap_or_default();
    check_length(&text)?;
    text.truncate(text.trim_end().len());
    text += &format!("\n\n{}", reader.notes);

    if let Some(common) = &common {
        text += &margins(package, common.root_element());
    }
    if root.descendant("changed-region").is_some() {
        text += TRACKED_CHANGES;
    }
    if reader.has_hidden_text {
        text += HIDDEN_TEXT;
    }
    Ok(text)
}

fn margins<'a>(package: &Package<'_>, common: Node<'a, 'a>) -> String {
    let styles = Styles::new([common]);
    let mut margins = Vec::new();

    for margin in common.descendants_named("master-page").flat_map(|page| page.children()) {
        let kind = margin.name().split('-').next().unwrap_or_default();
        if !matches!(kind, "header" | "footer")
            || margin.attribute_named("display") == Some("false")
        {
            continue;
        }

        let words = Reader::new(package, &styles).blocks(margin);
        if !words.trim().is_empty() {
            margins.push(labelled(kind, Ok(words)) + "\n");
        }
    }

    margins.sort_by(|first, second| second.cmp(first));
    margins.dedup();
    margins.concat()
}
