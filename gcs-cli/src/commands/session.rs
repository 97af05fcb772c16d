//! `session`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use gcs_capability::admin::{Deposit, Session};
use gcs_capability::policy::Label;
use gcs_capability::{ErrorKind, Host};
use serde_json::json;

use super::paging::part_of;
use crate::arguments;
use crate::failure::{Failure, Outcome};
use crate::format::session::STDIO_SESSION;
use crate::format::{joined, time};
use crate::home::Location;
use crate::terminal::Ui;
use crate::terminal::text::table;

pub(super) async fn run(home: &Location, ui: &Ui, action: arguments::Session) -> Outcome {
    let host = home.open().await?;
    match action {
        arguments::Session::List(paging) => {
            list(ui, part_of(&host.admin().sessions().list().await?, paging, ui)?)
        }
        arguments::Session::Show { id } => list(ui, &named(&host, &id).await?),
        arguments::Session::Providers => {
            list_providers(ui, &host.admin().sessions().deposits().await?)
        }
        arguments::Session::Reset { provider: Some(provider), .. } => {
            let provider = provider.parse()?;
            host.admin().sessions().clear_deposit(&provider, &host.reviewer()).await?;
            ui.result(&json!({ "reset": provider }), || {
                format!("{provider} no longer counts as holding private data.")
            });
        }
        arguments::Session::Reset { id: Some(id), user, .. } => reset(&host, ui, &id, user).await?,
        arguments::Session::Reset { id: None, user, .. } => reset_served(&host, ui, user).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn named(host: &Host, id: &str) -> Outcome<Vec<Session>> {
    let mut sessions = host.admin().sessions().list().await?;
    sessions.retain(|session| session.session.as_deref().unwrap_or_default() == id);
    Ok(sessions)
}

async fn reset(host: &Host, ui: &Ui, id: &str, user: Option<String>) -> Outcome<()> {
    let mut sessions = named(host, id).await?;
    sessions.retain(|session| user.as_ref().is_none_or(|user| *user == session.user));
    match &sessions[..] {
        [] => {
            return Err(Failure::new(ErrorKind::NotFound, format!("no session {id} holds labels")));
        }
        [session] => host.admin().sessions().reset(session, &host.reviewer()).await?,
        _ => {
            let message = format!("several users have a session {id}; name one with --user");
            return Err(Failure::usage(message));
        }
    }
    ui.result(&json!({ "reset": id }), || format!("Cleared the labels of {id}."));
    Ok(())
}

/// A client may start the server without `USER`, so that session's user need not be this shell's.
async fn reset_served(host: &Host, ui: &Ui, user: Option<String>) -> Outcome<()> {
    let mut sessions = named(host, STDIO_SESSION).await?;
    sessions.retain(|session| user.as_ref().is_none_or(|user| *user == session.user));
    for session in &sessions {
        host.admin().sessions().reset(session, &host.reviewer()).await?;
    }

    ui.result(&json!({ "reset": STDIO_SESSION }), || {
        if sessions.is_empty() {
            format!("The session {STDIO_SESSION} holds nothing.")
        } else {
            format!("Cleared the labels of {STDIO_SESSION}. Go on only in new conversations.")
        }
    });
    if !host.admin().sessions().list().await?.is_empty() {
        ui.hint("other sessions still hold labels; see `gcs session list`");
    }
    Ok(())
}

fn list(ui: &Ui, sessions: &[Session]) {
    let row = |session: &Session| {
        let flagged = session.labels.flagged.then(|| "flagged text".into());
        let held =
            joined(BTreeSet::from_iter(session.labels.held.iter().map(describe).chain(flagged)));
        let name = session.session.clone().unwrap_or_default();
        [name, session.user.clone(), time(session.active_at_ms), held]
    };
    ui.result(&sessions, || match sessions {
        [] => "No such session holds anything.".into(),
        _ => table(["SESSION", "USER", "ACTIVE", "HOLDS"], sessions.iter().map(row)),
    });
}

fn list_providers(ui: &Ui, deposits: &[Deposit]) {
    let row = |deposit: &Deposit| {
        [deposit.provider.to_string(), joined(deposit.labels.iter().map(describe))]
    };
    ui.result(&deposits, || match deposits {
        [] => "No provider was given private data.".into(),
        _ => table(["PROVIDER", "MAY HOLD"], deposits.iter().map(row)),
    });
}

fn describe(label: &Label) -> String {
    format!("{} ({})", label.source, label.restrictions.privacy_scope)
}
