//! Removing from HTML what a browser would run or hide.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;

use gcs_contract::StripReport;
use lol_html::html_content::{Element, TextChunk};
use lol_html::{HandlerResult, RewriteStrSettings, doc_comments, doc_text, element, end_tag};

use super::css::{self, Style};
use super::references::{may_be_invisible, resolve_references};

/// Elements whose content is never shown as the page's text.
const UNSEEN: [&str; 9] =
    ["applet", "base", "embed", "iframe", "noscript", "object", "script", "style", "template"];
/// Elements that also end where the next of their kind begins.
const OPTIONAL_ENDS: [&str; 8] = ["dd", "dt", "li", "option", "p", "td", "th", "tr"];
/// Removing attributes takes quadratic time, so a tag with more than this goes as a whole.
const MAX_ATTRIBUTES: usize = 100;

/// Removes scripts, comments and hidden elements, counts them in `report`, and leaves the rest of
/// the markup as it was. Returns `None` if nothing had to change.
pub(super) fn strip(text: &str, report: &mut StripReport) -> Option<String> {
    let stripper = Stripper::new(text);

    let elements = element!("*", |element| stripper.strip_element(element));
    let comments = doc_comments!(|comment| {
        comment.remove();
        stripper.count_removal();
        Ok(())
    });
    let texts = doc_text!(|chunk| {
        stripper.strip_text(chunk);
        Ok(())
    });
    let settings = RewriteStrSettings::new()
        .with_strict(false)
        .append_element_content_handler(elements)
        .append_document_content_handler(comments)
        .append_document_content_handler(texts);

    let cleaned = lol_html::rewrite_str(text, settings).unwrap_or_else(|_| {
        stripper.count_removal();
        disarm(text)
    });

    let removed = stripper.removed.get();
    report.removed_markup += removed;
    report.removed_active_content += removed;

    // Written as references, invisible characters would pass the check that comes next.
    if let Cow::Owned(resolved) = resolve_references(&cleaned, may_be_invisible) {
        return Some(resolved);
    }
    (removed > 0).then_some(cleaned)
}

/// Turns all of some markup into visible text. It is for markup that cannot be read one way only.
pub(super) fn disarm(text: &str) -> String {
    text.replace('<', "&lt;")
}

/// An open element that decides whether the text in it is seen.
struct Scope {
    hides_text: bool,
    /// The element's name, if it is hidden and has no end tag.
    unclosed: Option<String>,
}

/// The state of one pass over a page.
struct Stripper {
    /// What the page's own style sheets hide.
    hidden_selectors: HashSet<String>,
    /// The elements whose end tags this page leaves out.
    unclosed_names: Vec<&'static str>,
    /// The open scopes, innermost last.
    scopes: Rc<RefCell<Vec<Scope>>>,
    removed: Cell<u64>,
}

impl Stripper {
    fn new(text: &str) -> Self {
        let lower_case = text.to_ascii_lowercase();
        Self {
            hidden_selectors: hidden_selectors(&lower_case),
            unclosed_names: unclosed_names(&lower_case),
            scopes: Rc::default(),
            removed: Cell::new(0),
        }
    }

    fn count_removal(&self) {
        self.removed.set(self.removed.get() + 1);
    }

    fn strip_text(&self, chunk: &mut TextChunk<'_>) {
        let is_hidden = self.scopes.borrow().last().is_some_and(|scope| scope.hides_text);
        if is_hidden && !chunk.as_str().trim().is_empty() {
            chunk.remove();
            self.count_removal();
        }
    }

