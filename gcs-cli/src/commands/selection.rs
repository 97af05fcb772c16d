//! Finding the contracts that a person means.

use gcs_capability::host::Selection;
use gcs_capability::{ErrorKind, Host, Pattern};

use crate::failure::{Failure, Outcome};
use crate::terminal::Ui;

/// The entries that match, which may be none. Damaged ones are reported.
pub(super) async fn matching(host: &Host, ui: &Ui, pattern: &Pattern) -> Outcome<Selection> {
    let selection = ui.busy("Reading the catalog", host.reviews().select(pattern)).await?;
    for damaged in &selection.damaged {
        ui.warn(&format!("{} is damaged and does not run: {}", damaged.source, damaged.reason));
    }
    if !selection.damaged.is_empty() {
        ui.hint("`gcs refresh` restores it from its connector");
    }
    Ok(selection)
}

/// Like [`matching`], but a pattern that matches nothing is a mistake.
pub(super) async fn some_matching(host: &Host, ui: &Ui, pattern: &Pattern) -> Outcome<Selection> {
    let selection = matching(host, ui, pattern).await?;
    if !selection.entries.is_empty() {
        return Ok(selection);
    }

    let text = pattern.to_string();
    let similar: Vec<_> = match host.config().connectors.contains_key(text.as_str()) {
        true => vec![format!("'*@{text}'")],
        false => {
            let similar = host.admin().catalog().similar(&text).await?;
            similar.iter().map(ToString::to_string).filter(|id| *id != text).collect()
        }
    };
    let hint = if similar.is_empty() {
        String::new()
    } else {
        format!("; did you mean {}?", similar.join(" or "))
    };
    Err(Failure::new(ErrorKind::NotFound, format!("no contract matches {text}{hint}")))
}
