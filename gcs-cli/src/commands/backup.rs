//! `backup` and `restore`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;

use super::store::cost_of;
use crate::failure::Outcome;
use crate::format::count;
use crate::home::Location;
use crate::terminal::Ui;

pub(super) async fn back_up(home: &Location, ui: &Ui, output: &Path) -> Outcome {
    let host = home.open_existing().await?;
    let made = ui.busy("Backing up", host.back_up(output)).await?;

    let value = json!({ "file": output.display().to_string(), "secrets_in_keychain": made.secrets_in_keychain });
    ui.result(&value, || format!("Wrote {}. It holds the node's key and the home's secrets, so keep it as private as the home.", output.display()));
    if made.secrets_in_keychain > 0 {
        ui.warn(&format!(
            "it lacks {} that the keychain keeps",
            count(made.secrets_in_keychain, "secret")
        ));
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn restore(home: &Location, ui: &Ui, backup: PathBuf) -> Outcome {
    let done = ui.busy("Restoring", home.builder().restore(backup)).await?;
    ui.result(&done, || format!("Restored the home. {}", cost_of(&done.restored)));

    if let Some(displaced) = &done.displaced {
        ui.note(&format!("The files that it replaces are kept in {}, with any records that were logged since the backup.", displaced.display()));
    }
    if done.kept_database {
        ui.warn("its PostgreSQL database is not empty, and was left as it is; to go back to the backup's store, empty it first");
    }
    if done.is_unchecked {
        ui.warn("nothing here tells what was revoked after the backup was made; revoke those tokens, mandates and contracts again");
    }
    if let Some(earlier) = done.moved_from.as_ref().filter(|earlier| earlier.exists()) {
        ui.warn(&format!("the home at {} has the same sign-ins and keychain entries; removing one here ends it there too", earlier.display()));
    }
    Ok(ExitCode::SUCCESS)
}