    fn strip_element(&self, element: &mut Element<'_, '_>) -> HandlerResult {
        // An element without an end tag ends where the next of its kind begins.
        let name = element.tag_name();
        self.scopes.borrow_mut().pop_if(|scope| scope.unclosed.as_ref() == Some(&name));
        let is_within_unclosed =
            self.scopes.borrow().last().is_some_and(|scope| scope.unclosed.is_some());

        let style = element.get_attribute("style").map(|source| parse_style(&source));
        let is_hidden = style.as_ref().is_some_and(Style::hides) || self.is_hidden(element);

        if is_hidden && self.unclosed_names.contains(&name.as_str()) {
            // The end tag that closes it is its parent's, and stays.
            element.start_tag().remove();
            self.count_removal();
            self.open_scope(element, Scope { hides_text: true, unclosed: Some(name) })?;
        } else if is_hidden || UNSEEN.contains(&name.as_str()) {
            element.remove();
            self.count_removal();
            return Ok(());
        } else if is_within_unclosed {
            element.remove_and_keep_content();
            return Ok(());
        } else if let Some(hides_text) = style.as_ref().and_then(Style::has_tiny_font) {
            self.open_scope(element, Scope { hides_text, unclosed: None })?;
        }

        self.strip_active_attributes(element);
        Ok(())
    }

    /// Makes `scope` hold until the element ends.
    fn open_scope(&self, element: &mut Element<'_, '_>, scope: Scope) -> HandlerResult {
        if !element.can_have_content() {
            return Ok(());
        }

        let scopes = Rc::clone(&self.scopes);
        let depth = scopes.borrow().len();
        scopes.borrow_mut().push(scope);
        element.on_end_tag(end_tag!(move |_| {
            scopes.borrow_mut().truncate(depth);
            Ok(())
        }))
    }

    /// Removes event handlers, and addresses that are scripts.
    fn strip_active_attributes(&self, element: &mut Element<'_, '_>) {
        let active_names: Vec<_> = element
            .attributes()
            .iter()
            .filter(|attribute| attribute.name().starts_with("on") || is_script(&attribute.value()))
            .map(|attribute| attribute.name())
            .collect();

        for name in active_names {
            self.count_removal();
            if element.attributes().len() > MAX_ATTRIBUTES {
                element.remove_and_keep_content();
                return;
            }
            element.remove_attribute(&name);
        }
    }

    /// Whether its kind, an attribute other than `style`, or a style sheet hides the element.
    fn is_hidden(&self, element: &Element<'_, '_>) -> bool {
        let tag = element.tag_name();
        let attribute = |name: &str| element.get_attribute(name).unwrap_or_default();

        let is_hidden_kind = match tag.as_str() {
            "input" => attribute("type").eq_ignore_ascii_case("hidden"),
            "meta" => attribute("http-equiv").eq_ignore_ascii_case("refresh"),
            _ => false,
        };
        if is_hidden_kind || element.has_attribute("hidden") {
            return true;
        }
        if self.hidden_selectors.is_empty() {
            return false;
        }

        let classes = attribute("class");
        let by_class = classes.split_whitespace().map(|class| format!(".{class}"));
        let by_id = format!("#{}", attribute("id"));
        by_class.chain([by_id]).any(|selector| {
            let selector = selector.to_ascii_lowercase();
            self.hidden_selectors.contains(&selector)
                || self.hidden_selectors.contains(&format!("{tag}{selector}"))
        })
    }
}

/// Reads a `style` attribute from its source, in which a browser first resolves references.
fn parse_style(source: &str) -> Style {
    Style::parse(&resolve_references(source, |_| true))
}

fn is_script(address: &str) -> bool {
    // A browser ignores spaces and control characters in a scheme.
    let start: String = address.chars().filter(|character| *character > ' ').take(16).collect();
    let start = start.to_ascii_lowercase();
    ["javascript:", "vbscript:", "data:text/html"].iter().any(|scheme| start.starts_with(scheme))
}

/// The selectors that the style sheets in a page hide.
fn hidden_selectors(lower_case: &str) -> HashSet<String> {
    let mut hidden = HashSet::new();
    for from_tag in lower_case.split("<style").skip(1) {
        let element = from_tag.split("</style").next().unwrap_or_default();
        let Some((_, sheet)) = element.split_once('>') else { continue };

        // SVG and XHTML wrap a sheet in this, whose brackets would open a block in CSS.
        hidden.extend(css::hidden_selectors(&sheet.replace("<![cdata[", "")));
    }
    hidden
}

