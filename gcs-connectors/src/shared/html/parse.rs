//! Parsing a page that may be hostile, within limits on its size and depth.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;

use gcs_contract::{Error, ErrorKind, Result};
use htmd::HtmlToMarkdown;
use htmd::node::{Node, Tree};
use html5ever::interface::{ElementFlags, NodeOrText, QuirksMode, Tracer, TreeSink};
use html5ever::tendril::{StrTendril, TendrilSink};
use html5ever::{Attribute, ParseOpts, QualName, local_name, ns};

const MAX_DEPTH: usize = 200;
const MAX_TAGS: usize = 500_000;
/// The parser holds each open element, and holds those like `<b>` a second time.
const MAX_HELD_ELEMENTS: usize = 2 * MAX_DEPTH;
/// How much is parsed between two looks at the limits.
const STEP_BYTES: usize = 4096;

/// Fails if the page has more than [`MAX_TAGS`] tags.
pub(super) fn check_size(html: &str) -> Result<()> {
    let tags = html.bytes().filter(|byte| *byte == b'<').count();
    if tags > MAX_TAGS { Err(too_large()) } else { Ok(()) }
}

/// The page's tree. Fails if it has too many elements, or is more than [`MAX_DEPTH`] deep.
pub(super) fn within_limits(html: &str) -> Result<Tree> {
    check_cost(html)?;

    let tree = HtmlToMarkdown::new().html_to_tree(html);
    let tree = tree.map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))?;
    if is_deeper_than(&tree.root(), MAX_DEPTH) {
        return Err(too_deep());
    }
    Ok(tree)
}

/// Runs the parser without building a tree, and stops it once it passes a limit.
///
/// Parsing takes quadratic time in the depth, and the converter's own parse cannot be stopped.
fn check_cost(mut html: &str) -> Result<()> {
    let mut parser = html5ever::parse_document(ElementCounter::new(), ParseOpts::default());

    while !html.is_empty() {
        let (step, rest) = html.split_at(html.floor_char_boundary(STEP_BYTES));
        parser.process(step.into());
        html = rest;

        let tree_builder = &parser.tokenizer.sink;
        let held = HandleCounter::default();
        tree_builder.trace_handles(&held);
        if held.0.get() > MAX_HELD_ELEMENTS {
            return Err(too_deep());
        }

        // Elements can outnumber tags, since an unclosed `<b>` is opened again in each paragraph.
        if tree_builder.sink.created.get() > 2 * MAX_TAGS {
            return Err(too_large());
        }
    }
    Ok(())
}

fn is_deeper_than(node: &Node<'_>, depth: usize) -> bool {
    node.children().iter().any(|child| depth == 0 || is_deeper_than(&child, depth - 1))
}

fn too_deep() -> Error {
    let message = format!("the page nests its elements more than {MAX_DEPTH} deep");
    Error::new(ErrorKind::LimitExceeded, message)
}

fn too_large() -> Error {
    Error::new(ErrorKind::LimitExceeded, format!("the page has more than {MAX_TAGS} tags"))
}

/// All that the parser asks about an element that it has made.
struct Element {
    name: QualName,
    /// Whether it is a MathML annotation whose content is HTML.
    holds_html: bool,
}

type Handle = Rc<Element>;

#[derive(Default)]
struct HandleCounter(Cell<usize>);

impl Tracer for HandleCounter {
    type Handle = Handle;

    fn trace_handle(&self, _: &Handle) {
        self.0.set(self.0.get() + 1);
    }
}

/// Takes the place of a tree, and only counts its elements.
struct ElementCounter {
    /// Stands for the document, and for every other node that is no element.
    other: Handle,
    created: Cell<usize>,
}

impl ElementCounter {
    fn new() -> Self {
        let name = QualName::new(None, ns!(), local_name!(""));
        Self { other: Rc::new(Element { name, holds_html: false }), created: Cell::new(0) }
    }
}

impl TreeSink for ElementCounter {
    type Handle = Handle;
    type Output = ();
    type ElemName<'a> = &'a QualName;

    fn create_element(&self, name: QualName, _: Vec<Attribute>, flags: ElementFlags) -> Handle {
        self.created.set(self.created.get() + 1);
        Rc::new(Element { name, holds_html: flags.mathml_annotation_xml_integration_point })
    }

    fn elem_name<'a>(&'a self, element: &'a Handle) -> &'a QualName {
        &element.name
    }

    fn is_mathml_annotation_xml_integration_point(&self, element: &Handle) -> bool {
        element.holds_html
    }

    fn same_node(&self, one: &Handle, other: &Handle) -> bool {
        Rc::ptr_eq(one, other)
    }

    fn get_document(&self) -> Handle {
        Rc::clone(&self.other)
    }

    fn get_template_contents(&self, _: &Handle) -> Handle {
        Rc::clone(&self.other)
    }

    fn create_comment(&self, _: StrTendril) -> Handle {
        Rc::clone(&self.other)
    }

    fn create_pi(&self, _: StrTendril, _: StrTendril) -> Handle {
        Rc::clone(&self.other)
    }

    fn finish(self) {}
    fn parse_error(&self, _: Cow<'static, str>) {}
    fn set_quirks_mode(&self, _: QuirksMode) {}
    fn append(&self, _: &Handle, _: NodeOrText<Handle>) {}
    fn append_before_sibling(&self, _: &Handle, _: NodeOrText<Handle>) {}
    fn append_based_on_parent_node(&self, _: &Handle, _: &Handle, _: NodeOrText<Handle>) {}
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}
    fn add_attrs_if_missing(&self, _: &Handle, _: Vec<Attribute>) {}
    fn remove_from_parent(&self, _: &Handle) {}
    fn reparent_children(&self, _: &Handle, _: &Handle) {}
}
