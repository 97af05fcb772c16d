//! What a browser would run or hide.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;

use gcs_contract::StripReport;
use lol_html::html_content::Element;
use lol_html::{RewriteStrSettings, doc_comments, doc_text, element, end_tag};

const UNSEEN: [&str; 9] =
    ["applet", "base", "embed", "iframe", "noscript", "object", "script", "style", "template"];
/// These also end where the next of their kind begins.
const OPTIONAL_ENDS: [&str; 8] = ["dd", "dt", "li", "option", "p", "td", "th", "tr"];
/// Removing attributes takes quadratic time, so a tag with more than this goes as a whole.
const MAX_ATTRIBUTES: usize = 100;

/// An open element that decides whether the text in it is seen.
struct Zone {
    hides: bool,
    /// For a hidden element that has no end tag, its name.
    unclosed: Option<String>,
}

/// The markup without them, and otherwise as it was; or `None` if nothing had to go.
pub(super) fn strip(text: &str, report: &mut StripReport) -> Option<String> {
    let lower = text.to_ascii_lowercase();
    let (removed, hidden, unclosed) = (Cell::new(0), hidden_selectors(&lower), unclosed(&lower));
    let count = || removed.set(removed.get() + 1);
    let zones = Rc::new(RefCell::new(Vec::<Zone>::new()));
    let elements = element!("*", |element| {
        let (name, mut open) = (element.tag_name(), zones.borrow_mut());
        open.pop_if(|zone| zone.unclosed.as_ref() == Some(&name));
        let is_hidden = is_hidden(element, &hidden);
        let zone = if is_hidden && unclosed.contains(&&*name) {
            // The end tag that closes it is its parent's, and stays.
            element.start_tag().remove();
            count();
            Some(Zone { hides: true, unclosed: Some(name) })
        } else if is_hidden || UNSEEN.contains(&&*name) {
            element.remove();
            count();
            return Ok(());
        } else if open.last().is_some_and(|zone| zone.unclosed.is_some()) {
            element.remove_and_keep_content();
            return Ok(());
        } else {
            is_tiny(element).map(|hides| Zone { hides, unclosed: None })
        };
        if let Some(zone) = zone.filter(|_| element.can_have_content()) {
            let (zones, depth) = (Rc::clone(&zones), open.len());
            open.push(zone);
            element.on_end_tag(end_tag!(move |_| {
                zones.borrow_mut().truncate(depth);
                Ok(())
            }))?;
        }
        let all = element.attributes().iter();
        let active = all.filter(|it| it.name().starts_with("on") || is_script(&it.value()));
        for name in active.map(|it| it.name()).collect::<Vec<_>>() {
            count();
            if element.attributes().len() > MAX_ATTRIBUTES {
                element.remove_and_keep_content();
                break;
            }
            element.remove_attribute(&name);
        }
        Ok(())
    });
    let comments = doc_comments!(|comment| {
        comment.remove();
        count();
        Ok(())
    });
    let texts = doc_text!(|text| {
        if zones.borrow().last().is_some_and(|it| it.hides) && !text.as_str().trim().is_empty() {
            text.remove();
            count();
        }
        Ok(())
    });
    let settings = RewriteStrSettings::new()
        .with_strict(false)
        .append_element_content_handler(elements)
        .append_document_content_handler(comments)
        .append_document_content_handler(texts);
    let cleaned = lol_html::rewrite_str(text, settings).unwrap_or_else(|_| {
        count();
        disarm(text)
    });
    report.removed_markup += removed.get();
    report.removed_active_content += removed.get();
    with_invisibles_spelt(&cleaned).or((removed.get() > 0).then_some(cleaned))
}

/// Turns references to characters that may be invisible into those, so that they are judged too.
fn with_invisibles_spelt(text: &str) -> Option<String> {
    let (mut spelt, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices("&#") {
        let rest = &text[at + 2..];
        let (digits, radix) = rest.strip_prefix(['x', 'X']).map_or((rest, 10), |it| (it, 16));
        let after = digits.trim_start_matches(|it: char| it.is_digit(radix));
        let number = u32::from_str_radix(&digits[..digits.len() - after.len()], radix).ok();
        if let Some(
            found @ ('\u{200b}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}'
            | '\u{feff}'
            | '\u{e0000}'..='\u{e01ef}'),
        ) = number.and_then(char::from_u32)
        {
            spelt.extend(text[copied..at].chars().chain([found]));
            copied = text.len() - after.strip_prefix(';').unwrap_or(after).len();
        }
    }
    (copied > 0).then(|| spelt + &text[copied..])
}

/// The elements whose end tags this page leaves out.
fn unclosed(lower: &str) -> Vec<&'static str> {
    let is_unclosed = |name: &&str| {
        let count = |tag: String| lower.matches(&tag).count();
        count(format!("<{name}>")) + count(format!("<{name} ")) > count(format!("</{name}>"))
    };
    OPTIONAL_ENDS.into_iter().filter(is_unclosed).collect()
}

