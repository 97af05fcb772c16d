//! What a person would see of a page, as Markdown.

mod parse;
mod simplify;

use std::borrow::Cow;

use encoding_rs::Encoding;
use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::sanitize_html;
use htmd::HtmlToMarkdown;
use htmd::element_handler::{Element, HandlerResult, Handlers};
use htmd::options::{BulletListMarker, Options};
use url::Url;

use super::text;

/// How far into a page its `<meta charset>` is looked for.
const HEAD_BYTES: usize = 2048;
/// The converter recurses, with large frames, as deep as the page nests.
const STACK_BYTES: usize = 16 << 20;

/// A page's text, in the encoding that its source `declared` or else its own start names. Returns
/// `None` if the bytes are binary.
pub(crate) fn decode<'a>(
    bytes: &'a [u8],
    declared: Option<&'static Encoding>,
) -> Option<Cow<'a, str>> {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    text::decode(bytes, declared.or_else(|| text::charset_within(head)))
}

/// The visible part of a page as Markdown, with its links resolved against `base`. It blocks.
///
/// Fails if the page is too large or nests too deeply.
pub(crate) fn to_markdown(html: &str, base: Option<&Url>) -> Result<String> {
    let (visible, _) = sanitize_html(html);
    let failed = || Error::new(ErrorKind::Internal, "the page could not be converted");

    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, || convert(&visible, base));
        thread.map_err(|_| failed())?.join().map_err(|_| failed())?
    })
}

/// The same for a document parser, which may start no thread, and whose crash ends only itself.
#[cfg(feature = "documents")]
pub(crate) fn to_markdown_in_parser(html: &str) -> Result<String> {
    convert(&sanitize_html(html).0, None)
}

fn convert(html: &str, base: Option<&Url>) -> Result<String> {
    parse::check_size(html)?;

    // The converter's tree cannot be changed, so the changes are written out and parsed again.
    let simplified = simplify::simplify(&parse::within_limits(html)?, base);
    let tree = parse::within_limits(&simplified)?;

    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options);
    let converter = converter.add_handler(vec!["del", "s", "strike"], struck_out).build();
    converter.convert(&tree).map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))
}

/// Unmarked, an old price would read as one that holds.
fn struck_out(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let text = handlers.walk_children_content(element.node, element.context);
    Some(if text.trim().is_empty() { text } else { format!("~~{text}~~") }.into())
}
