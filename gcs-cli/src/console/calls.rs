//! The calls that wait for a person.

use axum::extract::{Path, State};
use axum::response::IntoResponse;
use gcs_capability::admin::{ApprovalState, Session};
use gcs_capability::{
    Answer, ApprovalRequest, Caller, Clock, Error, Lasting, Result, Severity, Shown, SystemClock,
};
use maud::{Markup, html};

use super::fields::Fields;
use super::state::{ConsoleState, Shared};
use super::web::Answered;
use super::widgets::{badge, empty, facts, heading, hidden, text};
use crate::format::grant::lasting_flows;
use crate::format::session::reset_advice_for;
use crate::format::{headline, joined, time};

/// More than a person would read before answering the first.
const MAX_SHOWN: usize = 50;

pub(super) async fn all(State(console): Shared, query: Fields) -> Answered {
    let (mut requests, sessions) =
        (console.host.admin().approvals().await?, console.host.admin().sessions().list().await?);
    requests.sort_by_key(|it| it.state != ApprovalState::Pending);
    let content = html! {
        (heading("Waiting calls", "A call that waits has sent nothing. It runs exactly as it is shown here, or not at all."))
        div #calls aria-live="polite" {
            @for request in requests.iter().take(MAX_SHOWN) { (card(&console, request, &sessions).await?) }
            (empty("No call is waiting", html! { "When an agent wants to change something, or to send private data elsewhere, its call appears here by itself." }))
        }
        @if requests.len() > MAX_SHOWN { p.quiet { (requests.len() - MAX_SHOWN) " more follow once these are answered." } }
    };
    Ok(console.page("calls", "Waiting calls", &query, content))
}

pub(super) async fn one(State(console): Shared, Path(id): Path<String>, query: Fields) -> Answered {
    let request = console.host.admin().approval(&id.parse()?).await?;
    let content = html! {
        p.crumbs { a href="calls" { "Waiting calls" } }
        h1 { "Call " (request.approval_id) }
        (card(&console, &request, &console.host.admin().sessions().list().await?).await?)
    };
    Ok(console.page("calls", "A waiting call", &query, content))
}

/// For the script: the version of each call that waits for a person or for its caller.
pub(super) async fn waiting(State(console): Shared) -> Answered {
    let (requests, sessions) =
        (console.host.admin().approvals().await?, console.host.admin().sessions().list().await?);
    let versions = requests.iter().map(|it| Ok((&it.approval_id, version(it, &sessions)?)));
    let versions = serde_json::json!(versions.collect::<Result<Vec<_>>>()?);
    Ok(([("content-type", "application/json")], versions.to_string()).into_response())
}

/// It changes whenever the card would.
fn version(request: &ApprovalRequest, sessions: &[Session]) -> Result<String> {
    Ok(match request.state {
        ApprovalState::Pending => Shown::call(request, sessions)?.to_string(),
        _ => "allowed".into(),
    })
}

pub(super) async fn answer(
    State(console): Shared,
    Path(id): Path<String>,
    form: String,
) -> Answered {
    let form = Fields::parse(&form);
    let (answer, how) = chosen(&console, &form)?;

    let forms = console.host.reviews().forms();
    let request = forms.answer(&id.parse()?, form.get("shown").parse().ok(), &answer).await?;

    let next = if answer.allowed { " It runs when its caller resumes or repeats it." } else { "" };
    let flows = match &request.dry_run.flows[..] {
        flows @ [_, ..] if answer.lasts != Lasting::Once && !answer.pins_arguments => {
            format!(" So is any call that takes {}.", joined(flows))
        }
        _ => String::new(),
    };
    Ok(console.done("calls", format!("{} is {how}.{flows}{next}", request.route())))
}

fn chosen(console: &ConsoleState, form: &Fields) -> Answered<(Answer, &'static str)> {
    let mut allow = Answer::allow(console.host.user());
    allow.pins_arguments = !form.get("pin").is_empty();
    Ok(match form.get("answer") {
        "once" => (allow, "allowed once"),
        "session" => (allow.lasting(Lasting::Session), "allowed for this session"),
        "always" => {
            (allow.lasting(Lasting::Always), "allowed until you revoke that in the catalog")
        }
        "deny" => (Answer::deny(console.host.user()), "denied"),
        _ => return Err(Error::invalid("the form has no answer").into()),
    })
}

fn session_of<'a>(caller: &Caller, sessions: &'a [Session]) -> Option<&'a Session> {
    sessions.iter().find(|it| {
        (&it.user, &it.workspace, &it.session) == (&caller.user, &caller.workspace, &caller.session)
    })
}

async fn card(
    console: &ConsoleState,
    request: &ApprovalRequest,
    sessions: &[Session],
) -> Result<Markup> {
    let ApprovalRequest { approval_id, caller, dry_run, .. } = request;
    let has_lapsed = request.expires_at_ms <= SystemClock.now_ms();
    let is_open = request.state == ApprovalState::Pending && !has_lapsed;
    let by = text(request.decided_by.as_deref().unwrap_or_default());
    let is_live = is_open || (request.state == ApprovalState::Allowed && !has_lapsed);
    let entries = console.host.admin().list(&(&request.route()).into()).await?.entries;
    let is_flagged =
        entries.iter().flat_map(|it| &it.findings).any(|it| it.severity > Severity::Info);
    let mut rules: Vec<_> = dry_run.rules.iter().collect();
    rules.sort_by_key(|rule| rule.id != "flow");
    let about = facts([
        (
            "Why it asks",
            html! { ul { @for rule in rules { li.sentence { @if rule.id == "flow" { strong { (text(&rule.explanation)) } } @else { (text(&rule.explanation)) } " " code.quiet { (text(&rule.id)) } } } } },
        ),
        ("Session holds", holdings(session_of(caller, sessions))),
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
        article.card.call id={ "call-" (approval_id) } data-open[is_open] data-version=[is_live.then_some(version(request, sessions)?)] {
            header {
                h2 { (text(&caller.user)) span.quiet { " asks to call " } a.id href={ "contracts/" (request.route()) } { (request.route()) } }
                div { @for flag in &dry_run.risk_flags { (badge(flag)) } @if is_flagged { (badge("flagged")) } }
            }
            @if !request.description.is_empty() { p.quiet { "Its provider says: " q { (text(headline(&request.description))) } } }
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
            @if is_open && !dry_run.flows.is_empty() {
                p.quiet { (lasting_flows(dry_run)) }
                @if let Some(advice) = reset_advice_for(request) { p.quiet { (text(&advice)) } }
            }
            form.actions method="post" action={ "calls/" (approval_id) } {
                (hidden("shown", Shown::call(request, sessions)?))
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
