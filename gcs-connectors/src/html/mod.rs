//! What a person would see of a page, as Markdown.

mod mending;

use std::borrow::Cow;
use std::rc::Rc;

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::sanitize_html;
use htmd::options::{BulletListMarker, Options};
use html5ever::tendril::TendrilSink;
use markup5ever_rcdom::{Handle, RcDom};
use url::Url;

/// The converter recurses, and the parser takes quadratic time, in the depth.
const MAX_DEPTH: usize = 200;
const MAX_NODES: usize = 500_000;
const STEP_BYTES: usize = 4096;
const STACK_BYTES: usize = 16 << 20;

/// A page's text, in the encoding that its source or its own start names.
pub(crate) fn decode<'a>(bytes: &'a [u8], charset: Option<&str>) -> Option<Cow<'a, str>> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(2048)]).to_ascii_lowercase();
    let own = start.split_once("charset=").and_then(|(_, rest)| {
        rest.trim_start_matches(['"', '\'']).split(['"', '\'', ' ', '>', ';', '/']).next()
    });
    // A page that was saved again keeps a label that no longer holds.
    let own = own.filter(|it| {
        !it.starts_with("utf") && (bytes.is_ascii() || str::from_utf8(bytes).is_err())
    });
    crate::text::decode(bytes, charset.or(own))
}

/// Links are made whole against `base`. It blocks.
pub(crate) fn to_markdown(html: &str, base: Option<&Url>) -> Result<String> {
    let (visible, _) = sanitize_html(html);
    let failed = || Error::new(ErrorKind::Internal, "the page could not be converted");
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread
            .spawn_scoped(scope, || convert(&visible, base))
            .map_err(|_| failed())?
            .join()
            .map_err(|_| failed())?
    })
}

fn convert(mut html: &str, base: Option<&Url>) -> Result<String> {
    let refuse = |why: String| Err(Error::new(ErrorKind::LimitExceeded, format!("the page {why}")));
    let too_deep = || refuse(format!("nests its elements more than {MAX_DEPTH} deep"));
    if html.bytes().filter(|byte| *byte == b'<').count() > MAX_NODES {
        return refuse(format!("has more than {MAX_NODES} tags"));
    }
    let dom = RcDom::default();
    let document = Rc::clone(&dom.document);
    let mut parser = html5ever::parse_document(dom, html5ever::ParseOpts::default());
    while !html.is_empty() {
        let step;
        (step, html) = html.split_at(html.floor_char_boundary(STEP_BYTES));
        parser.process(step.into());
        let last = |node: &Handle| node.children.borrow().last().cloned();
        if std::iter::successors(Some(Rc::clone(&document)), last).count() > MAX_DEPTH {
            return too_deep();
        }
    }
    let _dom = parser.finish();
    let (mut pending, mut mender) = (vec![(Rc::clone(&document), 0)], mending::Mender::new(base));
    while let Some((node, depth)) = pending.pop() {
        if depth > MAX_DEPTH {
            return too_deep();
        }
        mender.mend(&node);
        pending
            .extend(node.children.borrow().iter().rev().map(|child| (Rc::clone(child), depth + 1)));
    }
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let converter =
        htmd::HtmlToMarkdown::builder().options(options).skip_tags(vec!["svg", "select"]).build();
    converter.convert(&document).map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))
}
