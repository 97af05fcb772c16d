//! `user`.

use std::process::ExitCode;

use crate::failure::Outcome;
use crate::format::count;
use crate::home::Location;
use crate::terminal::Ui;
use crate::terminal::text::one_line;

pub(super) async fn remove(home: &Location, ui: &Ui, user: &str) -> Outcome {
    let host = home.open_existing().await?;
    let removed = ui.busy("Removing", host.remove_user(user)).await?;

    ui.result(&removed, || {
        format!(
            "Removed {}, with {}, {}, {} and {}.",
            one_line(user),
            count(removed.tokens, "token"),
            count(removed.mandates, "mandate"),
            count(removed.credentials, "credential"),
            count(removed.calls, "waiting call"),
        )
    });
    for trouble in &removed.unfinished {
        ui.warn(trouble.message());
    }

    if host.config().identity.is_some() {
        ui.note("Their present tokens are refused. Remove them at the identity provider too, or they can get new ones.");
    }
    Ok(ExitCode::SUCCESS)
}
