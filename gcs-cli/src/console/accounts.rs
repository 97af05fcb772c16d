//! A member's own accounts with providers.

use axum::extract::{Path, RawQuery};
use axum::response::IntoResponse;
use gcs_capability::host::{Account, Accounts};
use gcs_capability::{Clock, ConnectorId, Error, ErrorKind, Name, Result, SystemClock};
use maud::{Markup, html};

use super::fields::Fields;
use super::page::Bare;
use super::visit::Visit;
use super::web::Answered;
use super::widgets::{badge, empty, facts, heading, text};
use crate::format::{joined, time};

pub(super) async fn list(console: Visit) -> Answered {
    let accounts = own(&console)?.list().await?;

    let content = html! {
        (heading("Accounts", "Your agent's calls go out under these. No model and no other user sees their secrets."))
        @if accounts.is_empty() { (empty("No connector needs an account of yours", html! { "An administrator's credentials, or your company identity, are used instead." })) }
        div.grid { @for account in &accounts { (card(account, &accounts)) } }
    };
    Ok(console.page("accounts", "Accounts", content))
}

fn card(account: &Account, all: &[Account]) -> Markup {
    let Account { connector_id, name, own, .. } = account;
    let has_several = all.iter().filter(|other| other.connector_id == *connector_id).count() > 1;
    let action = format!("accounts/{connector_id}/{name}");
    let state = match own {
        Some(record)
            if record.terms.expires_at_ms.is_some_and(|end| end <= SystemClock.now_ms()) =>
        {
            "expired"
        }
        Some(_) => "connected",
        None if account.has_shared => "shared",
        None => "not connected",
    };

    html! {
        section.card id=(connector_id) aria-label=(connector_id) {
            header { h2 { (connector_id) @if has_several { " " span.quiet { (name) } } } div { (badge(state)) } }
            @if let Some(record) = own {
                (facts([
                    ("Since", text(time(record.given_at_ms))),
                    ("Goes to", text(joined(&record.audiences))),
                    ("Scopes asked", text(joined(record.oauth_scopes().into_iter().flatten()))),
                ]))
                @if record.withheld_scopes().next().is_some() {
                    p { "These scopes were not granted, so calls that need them will fail: " (joined(record.withheld_scopes())) }
                }
            } @else if account.has_shared { p.quiet { "Until you connect your own, your calls use the team's." } }
            form.actions method="post" action=(action) {
                @if account.may_sign_in { button.button.primary[own.is_none()] name="action" value="connect" { @if own.is_some() { "Connect again" } @else { "Connect" } } }
                @if own.is_some() { button.button.danger.apart name="action" value="disconnect" { "Disconnect" } }
            }
            details open[!account.may_sign_in] {
                summary { "Use a token" }
                form.filters method="post" action=(action) {
                    label.grow { span { "Token" } input type="password" name="secret" autocomplete="off" required; }
                    button.button name="action" value="token" { "Save" }
                }
            }
        }
    }
}

pub(super) async fn change(
    console: Visit,
    Path((connector, name)): Path<(String, String)>,
    form: String,
) -> Answered {
    let form = Fields::parse(&form);
    let accounts = own(&console)?;
    let connector: ConnectorId = connector.parse()?;
    let name: Name = name.parse()?;

    let notice = match form.get("action") {
        // A page, not a redirect: our forms may lead nowhere but here.
        "connect" => {
            let page = accounts.begin(&connector, &name).await.map_err(|error| match error.kind() {
                ErrorKind::NotFound => Error::invalid(format!("{connector} offers no sign-in, so go back and choose \"Use a token\" ({error})")),
                _ => error,
            })?;
            return Ok(Bare::leading_on(
                &format!("Connecting {connector}"),
                &page,
                "Go to its provider",
            )
            .into_response());
        }
        "token" => {
            accounts.set_secret(&connector, &name, form.get("secret").into()).await?;
            format!("Your token for {connector} is saved.")
        }
        "disconnect" => match accounts.disconnect(&connector, &name).await?.unfinished {
            Some(trouble) => {
                format!("Your account of {connector} is no longer used, but {trouble}.")
            }
            None => format!("Your account of {connector} is disconnected."),
        },
        _ => return Err(Error::invalid("the form says nothing to do").into()),
    };
    Ok(console.done("accounts", notice).await)
}

/// Where a provider sends the browser back to.
pub(super) async fn connected(console: Visit, RawQuery(query): RawQuery) -> Answered {
    let record = own(&console)?.finish(&query.unwrap_or_default()).await?;
    Ok(console
        .done(
            "accounts",
            format!(
                "Your account of {} is connected. Your agent can repeat its call.",
                record.connector_id
            ),
        )
        .await)
}

fn own(console: &Visit) -> Result<Accounts> {
    console
        .accounts()
        .ok_or_else(|| Error::new(ErrorKind::NotFound, "only a team's console has accounts"))
}
