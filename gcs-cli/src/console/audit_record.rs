//! One record of the log.

use axum::extract::Path;
use gcs_capability::audit::{LogQuery, LogRecord};
use gcs_capability::{Digest, ToolAttestation};
use maud::{Markup, html};

use super::audit_filter::session_link;
use super::visit::Visit;
use super::web::Answered;
use super::widgets::{badge, facts, heading, text};
use crate::format::{joined, time};

pub(super) fn link(record: &LogRecord) -> String {
    let at = record.position();
    format!("audit/{}/{}", at.writer, at.sequence)
}

pub(super) async fn show(
    console: Visit,
    Path((writer, sequence)): Path<(String, u64)>,
) -> Answered {
    let mut own = LogQuery::last(1);
    own.reader = console.limited_to().map(Into::into);
    let record = console.admin().audit().matching_record(&writer, sequence, &own).await?;

    let title = if matches!(record, LogRecord::Attestation(_)) { "Attestation" } else { "Record" };
    let content = html! {
        p.crumbs { a href="audit" { (console.name_of_log()) } }
        (heading(title, &format!("Number {sequence} of the chain {writer}, {}.", time(record.timestamp_ms()))))
        p.notice { "Its signature is valid, and made with a key that this home trusts." }
        @if let LogRecord::Attestation(attestation) = &record { (claims(&console, attestation)) }
        details.card open[title == "Record"] { summary { "The signed record" } pre { (text(format!("{:#}", serde_json::json!(record)))) } }
    };
    Ok(console.page("audit", title, content))
}

fn claims(console: &Visit, claims: &ToolAttestation) -> Markup {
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
            ("Session", html! { @if let Some(name) = &call.caller.session { a href=[console.may_see_all_of(&call.caller.user).then(|| session_link(&call.caller))] { (text(name)) } } }),
            ("Capability", html! { @if let Some(id) = &call.capability_id {
                @match call.connector_id.as_ref().filter(|_| console.is_admin()) {
                    Some(at) => a.id href={ "contracts/" (id) "@" (at) } { (id) "@" (at) },
                    None => span.id { (id) },
                }
            } }),
            ("Allowed by", text(joined(&call.approved_by))),
            ("Verified by", text(joined(call.approvers.iter().map(|person| format!("{} for {}", person.verified_by, person.user))))),
            ("Approval", html! { @if let Some(id) = &call.approval_id { a href={ "calls/" (id) } { (id) } } }),
            ("Flows", html! { @for flow in &claims.flows { p.sentence { (text(flow)) } } }),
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
