//! One contract: why it is what it is, how it has changed, and the decisions on it.

use axum::extract::Path;
use gcs_capability::contract::ReviewState;
use gcs_capability::host::Verdict;
use gcs_capability::host::reach_of;
use gcs_capability::policy::RiskFlag;
use gcs_capability::{CatalogEntry, Error, Result, Shown};
use maud::{Markup, html};

use super::diff;
use super::fields::Fields;
use super::mandates::provider_form;
use super::visit::Visit;
use super::web::Answered;
use super::widgets::{badge, facts, hidden, table, text};
use crate::format::contract::{arguments, remarks, state};
use crate::format::mandate::stakes;
use crate::format::{joined, time};

pub(super) async fn show(console: Visit, Path(route): Path<String>) -> Answered {
    let forms = console.forms();
    let entry = forms.entry(&route).await?;
    let (contract, arguments) = (&entry.contract, arguments(&entry.contract.input_schema));
    let older = entry.running().filter(|it| it.contract_hash != contract.contract_hash);
    let decided = entry
        .review
        .iter()
        .map(|it| format!("{} by {}, {}", it.state, it.decided_by, time(it.timestamp_ms)));
    let drift = forms.changes_since_approval(&entry).await;
    let reach = reach_of(&[&entry]);
    let terms = [
        ("source", html! { code { (text(&contract.source.name)) } }),
        ("tool name", html! { code { (entry.tool_name) } }),
        ("answers", text(stakes(contract))),
        ("permissions", text(joined(&contract.permissions))),
        ("reads", text(joined(&contract.data_classes_read))),
        ("writes", text(joined(&contract.data_classes_written))),
        ("decision", text(joined(decided))),
        ("successor", text(joined(entry.review.iter().flat_map(|it| &it.successor)))),
        ("hash", html! { code { (contract.contract_hash) } }),
        ("runs now", text(joined(older.map(|it| it.contract_hash.short())))),
    ];
    let content = html! {
        p.crumbs { a href="review" { "Review" } " / " a href={ "review?state=all&connector=" (contract.provider.connector_id) } { (contract.provider.connector_id) } }
        div.heading {
            h1.id { (contract.capability_id) }
            p { (badge(state(&entry))) (badge(contract.operation.class)) @for flag in RiskFlag::of(contract) { (badge(flag)) } }
        }
        @for remark in remarks(&entry) { p.notice.care.sentence { (text(remark)) } }
        @if !drift.changes.is_empty() {
            section.card {
                header {
                    h2 { "What has changed" }
                    span.quiet { @if entry.state.runs() { "The approved version still runs." } @else if entry.needs_review { "Nothing runs until you decide." } @else { "It does not run." } }
                }
                (diff::side_by_side(&drift))
            }
        }
        @if !entry.findings.is_empty() {
            section.card {
                h2 { "What the sanitizer found" }
                ul.findings { @for finding in &entry.findings { li { (badge(finding.severity)) span.sentence { (text(&finding.message)) } } } }
            }
        }
        section.card {
            @if older.is_some() { h2 { "The provider's latest version, which does not run" } }
            div.split {
                div {
                    h3 { "Description " span.quiet { "· the provider's words" @if older.is_none() { ", as models see them" } } }
                    blockquote.description { @if contract.description.is_empty() { span.quiet { "None." } } (text(&contract.description)) }
                    h3 { "Why its class is " (contract.operation.class) }
                    ul.evidence { @for line in &entry.evidence { li { (text(line)) } } }
                }
                (facts(reach.iter().map(|(label, line)| (*label, text(line))).chain(terms)))
            }
            (decisions(&entry)?)
        }
        @if !arguments.is_empty() {
            section.card.flush {
                h2 { "Arguments" }
                (table(["Name", "Type", "Description"], arguments.iter().map(|[name, kind, required, about]| {
                    [html! { code { (text(name)) } " " @if !required.is_empty() { (badge("required")) } }, text(kind), text(about)]
                })))
            }
        }
        (provider_form(&console, contract))
        @if entry.versions.len() > 1 { (versions(&entry)?) }
        details.card { summary { "The whole contract" } pre { (text(format!("{:#}", serde_json::json!(contract)))) } }
    };
    Ok(console.page("review", &route, content))
}

pub(super) async fn decide(console: Visit, Path(route): Path<String>, form: String) -> Answered {
    let form = Fields::parse(&form);
    let (verdict, verb) = match form.get("action") {
        "approve" => (Verdict::Approve, "Approved"),
        "reject" => (Verdict::Reject, "Rejected"),
        "revoke" => (Verdict::Revoke, "Revoked"),
        "roll_back" => (Verdict::RollBack(form.get("version").parse()?), "Rolled back"),
        _ => return Err(Error::invalid("the form has no decision that applies").into()),
    };

    console.forms().decide(&route, form.get("shown").parse().ok(), verdict).await?;

    let still_runs = console.forms().entry(&route).await?.state.runs();
    let notice = match verdict {
        Verdict::Reject if still_runs => {
            format!("Rejected the change to {route}. The approved version still runs.")
        }
        _ => format!("{verb} {route}."),
    };
    Ok(console.done(&format!("contracts/{route}"), notice).await)
}

fn decisions(entry: &CatalogEntry) -> Result<Markup> {
    let may_approve =
        entry.available && (entry.state != ReviewState::Approved || entry.approved.is_some());
    let what = if entry.drift.changes.is_empty() { "" } else { " the change" };
    Ok(html! {
        form.actions method="post" action={ "contracts/" (entry.contract.route()) } {
            (hidden("shown", Shown::contract(entry)?))
            @if may_approve { button.button.primary name="action" value="approve" { "Approve" (what) } }
            @if entry.needs_review { button.button name="action" value="reject" { @if entry.state.runs() { "Reject the change" } @else { "Reject the contract" } } }
            span.quiet { "Version " code { (entry.contract.contract_hash.short()) } }
            @if entry.state != ReviewState::Revoked { button.button.danger.apart name="action" value="revoke" { "Revoke" } }
        }
    })
}

fn versions(entry: &CatalogEntry) -> Result<Markup> {
    let (running, shown) = (entry.running().map(|it| it.contract_hash), Shown::contract(entry)?);
    let rows = entry.versions.iter().rev().map(|version| {
        let hash = version.contract_hash;
        let may_return = version.approved_at_ms.is_some()
            && hash != entry.contract.contract_hash
            && entry.state != ReviewState::Revoked;
        let action = html! {
            @if running == Some(hash) { (badge("runs now")) } @else if may_return {
                form method="post" action={ "contracts/" (entry.contract.route()) } {
                    (hidden("shown", shown)) (hidden("version", hash))
                    button.button name="action" value="roll_back" { "Roll back to this" }
                }
            }
        };
        [
            html! { code { (hash.short()) } },
            text(time(version.seen_at_ms)),
            text(version.approved_at_ms.map_or("never".into(), time)),
            action,
        ]
    });
    Ok(
        html! { section.card.flush { h2 { "Versions" } (table(["Hash", "Seen", "Approved", ""], rows)) } },
    )
}
