//! The filters of the log's page.

use gcs_capability::audit::LogQuery;
use gcs_capability::{CallStatus, Caller, Pattern, Result};
use maud::{Markup, html};

use super::fields::Fields;
use super::visit::Visit;
use super::widgets::choice;
use crate::format::period;

const OUTCOMES: [CallStatus; 5] = [
    CallStatus::Completed,
    CallStatus::Failed,
    CallStatus::Denied,
    CallStatus::ApprovalPending,
    CallStatus::Planned,
];
/// How many hex digits the ids of a mandate, a waiting call and a call have.
const MANDATE_DIGITS: usize = 12;
const APPROVAL_DIGITS: usize = 16;
const REQUEST_DIGITS: usize = 32;

/// The timeline of `caller`'s session.
pub(super) fn session_link(caller: &Caller) -> String {
    let name = caller.session.as_deref().unwrap_or_default();
    format!("session?{}&{}", Fields::one("user", &caller.user), Fields::one("name", name))
}

/// What the filters select of all that this person may see.
pub(super) fn read(console: &Visit, query: &Fields, limit: usize) -> Result<LogQuery> {
    let given = |name| Some(query.get(name)).filter(|text| !text.is_empty());
    let mut wanted = LogQuery::last(limit);

    wanted.reader = console.limited_to().map(Into::into);
    wanted.user = given("caller").map(Into::into);
    wanted.session = given("session").map(Into::into);
    wanted.outcome = given("outcome").map(str::parse).transpose()?;
    wanted.since_ms = given("since").map(period::start).transpose()?;

    // The link to older records says where this page ended.
    let until_ms = given("until").map(period::end).transpose()?;
    wanted.until_ms = until_ms.into_iter().chain(query.get("before").parse::<u64>().ok()).min();

    // People paste the id that their agent gave them into whichever box they see first.
    let is_id = |text: &&str| {
        text.len() >= MANDATE_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    wanted.capability = given("capability").filter(|text| !is_id(text)).map(pattern).transpose()?;
    if let Some(id) = given("id").or(given("capability").filter(is_id)).map(str::to_lowercase) {
        match id.len() {
            APPROVAL_DIGITS => wanted.approval = Some(id.parse()?),
            REQUEST_DIGITS => wanted.request = Some(id),
            _ => wanted.mandate = Some(id.parse()?),
        }
    }
    Ok(wanted)
}

/// A plain word is looked for anywhere in the id, also as a tool's name spells it.
fn pattern(text: &str) -> Result<Pattern> {
    let text = text.to_lowercase();
    if text.contains(['*', '?', '@']) {
        return text.parse();
    }
    format!("*{}*", text.replace(|letter: char| !letter.is_ascii_alphanumeric(), "?")).parse()
}

pub(super) fn form(console: &Visit, query: &Fields) -> Markup {
    let field = |label: &str, name: &str, example: &str| {
        html! { label { span { (label) } input name=(name) value=(query.get(name)) placeholder=(example); } }
    };

    html! {
        form.filters role="search" action="audit" {
            @if console.is_admin() { (field("Caller", "caller", "Anybody")) }
            label.grow { span { "Capability" } input type="search" name="capability" value=(query.get("capability")) placeholder="Part of an id, or a pattern"; }
            (choice("Outcome", "outcome", query.get("outcome"), "any", &OUTCOMES))
            (field("Session", "session", "Any"))
            (field("Approval or mandate", "id", "Its id"))
            (field("Since", "since", "2h, or 2026-03-31"))
            (field("Until", "until", "Now"))
            button.button { "Filter" }
        }
    }
}
