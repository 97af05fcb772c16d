//! The small parts that pages share.

use std::fmt::Display;

use gcs_capability::host::reveal_text;
use maud::{Markup, html};

/// Anybody's text, as text, with what could not be seen spelt out and marked.
pub(super) fn text(value: impl Display) -> Markup {
    let revealed = reveal_text(&value.to_string());
    let (mut rest, mut pieces) = (revealed.as_str(), Vec::new());
    while let Some((before, marked, after)) = split_at_revealed(rest) {
        pieces.push((before, marked));
        rest = after;
    }
    html! { @for (before, marked) in pieces { (before) mark title="hidden characters" { (marked) } } (rest) }
}

fn split_at_revealed(text: &str) -> Option<(&str, &str, &str)> {
    let (start, opening) = text
        .match_indices(['\\', '⟦'])
        .find(|(at, it)| *it == "⟦" || text[*at..].starts_with("\\u{"))?;
    let closing = if opening == "⟦" { '⟧' } else { '}' };
    let end = start + text[start..].find(closing)? + closing.len_utf8();
    Some((&text[..start], &text[start..end], &text[end..]))
}

/// A state, class or risk, coloured by how much care it asks for.
pub(super) fn badge(word: impl Display) -> Markup {
    let word = word.to_string().replace('_', " ");
    let tone = match word.as_str() {
        "read" | "approved" | "completed" | "allowed" | "healthy" | "granted" | "runs now"
        | "connected" => "good",
        "write" | "proposed" | "approval pending" | "deprecated" | "changed" | "minor"
        | "mutation" | "warning" | "paused" | "plain http" | "communication" | "missing"
        | "not connected" => "care",
        "delete" | "execute" | "suspended" | "unreachable" | "revoked" | "rejected" | "denied"
        | "failed" | "material" | "severe" | "flagged" | "destructive" | "financial"
        | "unconfined" | "executes code" | "expired" => "bad",
        _ => "",
    };
    html! { span.badge.(tone) { (word) } " " }
}

/// Labelled values. Those that are empty are left out.
pub(super) fn facts<'a>(rows: impl IntoIterator<Item = (&'a str, Markup)>) -> Markup {
    html! {
        dl.facts { @for (label, value) in rows { @if !value.0.is_empty() { dt { (label) } dd { (value) } } } }
    }
}

/// A table that becomes a list on a narrow screen.
pub(super) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [Markup; N]>,
) -> Markup {
    html! {
        table {
            thead { tr { @for title in header { @if title.is_empty() { td {} } @else { th scope="col" { (title) } } } } }
            tbody { @for row in rows { tr {
                @for (cell, title) in row.into_iter().zip(header) { td data-title=(title) { (cell) } }
            } } }
        }
    }
}

pub(super) fn heading(title: &str, lead: &str) -> Markup {
    html! { div.heading { h1 { (title) } p.quiet { (lead) } } }
}

pub(super) fn empty(title: &str, advice: Markup) -> Markup {
    html! { div.empty { p.title { (title) } p.quiet { (advice) } } }
}

pub(super) fn no_connectors() -> Markup {
    empty(
        "There is no connector yet",
        html! {
            "Add one with " code { "gcs add" } ", or take over an MCP client's servers with " code { "gcs import" } "."
        },
    )
}

/// Its first option is the empty value.
pub(super) fn choice(
    label: &str,
    name: &str,
    chosen: &str,
    any: &str,
    options: &[impl Display],
) -> Markup {
    html! {
        label { span { (label) } select name=(name) {
            option value="" { (any) }
            @for option in options.iter().map(ToString::to_string) {
                option value=(option) selected[option == chosen] { (option.replace('_', " ")) }
            }
        } }
    }
}

pub(super) fn hidden(name: &str, value: impl Display) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_stays_text_and_what_is_hidden_is_marked() {
        let shown = super::text("<b>a\u{202e}b ⟦é⟧ \\n \\u{")
            .0
            .replace(r#" title="hidden characters""#, "");
        assert_eq!(shown, "&lt;b&gt;a<mark>\\u{202e}</mark>b <mark>⟦é⟧</mark> \\n \\u{");
    }
}
