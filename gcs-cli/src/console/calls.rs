//! The calls that wait for a person.

use axum::extract::{Path, State};
use axum::response::IntoResponse;
use gcs_capability::{
    Answer, ApprovalRequest, ApprovalState, Clock, Digest, Error, Lasting, Session, SystemClock,
};
use maud::{Markup, html};

use super::web::{Answered, Fields, changed};
use super::widgets::{badge, empty, facts, heading, hidden, text};
use super::{AtDesk, Desk};
use crate::words::{headline, joined, time};

/// More than a person would read before answering the first.
const MAX_SHOWN: usize = 50;

pub(super) async fn all(State(desk): AtDesk, query: Fields) -> Answered {
    let (mut requests, sessions) = (desk.admin.approvals().await?, desk.admin.sessions().await?);
    requests.sort_by_key(|it| it.state != ApprovalState::Pending);
    let content = html! {
        (heading("Waiting calls", "Nothing has been sent. Each call runs exactly as it is shown here, or not at all."))
        div #calls aria-live="polite" {
            @for request in requests.iter().take(MAX_SHOWN) { (card(request, &sessions)?) }
            (empty("No call is waiting", html! { "When an agent wants to change something, or to send private data elsewhere, its call appears here by itself." }))
        }
        @if requests.len() > MAX_SHOWN { p.quiet { (requests.len() - MAX_SHOWN) " more follow once these are answered." } }
    };
    Ok(desk.page("calls", "Waiting calls", &query, content))
}

pub(super) async fn one(State(desk): AtDesk, Path(id): Path<String>, query: Fields) -> Answered {
    let request = desk.admin.approval(&id.parse()?).await?;
    let content = html! {
        p.crumbs { a href="calls" { "Waiting calls" } }
        h1 { "Call " (request.approval_id) }
        (card(&request, &desk.admin.sessions().await?)?)
    };
    Ok(desk.page("calls", "A waiting call", &query, content))
}

/// The ids of the calls that nobody has answered, for the script.
pub(super) async fn waiting(State(desk): AtDesk) -> Answered {
    let mut requests = desk.admin.approvals().await?;
    requests.retain(|it| it.state == ApprovalState::Pending);
    let ids: serde_json::Value = requests.iter().map(|it| it.approval_id.as_str()).collect();
    Ok(([("content-type", "application/json")], ids.to_string()).into_response())
}

pub(super) async fn answer(State(desk): AtDesk, Path(id): Path<String>, form: String) -> Answered {
    let (form, request) = (Fields::parse(&form), desk.admin.approval(&id.parse()?).await?);
    if form.get("shown") != fingerprint(&request)?.to_string() {
        return Err(changed("the call"));
    }
    let (answer, how) = chosen(&desk, &form)?;
    desk.admin.answer(&request.approval_id, &answer).await?;
    let next = if answer.allowed { " It runs when its caller resumes or repeats it." } else { "" };
    Ok(desk.done("calls", format!("{} is {how}.{next}", request.route())))
}

fn chosen(desk: &Desk, form: &Fields) -> Answered<(Answer, &'static str)> {
    let mut allow = Answer::allow(&desk.user);
    allow.pins_arguments = !form.get("pin").is_empty();
    Ok(match form.get("answer") {
        "once" => (allow, "allowed once"),
        "session" => (allow.lasting(Lasting::Session), "allowed for this session"),
        "always" => {
            (allow.lasting(Lasting::Always), "allowed until you revoke that in the catalog")
        }
        "deny" => (Answer::deny(&desk.user), "denied"),
        _ => return Err(Error::invalid("the form has no answer").into()),
    })
}

fn fingerprint(request: &ApprovalRequest) -> gcs_capability::Result<Digest> {
    Digest::sha256_of(&(&request.caller, request.contract_hash, &request.dry_run))
}

fn card(request: &ApprovalRequest, sessions: &[Session]) -> gcs_capability::Result<Markup> {
    let ApprovalRequest { approval_id, caller, dry_run, .. } = request;
    let has_lapsed = request.expires_at_ms <= SystemClock.now_ms();
    let is_open = request.state == ApprovalState::Pending && !has_lapsed;
    let by = text(request.decided_by.as_deref().unwrap_or_default());
    let session = sessions.iter().find(|it| {
        (&it.user, &it.workspace, &it.session) == (&caller.user, &caller.workspace, &caller.session)
    });
    let about = facts([
        (
            "Why it asks",
            html! { ul { @for rule in &dry_run.rules { li.sentence { (text(&rule.explanation)) " " code.quiet { (text(&rule.id)) } } } } },
        ),
        ("Session holds", holdings(session)),
        ("Credentials", text(joined(&dry_run.simulated_effects.secrets_required))),
        ("Session", text(joined(caller.workspace.iter().chain(&caller.session)))),
        ("Roles", text(joined(&caller.roles))),
        (
            "Asked",
            html! { (time(request.requested_at_ms)) span.quiet { ", lapses " (time(request.expires_at_ms)) } },
        ),
        (
            "Hashes",
            html! { "plan " code { (dry_run.plan_hash.short()) } ", contract " code { (request.contract_hash.short()) } },
        ),
    ]);
    Ok(html! {
        article.card.call id={ "call-" (approval_id) } data-open=[is_open.then_some(approval_id)] {
            header {
                h2 { (text(&caller.user)) span.quiet { " asks to call " } a.id href={ "contracts/" (request.route()) } { (request.route()) } }
                div { @for flag in &dry_run.risk_flags { (badge(flag)) } }
            }
            p.quiet { (text(headline(&request.description))) }
            div.split {
                div {
                    h3 { "The exact plan" }
                    @for step in &dry_run.plan.steps { pre { (text(step)) } }
                    @if let Some(envelope) = &dry_run.plan.envelope { pre { (text(envelope)) } }
                }
                div {
                    @if request.reason.is_some() || !request.expected_side_effects.is_empty() {
                        h3 { "The model's words " span.quiet { "· not verified" } }
                        blockquote {
                            @if let Some(reason) = &request.reason { p { (text(reason)) } }
                            @for effect in &request.expected_side_effects { p { span.quiet { "Expects: " } (text(effect)) } }
                        }
                    }
                    (about)
                }
            }
            form.actions method="post" action={ "calls/" (approval_id) } {
                (hidden("shown", fingerprint(request)?))
                @if is_open {
                    button.button.primary name="answer" value="once" { "Allow once" }
                    button.button name="answer" value="session" { "For this session" }
                    button.button name="answer" value="always" { "Always" }
                    label.check { input type="checkbox" name="pin"; "only with these arguments" }
                    button.button.danger.apart name="answer" value="deny" { "Deny" }
                } @else {
                    @match request.state {
                        ApprovalState::Denied => p { (badge("denied")) "by " (by) },
                        ApprovalState::Used => p { (badge("allowed")) "by " (by) ", and used" },
                        ApprovalState::Allowed if !has_lapsed => {
                            p { (badge("allowed")) "by " (by) ", and waits for its caller" }
                            button.button.danger.apart name="answer" value="deny" { "Deny after all" }
                        },
                        _ => p { (badge("expired")) "The caller has to ask again." },
                    }
                }
            }
        }
    })
}

fn holdings(session: Option<&Session>) -> Markup {
    let Some(Session { labels, .. }) = session else { return html! { "No private data" } };
    html! { ul {
        @for label in &labels.held { li {
            strong { (label.source) } " " (badge(label.restrictions.privacy_scope)) span.quiet { (joined(&label.data_classes)) }
        } }
        @if labels.flagged { li { (badge("flagged")) "text that may be steering the model" } }
    } }
}
