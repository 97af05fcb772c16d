//! Drift, side by side.

use std::time::Duration;

use gcs_capability::contract::Drift;
use gcs_capability::host::reveal_text;
use maud::{Markup, html};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::widgets::{badge, text};

/// After this, a coarser diff does.
const PATIENCE: Duration = Duration::from_millis(20);

pub(super) fn side_by_side(drift: &Drift) -> Markup {
    html! {
        @for change in &drift.changes {
            @let (before, after) = (spelt(&change.before), spelt(&change.after));
            @let diff = TextDiff::configure().timeout(PATIENCE).diff_words(&before, &after);
            @let words: Vec<_> = diff.iter_all_changes().map(|it| (it.tag(), it.value())).collect();
            div.change {
                p { (badge(change.grade)) code { (text(&change.path)) } " " span.quiet { (text(&change.why)) } }
                div.sides { (side("Approved", &words, ChangeTag::Insert)) (side("Offered now", &words, ChangeTag::Delete)) }
            }
        }
    }
}

fn side(title: &str, words: &[(ChangeTag, &str)], without: ChangeTag) -> Markup {
    let own: Vec<_> = words.iter().filter(|(tag, _)| *tag != without).collect();
    html! {
        figure {
            figcaption { (title) }
            pre {
                @if own.is_empty() { em.quiet { "nothing" } }
                @for run in own.chunk_by(|a, b| a.0 == b.0) {
                    @let words = text(run.iter().map(|(_, word)| *word).collect::<String>());
                    @match run[0].0 {
                        ChangeTag::Equal => (words),
                        ChangeTag::Delete => del { (words) },
                        ChangeTag::Insert => ins { (words) },
                    }
                }
            }
        }
    }
}

fn spelt(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => reveal_text(text),
        _ => reveal_text(&format!("{value:#}")),
    }
}
