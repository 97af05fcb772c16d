//! The connectors and their health, with the routes and credentials that stand.

use axum::extract::Path;
use gcs_capability::admin::ConnectorStatus;
use gcs_capability::audit::{LogQuery, LogRecord};
use gcs_capability::{Clock, ConnectorId, Pattern, SystemClock, ToolAttestation};
use maud::{Markup, html};

use super::chart::Period;
use super::visit::Visit;
use super::web::Answered;
use super::widgets::{badge, empty, facts, heading, no_connectors, table, text};
use crate::format::contract::{changes, health, state};
use crate::format::credential::{self, CredentialRow};
use crate::format::{joined, time};

/// Each is verified before it is drawn.
const RECORDS_CHARTED: usize = 2000;

pub(super) async fn show(console: Visit) -> Answered {
    let (admin, now) = (console.admin(), SystemClock.now_ms());
    let (all, records) = (
        admin.connectors().status().await?,
        admin.audit().find(&LogQuery::last(RECORDS_CHARTED)).await,
    );
    let calls: Vec<&ToolAttestation> = (records.iter().flatten())
        .filter_map(|it| if let LogRecord::Attestation(call) = it { Some(&**call) } else { None })
        .collect();
    let period = Period::covering(calls.first().map_or(now, |it| it.timestamp_ms), now);
    let credentials = credential::rows(
        console.host.home(),
        admin.credentials().list().await?,
        all.iter().map(|it| it.connector.clone()),
    );
    let content = html! {
        (heading("Catalog and health", &format!("The charts cover the last {}, as far as the log's latest 2,000 records reach.", period.name)))
        @if let Err(error) = &records { p.notice.bad { "There are no charts, because the log cannot be read: " (text(error)) } }
        @if all.is_empty() { (no_connectors()) }
        div.grid {
            @for status in &all {
                @let id = Some(&status.connector.connector_id);
                (connector(status, period.charts(calls.iter().copied().filter(|it| it.call.connector_id.as_ref() == id))))
            }
        }
        (groups(&console).await?)
        section.card.flush {
            h2 { "Credentials" }
            @if credentials.is_empty() { (empty("No connector uses a credential", html! { "Only where a secret is kept would show here, never the secret." })) }
            @else { (table(["Connector", "Name", "For", "Kept in", "Expires", "Status"], credentials.iter().map(|row| credential_cells(row, now)))) }
        }
    };
    Ok(console.page("catalog", "Catalog and health", content))
}

pub(super) async fn refresh(console: Visit, Path(id): Path<String>) -> Answered {
    let id = id.parse::<ConnectorId>()?;
    let report = console.admin().discover(&id).await?;
    // A server may have noticed the change already.
    let entries = console.admin().list(&Pattern::connector(&id)).await?.entries;
    let waiting = entries.iter().filter(|it| it.needs_review).count();
    let gone = entries.iter().filter(|it| !it.available).count();
    let now = format!("In all, {waiting} to review and {gone} no longer offered.");
    Ok(console.done("catalog", format!("{} since the last check. {now}", changes(&report))).await)
}

fn connector(status: &ConnectorStatus, charts: Markup) -> Markup {
    let (record, own) = (&status.connector, &status.reputation);
    let id = &record.connector_id;
    let condition = match status.paused_until_ms {
        _ if status.is_revoked => "revoked",
        Some(_) => "paused",
        None => health(status.health),
    };
    let about = facts([
        (
            "Reputation",
            html! {
                meter value=(own.score()) low="0.6" high="0.85" optimum="1" aria-hidden="true" {} (format!(" {:.2}", own.score()))
            },
        ),
        (
            "Provider",
            html! { (record.provider.provider_id) span.quiet { (format!(", reputation {:.2}", status.provider_reputation.score())) } },
        ),
        (
            "Routes",
            html! { @for (at, (state, number)) in status.contracts.iter().enumerate() {
                @if at > 0 { ", " } a href={ "review?connector=" (id) "&state=" (state) } { (number) " " (state) }
            } " " a.quiet href={ "review?state=all&connector=" (id) } { "(all)" } },
        ),
        ("Reaches", text(joined(&record.authority.destinations))),
        ("Paused until", text(joined(status.paused_until_ms.map(time)))),
    ]);
    html! {
        section.card.connector aria-label=(id) {
            header { h2 { (id) " " span.quiet { (record.connector_type) " · " (record.trust_class) } } div { (badge(condition)) } }
            (charts) (about)
            form.actions method="post" action={ "connectors/" (id) "/refresh" } {
                @if status.needs_review > 0 { a.button.primary href={ "review?connector=" (id) } { "Review " (status.needs_review) } }
                button.button { "Check for drift" }
            }
        }
    }
}

async fn groups(console: &Visit) -> Answered<Markup> {
    let mut rows = Vec::new();
    let declared = if console.is_in_own_tenant() {
        console.host.config().groups.clone()
    } else {
        Default::default()
    };
    for (id, group) in declared {
        for member in group.members {
            let entries = console.admin().list(&Pattern::from(&member.route)).await?.entries;
            let link = html! { a.id href={ "contracts/" (member.route) } { (member.route) } };
            rows.push([
                html! { span.id { (id) } },
                link,
                badge(entries.first().map_or("missing", state)),
            ]);
        }
    }
    Ok(html! { @if !rows.is_empty() {
        section.card.flush { h2 { "Interchangeable routes" } (table(["Group", "Route", "State"], rows)) }
    } })
}

fn credential_cells(credential: &CredentialRow, now_ms: u64) -> [Markup; 6] {
    let status = match (credential.is_present, credential.expires_at_ms) {
        // The process that makes the calls may well have a variable that this one lacks.
        (Some(false), _) if credential.is_variable => "not checked",
        (Some(false), _) => "missing",
        (_, Some(end)) if end <= now_ms => "expired",
        (Some(true), _) => "set",
        (None, _) => "not checked",
    };
    let [connector, name, user, location, expiry, _] = credential.cells().map(text);
    [connector, name, user, location, expiry, badge(status)]
}
