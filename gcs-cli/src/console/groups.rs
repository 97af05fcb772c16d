//! The groups on the review page, each with the button that approves it.

use gcs_capability::host::{ReviewGroup, ReviewGroups};
use maud::{Markup, html};

use super::fields::Fields;
use super::widgets::{badge, hidden, table, text};
use crate::format::contract::cautions;
use crate::format::count;
use crate::format::group::{by_connector, examples, risks, shared_and_own_reach};

/// A table for each connector. What all of its groups can reach is on its own card, above.
pub(super) fn tables(grouped: &ReviewGroups, query: &Fields) -> Markup {
    html! { @for groups in by_connector(&grouped.groups) { (of_connector(groups, query)) } }
}

/// The one group that the page is narrowed to, above the list of its contracts.
pub(super) fn opened(group: &ReviewGroup, query: &Fields) -> Markup {
    html! {
        p { a href=(query.link("review", "group", "")) { "All groups" } }
        (of_connector(std::slice::from_ref(group), query))
    }
}

fn of_connector(groups: &[ReviewGroup], query: &Fields) -> Markup {
    let Some(ReviewGroup { connector, .. }) = groups.first() else { return html! {} };
    let (_, own_reach) = shared_and_own_reach(groups);

    let rows = groups.iter().zip(own_reach).map(|(group, reach)| {
        let mut lines = risks(group);
        lines.extend(reach);
        row(group, lines, query)
    });
    html! {
        div.card.flush.groups {
            h2 { (connector) " in " (count(groups.len(), "group")) }
            (table(["Area", "Class", "Contracts", "Risks and further reach", ""], rows))
        }
    }
}

fn row(group: &ReviewGroup, mut lines: Vec<(&str, String)>, query: &Fields) -> [Markup; 5] {
    for note in group.entries.iter().flat_map(cautions) {
        let line = ("note", note);
        if !lines.contains(&line) {
            lines.push(line);
        }
    }

    [
        html! {
            a.id href=(query.link("review", "group", &group.name)) { (group.area) }
            p.quiet { (text(examples(group))) }
        },
        badge(group.class),
        html! { (group.entries.len()) },
        html! { @for (label, line) in lines { p { strong { (label) } " " (text(line)) } } },
        html! {
            // The group is made anew from the same filters, so the form must keep them.
            form method="post" action=(query.link("review", "group", "")) {
                (hidden("group", &group.name))
                (hidden("hash", group.review_hash))
                button.button name="action" value="group" title=(group.name) { "Approve group" }
            }
        },
    ]
}
