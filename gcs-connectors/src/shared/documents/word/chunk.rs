//! A file of another format that stands in a document's body, and that Word converts on opening.
//! Programs that generate reports put the whole text there.

use gcs_contract::Result;

use super::super::limits::unreadable;
use super::super::package::Part;
use crate::shared::{html, text};

pub(super) fn text(part: &Part<'_>, id: Option<&str>) -> Result<String> {
    let name = part.target(id)?;
    let bytes = part.package.bytes(name)?;
    if bytes.starts_with(b"PK") {
        return part.package.budget.embedded_text(&bytes);
    }

    // Its name says little: one library calls them all `.dat`.
    let source = html::decode(&bytes, None).ok_or_else(|| unreadable("it is not text"))?;
    let start = source.trim_start().chars().take(2000).collect::<String>().to_ascii_lowercase();

    if start.starts_with("{\\rtf") {
        Err(unreadable("it is RTF"))
    } else if name.ends_with(".txt") {
        Ok(text::with_line_feeds(source).into())
    } else if start.starts_with('<') || name.contains(".htm") || name.ends_with(".xhtml") {
        html::to_markdown_in_parser(&source)
    } else if start.contains("mime-version:") {
        let archive = mail_parser::MessageParser::default().parse(&bytes);
        let page = archive.as_ref().and_then(|archive| archive.body_html(0));
        html::to_markdown_in_parser(&page.ok_or_else(|| unreadable("it has no page"))?)
    } else {
        Ok(text::with_line_feeds(source).into())
    }
}
