//! Finding the contracts that a person means.

use gcs_capability::{CatalogEntry, ErrorKind, Pattern};

use crate::failure::{Failure, Outcome};
use crate::host::Host;
use crate::terminal::Ui;

/// The entries that match, which may be none. Damaged ones are reported.
pub(super) async fn matching(
    host: &Host,
    ui: &Ui,
    pattern: &Pattern,
) -> Outcome<Vec<CatalogEntry>> {
    let listing = ui.busy("Reading the catalog", host.admin.list(pattern)).await?;
    for damaged in &listing.damaged {
        ui.warn(&format!("{} is damaged and does not run: {}", damaged.source, damaged.reason));
    }
    if !listing.damaged.is_empty() {
        ui.hint("`gcs refresh` restores it from its connector");
    }
    Ok(listing.entries)
}

/// Like [`matching`], but a pattern that matches nothing is a mistake.
pub(super) async fn some_matching(
    host: &Host,
    ui: &Ui,
    pattern: &Pattern,
) -> Outcome<Vec<CatalogEntry>> {
    let entries = matching(host, ui, pattern).await?;
    if !entries.is_empty() {
        return Ok(entries);
    }
    let text = pattern.to_string();
    let similar: Vec<_> = match host.config.connectors.contains_key(text.as_str()) {
        true => vec![format!("'*@{text}'")],
        false => {
            let similar = host.admin.similar(&text).await?;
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

/// An exact id that several connectors offer does not say which is meant.
pub(super) fn refuse_ambiguity(pattern: &Pattern, entries: &[CatalogEntry]) -> Outcome<()> {
    if entries.len() < 2 {
        return Ok(());
    }
    let mut routes: Vec<_> = entries.iter().take(10).map(|entry| entry.contract.route()).collect();
    routes.extend((entries.len() > routes.len()).then(|| "…".to_owned()));
    let message =
        format!("{pattern} matches {} contracts; name one: {}", entries.len(), routes.join(", "));
    Err(Failure::new(ErrorKind::AmbiguousCapability, message))
}
