//! One waiting call, with the ways to answer it.

use gcs_capability::admin::{ApprovalState, Session};
use gcs_capability::host::Preview;
use gcs_capability::{
    Answer, ApprovalRequest, Briefing, Caller, Clock, Result, Severity, Shown, SystemClock,
};
use maud::{Markup, html};

use super::audit_filter::session_link;
use super::timeline;
use super::visit::Visit;
use super::widgets::{badge, facts, hidden, text};
use crate::format::session::reset_advice_for;
use crate::format::{joined, time};

/// It changes whenever the card would.
pub(super) fn version(request: &ApprovalRequest, sessions: &[Session]) -> Result<String> {
    Ok(match request.state {
        ApprovalState::Pending => Shown::call(request, sessions)?.to_string(),
        _ => "allowed".into(),
    })
}

pub(super) async fn card(
    console: &Visit,
    request: &ApprovalRequest,
    sessions: &[Session],
) -> Result<Markup> {
    let id = &request.approval_id;
    let has_lapsed = request.expires_at_ms <= SystemClock.now_ms();
    let is_open = request.state == ApprovalState::Pending && !has_lapsed;
    let is_live = is_open || (request.state == ApprovalState::Allowed && !has_lapsed);
    let is_call = request.mandate.is_none();

    let entries = console.admin().list(&(&request.route()).into()).await?.entries;
    let mut findings = entries.iter().flat_map(|entry| &entry.findings);
    let is_flagged = findings.any(|finding| finding.severity > Severity::Info);

    // A team's members may not read the server's files.
    let briefing = match console.identity() {
        Some(_) => Briefing::of(request),
        None => Briefing::with_local_files(request).await,
    };
    let may_allow = request
        .audience
        .check(&request.caller.user, &console.signing(Answer::allow(console.user())))
        .is_ok();
    let shown = Shown::call(request, sessions)?;
    let form = format!("answer-{id}");
    Ok(html! {
        article.card.call id={ "call-" (id) } data-open[is_open] data-version=[is_live.then_some(version(request, sessions)?)] {
            header {
                h2 { (text(&briefing.headline)) }
                div { @for risk in &briefing.risks { (badge(risk)) } @if is_flagged { (badge("flagged")) } }
            }
            @if !briefing.unusual.is_empty() {
                ul.unusual { @for remark in &briefing.unusual { li { strong { (text(remark)) } } } }
            }
            @if let Some(approvers) = briefing.approvers.as_ref().filter(|_| is_open) { p.notice.care { (text(approvers)) } }
            @for item in &briefing.items {
                label.check.item { input type="checkbox" form=(form) name="keep" value=(item.number) checked disabled[!is_open]; span { (text(&item.text)) } }
            }
            @if let Some(shown) = &briefing.preview { (preview(shown)) }
            div.split {
                @if is_call {
                    div {
                        h3 { "The exact request, to " a.id href=[console.is_admin().then(|| format!("contracts/{}", briefing.route))] { (briefing.route) } }
                        @for step in &briefing.steps { pre { (text(step)) } }
                    }
                }
                div { (others_words(&briefing)) (about(request, &briefing, is_open.then_some(sessions))) }
            }
            @if let Some(advice) = reset_advice_for(request).filter(|_| is_open) {
                @if console.identity().is_none() { p.quiet { (text(&advice)) } }
                @else if console.user() == request.caller.user {
                    p.quiet { "If only an earlier conversation read that, " a href=(session_link(&request.caller)) { "start the session afresh" } "." }
                }
            }
            form.actions id=(form) method="post" action={ "calls/" (id) } {
                (hidden("shown", shown))
                @if is_open && may_allow { (answers(request, shown)) }
                @else if is_open {
                    p { (badge("approval pending")) @if console.identity().is_some() { "It waits for somebody else." } @else { "It cannot be allowed from this console." } }
                    button.button.danger.apart name="answer" value="deny" { "Deny" }
                }
                @else { (standing(request, has_lapsed)) }
            }
        }
    })
}

fn preview(preview: &Preview) -> Markup {
    html! {
        h3 { (preview.title) }
        pre.preview {
            @for line in preview.text.lines() {
                @match line.chars().next().filter(|_| preview.is_diff) {
                    Some('+') => ins { (text(line)) },
                    Some('-') => del { (text(line)) },
                    _ => (text(line)),
                }
                "\n"
            }
        }
    }
}

fn others_words(briefing: &Briefing) -> Markup {
    html! {
        @if let Some(words) = &briefing.provider_says { p.quiet { "Its provider says: " (text(words)) } }
        @if !briefing.model_says.is_empty() {
            h3 { "The model's words " span.quiet { "· not verified" } }
            blockquote { @for words in &briefing.model_says { p { (text(words)) } } }
        }
    }
}

/// Once it is answered there are no `sessions`, since what its own reads later is no part of it.
fn about(request: &ApprovalRequest, briefing: &Briefing, sessions: Option<&[Session]>) -> Markup {
    let ApprovalRequest { caller, dry_run, .. } = request;

    facts([
        (
            "Why it asks",
            html! { @for reason in &briefing.reasons { p.sentence { (text(reason)) } } },
        ),
        (
            "Session holds",
            html! { @if let Some(sessions) = sessions { (timeline::holdings(session_of(caller, sessions))) } },
        ),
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
    ])
}

fn answers(request: &ApprovalRequest, shown: Shown) -> Markup {
    let choices = request.choices("");

    html! {
        @if request.mandate.is_some() {
            label.check { span { "Fewer calls of each kind" } input type="number" name="calls" min="1"; }
            label.check { span { "Fewer minutes" } input type="number" name="minutes" min="1"; }
            button.button.primary name="answer" value="0" { "Give the mandate" }
        } @else {
            button.button.primary name="answer" value="0" { "Allow once" }
            label.check { input type="checkbox" form="together" name="call" value={ (request.approval_id) " " (shown) }; "tick, to answer several at the top" }
        }
        button.button.danger.apart.refuse name="answer" value="deny" { "Deny" }

        @if choices.len() > 1 {
            div.choices {
                @for (index, choice) in choices.iter().enumerate().skip(1) {
                    button.button name="answer" value=(index) { (text(&choice.label)) }
                }
                label.check { input type="checkbox" name="pin"; "keep the choice above to exactly these arguments" }
            }
        }
    }
}

fn standing(request: &ApprovalRequest, has_lapsed: bool) -> Markup {
    let by = text(request.decided_by.as_deref().unwrap_or_default());

    html! {
        @match request.state {
            ApprovalState::Denied => p { (badge("denied")) "by " (by) },
            ApprovalState::Used if request.decided_by.is_none() => p { (badge("allowed")) "by a mandate, and used" },
            ApprovalState::Used => p { (badge("allowed")) "by " (by) ", and used" },
            ApprovalState::Covered if !has_lapsed => p { (badge("allowed")) "by a mandate, and waits for its caller" },
            ApprovalState::Allowed if !has_lapsed => {
                p { (badge("allowed")) "by " (by) ", and waits for its caller" }
                button.button.danger.apart name="answer" value="deny" { "Deny after all" }
            },
            _ => p { (badge("expired")) "The caller has to ask again." },
        }
    }
}

fn session_of<'a>(caller: &Caller, sessions: &'a [Session]) -> Option<&'a Session> {
    sessions.iter().find(|session| {
        session.user == caller.user
            && session.workspace == caller.workspace
            && session.session == caller.session
    })
}