/// Whether its own font size hides text. Mail sets a size of nothing on cells, and another inside.
fn is_tiny(element: &Element<'_, '_>) -> Option<bool> {
    let style = element.get_attribute("style")?.to_ascii_lowercase();
    let (_, size) = declarations(&style).rfind(|(name, _)| *name == "font-size")?;
    let is_tiny = number(size) == Some(0.0) || size == "1px";
    let is_relative = size.ends_with('%') || (size.ends_with("em") && !size.ends_with("rem"));
    (is_tiny || (!is_relative && number(size).is_some())).then_some(is_tiny)
}

fn declarations(style: &str) -> impl DoubleEndedIterator<Item = (&str, &str)> {
    let pairs = style.split(';').filter_map(|it| it.split_once(':'));
    pairs.map(|(name, value)| (name.trim(), value.trim().trim_end_matches("!important").trim()))
}

fn number(value: &str) -> Option<f32> {
    value.trim_end_matches(|it: char| it.is_ascii_alphabetic() || it == '%').parse().ok()
}

/// For markup that cannot be read one way only: all of it becomes visible text.
pub(super) fn disarm(text: &str) -> String {
    text.replace('<', "&lt;")
}

fn is_hidden(element: &Element<'_, '_>, selectors: &HashSet<String>) -> bool {
    let attribute = |name: &str| element.get_attribute(name).unwrap_or_default();
    element.has_attribute("hidden")
        || hides(&attribute("style"))
        || (element.tag_name() == "input" && attribute("type").eq_ignore_ascii_case("hidden"))
        || (element.tag_name() == "meta" && attribute("http-equiv").eq_ignore_ascii_case("refresh"))
        || (!selectors.is_empty() && {
            let (tag, classes) = (element.tag_name(), attribute("class"));
            let own = classes.split_whitespace().map(|class| format!(".{class}"));
            own.chain([format!("#{}", attribute("id"))]).any(|own| {
                let own = own.to_ascii_lowercase();
                selectors.contains(&own) || selectors.contains(&format!("{tag}{own}"))
            })
        })
}

fn is_script(value: &str) -> bool {
    let start: String =
        value.chars().filter(|it| *it > ' ').take(16).collect::<String>().to_ascii_lowercase();
    ["javascript:", "vbscript:", "data:text/html"].iter().any(|scheme| start.starts_with(scheme))
}

fn hides(style: &str) -> bool {
    let style = style.to_ascii_lowercase();
    let value_of = |wanted: &str| {
        declarations(&style).find(|(name, _)| *name == wanted).map(|(_, value)| value)
    };
    let is_clipped = value_of("overflow") == Some("hidden");
    let is_camouflaged = value_of("color").is_some_and(|ink| {
        [value_of("background"), value_of("background-color")].contains(&Some(ink))
    });
    is_camouflaged
        || declarations(&style).any(|(name, value)| {
            let number = number(value);
            match name {
                "display" => value == "none",
                "visibility" => matches!(value, "hidden" | "collapse"),
                "color" => value == "transparent",
                "opacity" => number.is_some_and(|it| it < 0.05),
                "height" | "max-height" | "width" | "max-width" => {
                    is_clipped && number.is_some_and(|it| it <= 1.0)
                }
                "left" | "top" | "text-indent" | "margin-left" => {
                    number.is_some_and(|it| it <= -999.0)
                }
                _ => false,
            }
        })
}

/// The class and id selectors, in lower case, that the page's own style sheets hide, outside any `@media`.
fn hidden_selectors(text: &str) -> HashSet<String> {
    let mut found = HashSet::new();
    for sheet in text
        .split("<style")
        .skip(1)
        .filter_map(|rest| rest.split("</style").next()?.split_once('>'))
    {
        let mut pieces = sheet.1.split("/*");
        let first = pieces.next();
        let rules: String =
            first.into_iter().chain(pieces.filter_map(|it| Some(it.split_once("*/")?.1))).collect();
        let mut depth = 0_usize;
        for piece in rules.split('}') {
            if let Some((selectors, _)) = piece.split_once('{').filter(|(_, style)| {
                depth == 0
                    && !style.contains('{')
                    && (hides(style)
                        || declarations(style)
                            .any(|(name, size)| name == "font-size" && number(size) == Some(0.0)))
            }) {
                found.extend(
                    selectors.split(',').map(|it| it.trim().to_owned()).filter(|it| it.len() > 1),
                );
            }
            depth = (depth + piece.matches('{').count()).saturating_sub(1);
        }
    }
    found
}
