//! The signed log: finding records, opening one, verifying and exporting all.

use std::io::{BufWriter, Seek};

use axum::body::Body;
use axum::extract::{Path, State};
use axum::response::IntoResponse;
use gcs_capability::audit::{LogQuery, LogRecord};
use gcs_capability::{CallStatus, Digest, Error, ErrorKind, ToolAttestation};
use maud::{Markup, html};
use tokio_util::io::ReaderStream;

use super::fields::Fields;
use super::state::Shared;
use super::web::Answered;
use super::widgets::{badge, choice, empty, facts, heading, table, text};
use crate::format::{joined, log, time};

const SHOWN: (usize, usize) = (100, 3200);
const OUTCOMES: [CallStatus; 5] = [
    CallStatus::Completed,
    CallStatus::Failed,
    CallStatus::Denied,
    CallStatus::ApprovalPending,
    CallStatus::Planned,
];

pub(super) async fn list(State(console): Shared, query: Fields) -> Answered {
    let given = |name| Some(query.get(name)).filter(|it| !it.is_empty());
    let mut wanted =
        LogQuery::last(query.get("limit").parse().unwrap_or(0).clamp(SHOWN.0, SHOWN.1));
    wanted.user = given("caller").map(Into::into);
    wanted.outcome = given("outcome").map(str::parse).transpose()?;
    // A plain word is looked for anywhere in the id, also as a tool's name spells it.
    let pattern = |it: &str| {
        if it.contains(['*', '?', '@']) {
            it.to_lowercase()
        } else {
            format!("*{}*", it.to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric(), "?"))
        }
    };
    wanted.capability = given("capability").map(|it| pattern(it).parse()).transpose()?;
    // A store that cannot be written can still be listed.
    let _ = console.host.admin().audit().recover().await;
    let records = console.host.admin().audit().find(&wanted).await?;
    let rows = log::rows(&records).rev().map(|(record, [who, what, outcome, detail])| {
        let at = record.position();
        let link = html! { a.when href={ "audit/" (at.writer) "/" (at.sequence) } { (time(record.timestamp_ms())) } };
        [link, text(who), html! { span.id { (text(what)) } }, badge(outcome), html! { span.quiet { (text(detail)) } }]
    });
    let content = html! {
        div.with-actions {
            (heading("Audit", "Every call and decision, refusals included. Each record's signature is checked before it is shown."))
            div.actions { a.button href="audit/verify" { "Verify the chain" } a.button href="audit/export" download { "Export" } }
        }
        form.filters role="search" action="audit" {
            label { span { "Caller" } input name="caller" value=(query.get("caller")) placeholder="Anybody"; }
            label.grow { span { "Capability" } input type="search" name="capability" value=(query.get("capability")) placeholder="Part of an id, or a pattern"; }
            (choice("Outcome", "outcome", query.get("outcome"), "any", &OUTCOMES))
            button.button { "Filter" }
        }
        @if !records.is_empty() {
            div.card.flush.records {
                (table(["Time", "Who", "What", "Outcome", "Detail"], rows))
                @if records.len() == wanted.limit { div.actions {
                    @if wanted.limit < SHOWN.1 { a.button href=(query.link("audit", "limit", &(2 * wanted.limit).to_string())) { "Show older records" } }
                    @else { span.quiet { "For older records, narrow the filters or export the log." } }
                } }
            }
        }
        @else if wanted == LogQuery::last(wanted.limit) { (empty("The log is empty", html! { "The first review or call will leave a signed record here." })) }
        @else { (empty("No record matches", html! { a href="audit" { "Clear the filters" } "." })) }
    };
    Ok(console.page("audit", "Audit", &query, content))
}

