//! `session`.

use std::process::ExitCode;

use gcs_capability::ErrorKind;

use crate::arguments::Session;
use crate::failure::{Failure, Outcome};
use crate::host::Location;
use crate::terminal::Ui;
use crate::terminal::text::table;
use crate::words::{joined, time};

pub(super) async fn run(home: &Location, ui: &Ui, action: Session) -> Outcome {
    let host = home.open()?;
    let mut sessions = host.admin.sessions().await?;
    if let Session::Show { id } | Session::Reset { id, .. } = &action {
        sessions.retain(|it| it.session.as_deref().unwrap_or_default() == id);
    }
    if let Session::Reset { id, user } = &action {
        sessions.retain(|it| user.as_ref().is_none_or(|user| *user == it.user));
        match &sessions[..] {
            [] => {
                return Err(Failure::new(
                    ErrorKind::NotFound,
                    format!("no session {id} holds labels"),
                ));
            }
            [session] => host.admin.reset_session(session, &host.reviewer()).await?,
            _ => {
                return Err(Failure::usage(format!(
                    "several users have a session {id}; name one with --user"
                )));
            }
        }
        ui.result(&serde_json::json!({ "reset": id }), || format!("Cleared the labels of {id}."));
        return Ok(ExitCode::SUCCESS);
    }
    let row = |it: &gcs_capability::Session| {
        let held = it
            .labels
            .held
            .iter()
            .map(|label| format!("{} ({})", label.source, label.restrictions.privacy_scope));
        let held = joined(held.chain(it.labels.flagged.then(|| "flagged text".into())));
        [it.session.clone().unwrap_or_default(), it.user.clone(), time(it.active_at_ms), held]
    };
    ui.result(&sessions, || match sessions.is_empty() {
        true => "No such session holds anything.".into(),
        false => table(["SESSION", "USER", "ACTIVE", "HOLDS"], sessions.iter().map(row)),
    });
    Ok(ExitCode::SUCCESS)
}
