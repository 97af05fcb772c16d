//! One session: what it holds, and its calls in order, each with where it could take private data.

use std::collections::{BTreeMap, BTreeSet};

use gcs_capability::admin::Session;
use gcs_capability::audit::{LogEvent, LogQuery, LogRecord};
use gcs_capability::{Error, ErrorKind, Result};
use maud::{Markup, html};

use super::audit_record;
use super::fields::Fields;
use super::visit::Visit;
use super::web::Answered;
use super::widgets::{badge, empty, facts, heading, text};
use crate::format::{joined, log, time};

const MAX_RECORDS: usize = 500;

pub(super) async fn show(console: Visit, query: Fields) -> Answered {
    let sessions = named(&console, &query).await?;
    let mut wanted = LogQuery::last(MAX_RECORDS);
    wanted.reader = Some(query.get("user").into());
    wanted.session = Some(query.get("name").into());
    let mut found = console.admin().audit().search(&wanted).await?;
    let is_cut = found.records.len() == MAX_RECORDS;

    // An intent says nothing that its call's outcome does not, and a call that the user only allowed is another session's.
    found.records.retain(|record| match record {
        LogRecord::Attestation(attestation) => attestation.call.caller.user == query.get("user"),
        LogRecord::Event(record) => match &record.event {
            LogEvent::Answer { user, .. } => user.as_deref() == Some(query.get("user")),
            event => !matches!(event, LogEvent::Intent(_)),
        },
        _ => false,
    });

    let content = html! {
        p.crumbs { a href="audit" { (console.name_of_log()) } }
        (heading("Session", "Its calls in order, each with where it could have taken private data."))
        section.card {
            (facts([("User", text(query.get("user"))), ("Session", text(query.get("name"))), ("Holds now", holdings(sessions.first()))]))
            @if !sessions.is_empty() {
                form.actions method="post" action=(query.link("session", "", "")) {
                    span.quiet { "Only once the conversations that read this are closed:" }
                    button.button { "Start afresh" }
                }
            }
        }
        @for error in &found.damaged { p.notice.bad { (text(error)) } }
        @if is_cut { p.quiet { "These are its latest records. " a href={ "audit?" (Fields::one("session", query.get("name"))) } { "Earlier ones" } " are in the log." } }
        @if found.records.is_empty() { (empty("It has made no call", html! { "Or its records were archived." })) }
        @else { ol.card.timeline { @for (record, cells) in log::rows(&found.records) { (step(record, cells)) } } }
    };
    Ok(console.page("audit", "Session", content))
}

fn step(record: &LogRecord, [who, what, outcome, detail]: [String; 4]) -> Markup {
    html! { li {
        a.when href=(audit_record::link(record)) { (time(record.timestamp_ms())) }
        p { span.id { (text(what)) } " " (badge(outcome)) span.quiet { (text(who)) " · " (text(detail)) } }
        @if let LogRecord::Attestation(attestation) = record {
            @for flow in &attestation.flows { p.flow.sentence { (text(flow)) } }
        }
    } }
}

pub(super) async fn reset(console: Visit, query: Fields) -> Answered {
    for session in named(&console, &query).await? {
        console.admin().sessions().reset(&session, &console.reviewer()).await?;
    }
    Ok(console
        .done(
            &query.link("session", "", ""),
            "The session holds no private data now, and what was allowed for it has ended.".into(),
        )
        .await)
}

/// The sessions that `query` names and that hold labels: one for each workspace.
async fn named(console: &Visit, query: &Fields) -> Result<Vec<Session>> {
    if console.limited_to().is_some_and(|own| own != query.get("user")) {
        return Err(Error::new(ErrorKind::NotFound, "you have no such session"));
    }

    let mut sessions = console.admin().sessions().list().await?;
    sessions.retain(|session| {
        session.user == query.get("user")
            && session.session.as_deref().unwrap_or_default() == query.get("name")
    });
    Ok(sessions)
}

pub(super) fn holdings(session: Option<&Session>) -> Markup {
    let Some(Session { labels, .. }) = session else { return html! { "No private data" } };

    // One source has a label for each of the identities and origins that it was read with.
    let mut classes = BTreeMap::<_, BTreeSet<_>>::new();
    for label in &labels.held {
        let key = (&label.source, label.restrictions.privacy_scope);
        classes.entry(key).or_default().extend(&label.data_classes);
    }

    html! { ul {
        @for ((source, scope), classes) in classes { li {
            strong { (source) } " " (badge(scope)) span.quiet { (joined(classes)) }
        } }
        @if labels.flagged { li { (badge("flagged")) "text that may be steering the model" } }
    } }
}