/// Those of [`OPTIONAL_ENDS`] that a page opens more often than it closes them.
fn unclosed_names(lower_case: &str) -> Vec<&'static str> {
    let count = |tag: String| lower_case.matches(&tag).count();
    let is_unclosed = |name: &&str| {
        let opened = count(format!("<{name}>")) + count(format!("<{name} "));
        opened > count(format!("</{name}>"))
    };
    OPTIONAL_ENDS.into_iter().filter(is_unclosed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_removed(page: &str) -> bool {
        let stripped = strip(page, &mut StripReport::default());
        !stripped.as_deref().unwrap_or(page).contains("words")
    }

    fn is_hidden_by_style(style: &str) -> bool {
        is_removed(&format!("<div style=\"{style}\">words</div>"))
    }

    fn is_hidden_by_sheet(sheet: &str) -> bool {
        is_removed(&format!("<style>{sheet}</style><div class='a sm:b' id=c>words</div>"))
    }

    #[test]
    fn comments_escapes_and_references_do_not_disguise_a_style_that_hides() {
        for style in [
            "display:/* shown */none",
            "/* ; */display/**/:none",
            r"d\69 splay: n\6f ne",
            "DISPLAY: NONE ! IMPORTANT",
            "display&#58;none",
            "display&colon;none",
            "font-family:'a&#39;display:block;display:none",
            "font-family:&quot;a&quot;;display:none",
            "font-size:/**/0",
            "color:rgb(1, 2, 3);background:rgb(1,2,3)",
            "*zoom:1;nonsense;display:none",
        ] {
            assert!(is_hidden_by_style(style), "{style}");
        }
    }

    #[test]
    fn what_only_looks_like_a_declaration_hides_nothing() {
        for style in [
            "content:'a;display:none;b'",
            "content:&quot;a;display:none;b&quot;",
            "background:url(a;display:none;b)",
            "/*;display:none;*/color:red",
            "color:rgb(1,2,3);background:rgb(3,2,1)",
            "color:rgb(var(--ink));background:rgb(var(--paper))",
        ] {
            assert!(!is_hidden_by_style(style), "{style}");
        }
    }

    #[test]
    fn a_rule_hides_whatever_stands_around_it() {
        for sheet in [
            ".a { content: '}'; display: none }",
            ".x { content: '{' } .a { display: none }",
            ".x { content: '/*' } .a { display: none }",
            "@import url(x.css); .a { display: none }",
            "@media print { .x { color: red } } div#c { display: none }",
            "<!-- .a { display: none } -->",
            "<![CDATA[ .a { display: none } ]]>",
            r".\61 { display: none }",
            r"p > q, .sm\:b { font-size: 0 }",
            ".a { b:hover { color: red } display: none }",
            ".a { display: none",
        ] {
            assert!(is_hidden_by_sheet(sheet), "{sheet}");
        }
    }

    #[test]
    fn a_rule_for_other_elements_or_other_readers_hides_nothing() {
        for sheet in [
            ".x { content: '} .a { display: none }' }",
            "@media print { .x { content: '}' } .a { display: none } }",
            ":is(.x, .a, .y) b { display: none }",
            "div .a, .a b, .a:empty { display: none }",
            ".a { b { display: none } }",
        ] {
            assert!(!is_hidden_by_sheet(sheet), "{sheet}");
        }
    }

    #[test]
    fn deeply_nested_css_does_not_overflow_the_stack() {
        for opening in ["(", "f(", "{", "a{", "a:b{", "@media x{"] {
            let nested = opening.repeat(50_000);
            assert!(is_hidden_by_style(&format!("display:none;color:{nested}")));
            assert!(is_hidden_by_sheet(&format!(".a{{display:none}} {nested}")));
        }
    }
}