pub(super) async fn record(
    State(console): Shared,
    Path((writer, sequence)): Path<(String, u64)>,
    query: Fields,
) -> Answered {
    let record = console.host.admin().audit().record(&writer, sequence).await?;
    let title = if matches!(record, LogRecord::Attestation(_)) { "Attestation" } else { "Record" };
    let content = html! {
        p.crumbs { a href="audit" { "Audit" } }
        (heading(title, &format!("Number {sequence} of the chain {writer}, {}.", time(record.timestamp_ms()))))
        p.notice { "Its signature is valid, and made with a key that this home trusts." }
        @if let LogRecord::Attestation(attestation) = &record { (claims(attestation)) }
        details.card open[title == "Record"] { summary { "The signed record" } pre { (text(format!("{:#}", serde_json::json!(record)))) } }
    };
    Ok(console.page("audit", title, &query, content))
}

fn claims(claims: &ToolAttestation) -> Markup {
    let call = &claims.call;
    let hash = |hash: Option<Digest>| html! { @if let Some(hash) = hash { code { (hash) } } };
    let safe = [
        (claims.safe_to_execute, "execute"),
        (claims.safe_to_return, "return"),
        (claims.safe_to_memorize, "memorize"),
        (claims.safe_to_train, "train on"),
    ];
    html! { section.card { div.split {
        (facts([
            ("Outcome", html! { (badge(claims.outcome)) span.quiet { (claims.reason_code) } }),
            ("Caller", text(&call.caller.user)),
            ("Session", text(joined(&call.caller.session))),
            ("Capability", html! { @if let Some(id) = &call.capability_id {
                @match &call.connector_id {
                    Some(at) => a.id href={ "contracts/" (id) "@" (at) } { (id) "@" (at) },
                    None => span.id { (id) },
                }
            } }),
            ("Allowed by", text(joined(&call.approved_by))),
            ("Approval", html! { @if let Some(id) = &call.approval_id { a href={ "calls/" (id) } { (id) } } }),
            ("Rules", text(joined(&claims.rules))),
            ("Delivery", text(joined(claims.delivery))),
            ("Took", text(joined(claims.duration_us.map(|us| format!("{:.1} ms", us as f64 / 1e3))))),
            ("Safe to", text(joined(safe.iter().filter(|(is, _)| *is).map(|(_, what)| what)))),
        ]))
        (facts([
            ("Contract", hash(call.capability_hash)),
            ("Plan, salted", hash(call.plan_hash)),
            ("Result, salted", hash(claims.result_hash)),
            ("Policy", hash(Some(claims.policy_hash))),
        ]))
    } } }
}

pub(super) async fn verify(State(console): Shared, query: Fields) -> Answered {
    let audit = console.host.admin().audit();
    let verdict = audit.verify(None).await?;
    let content = html! {
        p.crumbs { a href="audit" { "Audit" } }
        (heading("Verification", "Every signature, and every link from a record to the one before it."))
        p.notice.bad[verdict.is_err()] role="status" { (text(log::verdict(&verdict))) }
        section.card {
            (facts([("Trusted keys", html! { ul { @for key in audit.trusted_keys() { li { code { (key) } } } } })]))
            p.quiet {
                "A log whose end was cut off looks like a shorter log. To rule that out, keep the output of "
                code { "gcs audit checkpoint" } " somewhere else, and give it to " code { "gcs audit verify" } "."
            }
        }
    };
    Ok(console.page("audit", "Verification", &query, content))
}

/// By way of a nameless file, since a log can be larger than memory.
pub(super) async fn export(State(console): Shared) -> Answered {
    let unwritable =
        |error| Error::new(ErrorKind::Internal, format!("cannot write the export: {error}"));
    let mut output = BufWriter::new(tempfile::tempfile().map_err(unwritable)?);
    console.host.admin().audit().export(&mut output).await?;
    output.rewind().map_err(unwritable)?;
    let body =
        Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(output.into_parts().0)));
    let headers = [
        ("content-type", "application/jsonl"),
        ("content-disposition", "attachment; filename=gcs-audit.jsonl"),
    ];
    Ok((headers, body).into_response())
}
