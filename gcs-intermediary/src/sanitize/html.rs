//! What a browser would run or hide.

use std::cell::Cell;
use std::collections::HashSet;

use gcs_contract::StripReport;
use lol_html::html_content::Element;
use lol_html::{RewriteStrSettings, doc_comments, element};

/// A text that starts with one of these tags, and ends with a tag, is taken for HTML.
const OPENERS: &str = "a article b blockquote body br center div font h1 h2 h3 head img main meta ol p section span table ul";
const UNSEEN: [&str; 9] =
    ["applet", "base", "embed", "iframe", "noscript", "object", "script", "style", "template"];

/// Markdown and source code that merely contain tags are not.
pub(super) fn is_html(text: &str) -> bool {
    let Some(rest) = text.trim_start().strip_prefix('<') else { return false };
    let start = rest[..rest.floor_char_boundary(16)].to_ascii_lowercase();
    let name = start
        .split(|it: char| it.is_whitespace() || it == '>' || it == '/')
        .next()
        .unwrap_or_default();
    start.starts_with("!doctype html")
        || name == "html"
        || (OPENERS.split(' ').any(|it| it == name) && text.trim_end().ends_with('>'))
}

/// The markup without them, and otherwise as it was; or `None` if nothing had to go.
pub(super) fn strip(text: &str, report: &mut StripReport) -> Option<String> {
    let (removed, hidden) = (Cell::new(0), hidden_selectors(text));
    let count = || removed.set(removed.get() + 1);
    let elements = element!("*", |element| {
        if UNSEEN.contains(&&*element.tag_name()) || is_hidden(element, &hidden) {
            element.remove();
            count();
            return Ok(());
        }
        let active = element
            .attributes()
            .iter()
            .filter(|it| it.name().starts_with("on") || is_script(&it.value()));
        for name in active.map(|it| it.name()).collect::<Vec<_>>() {
            element.remove_attribute(&name);
            count();
        }
        Ok(())
    });
    let comments = doc_comments!(|comment| {
        comment.remove();
        count();
        Ok(())
    });
    let settings = RewriteStrSettings::new()
        .with_strict(false)
        .append_element_content_handler(elements)
        .append_document_content_handler(comments);
    let cleaned = lol_html::rewrite_str(text, settings).unwrap_or_else(|_| {
        count();
        disarm(text)
    });
    report.removed_markup += removed.get();
    report.removed_active_content += removed.get();
    (removed.get() > 0).then_some(cleaned)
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
        || (!selectors.is_empty()
            && (selectors.contains(&format!("#{}", attribute("id")))
                || attribute("class")
                    .split_whitespace()
                    .any(|class| selectors.contains(&format!(".{class}")))))
}

fn is_script(value: &str) -> bool {
    let start: String =
        value.chars().filter(|it| *it > ' ').take(16).collect::<String>().to_ascii_lowercase();
    ["javascript:", "vbscript:", "data:text/html"].iter().any(|scheme| start.starts_with(scheme))
}

fn hides(style: &str) -> bool {
    let style = style.to_ascii_lowercase();
    let declarations = || {
        style
            .split(';')
            .filter_map(|it| it.split_once(':'))
            .map(|(name, value)| (name.trim(), value.trim().trim_end_matches("!important").trim()))
    };
    let value_of =
        |wanted: &str| declarations().find(|(name, _)| *name == wanted).map(|(_, value)| value);
    let is_clipped = value_of("overflow") == Some("hidden");
    let is_camouflaged = value_of("color").is_some_and(|ink| {
        [value_of("background"), value_of("background-color")].contains(&Some(ink))
    });
    is_camouflaged
        || declarations().any(|(name, value)| {
            let number = value
                .trim_end_matches(|it: char| it.is_ascii_alphabetic() || it == '%')
                .parse::<f32>()
                .ok();
            match name {
                "display" => value == "none",
                "visibility" => matches!(value, "hidden" | "collapse"),
                "color" => value == "transparent",
                "opacity" => number.is_some_and(|it| it < 0.05),
                "font-size" => number == Some(0.0) || value == "1px",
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

/// The plain class and id selectors that the page's own style sheets hide, outside any `@media`.
fn hidden_selectors(text: &str) -> HashSet<String> {
    let mut found = HashSet::new();
    for sheet in text
        .split("<style")
        .skip(1)
        .filter_map(|rest| rest.split("</style").next()?.split_once('>'))
    {
        let mut depth = 0_usize;
        for piece in sheet.1.split('}') {
            if let Some((selectors, _)) = piece
                .split_once('{')
                .filter(|(_, style)| depth == 0 && !style.contains('{') && hides(style))
            {
                found.extend(
                    selectors.split(',').map(|it| it.trim().to_owned()).filter(|it| it.len() > 1),
                );
            }
            depth = (depth + piece.matches('{').count()).saturating_sub(1);
        }
    }
    found
}
