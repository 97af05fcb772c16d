//! The calls that wait for a person.

use axum::extract::{Path, State};
use axum::response::IntoResponse;
use gcs_capability::admin::{ApprovalState, Narrowing};
use gcs_capability::{Answer, ApprovalRequest, Error, Result, Shown};
use maud::html;

use super::call_card::{card, version};
use super::fields::Fields;
use super::pager::{PAGE, Pager};
use super::state::Shared;
use super::web::Answered;
use super::widgets::{empty, heading};
use crate::format::count;

pub(super) async fn all(State(console): Shared, query: Fields) -> Answered {
    let pager = Pager::new(&query);
    let (mut requests, more) = console.host.admin().some_approvals(pager.skipped(), PAGE).await?;
    let sessions = console.host.admin().sessions().list().await?;
    requests.sort_by_key(|request| request.state != ApprovalState::Pending);

    let content = html! {
        (heading("Waiting calls", "A call that waits has sent nothing. It runs exactly as it is shown here, or not at all."))
        form.actions #together method="post" action="calls" {
            button.button name="answer" value="allow" { "Allow the ticked calls once" }
            button.button.danger name="answer" value="deny" { "Deny the ticked calls" }
        }
        div #calls aria-live="polite" data-grows[pager.skipped() == 0] {
            @for request in &requests { (card(&console, request, &sessions).await?) }
            (empty("No call is waiting", html! { "When an agent wants to change something, or to send private data elsewhere, its call appears here by itself." }))
        }
        (pager.links(pager.skipped() + requests.len() + more, |page| format!("calls?page={page}")))
    };
    Ok(console.page("calls", "Waiting calls", &query, content))
}

pub(super) async fn one(State(console): Shared, Path(id): Path<String>, query: Fields) -> Answered {
    let mut request = console.host.admin().approval(&id.parse()?).await?;
    // The link that a model gave its user must lead to the call as it is now.
    while let Some(other) = &request.replaced_by {
        request = console.host.admin().approval(other).await?;
    }

    let content = html! {
        p.crumbs { a href="calls" { "Waiting calls" } }
        h1 { "Call " (request.approval_id) }
        (card(&console, &request, &console.host.admin().sessions().list().await?).await?)
    };
    Ok(console.page("calls", "A waiting call", &query, content))
}

/// For the script: the versions of the first calls that wait for a person or for their caller, and
/// of those that its page has `shown`.
pub(super) async fn waiting(State(console): Shared, query: Fields) -> Answered {
    let admin = console.host.admin();
    let (mut requests, mut more) = admin.some_approvals(0, PAGE).await?;
    for id in query.all("shown").take(2 * PAGE) {
        if more > 0
            && requests.iter().all(|request| request.approval_id.as_str() != id)
            && let Ok(request) = admin.approval(&id.parse()?).await
            && matches!(request.state, ApprovalState::Pending | ApprovalState::Allowed)
        {
            requests.push(request);
            more -= 1;
        }
    }

    let sessions = admin.sessions().list().await?;
    let versions = requests.iter().map(|it| Ok((&it.approval_id, version(it, &sessions)?)));
    let versions = serde_json::json!(versions.collect::<Result<Vec<_>>>()?);
    let headers = [("content-type", "application/json".into()), ("gcs-more", more.to_string())];
    Ok((headers, versions.to_string()).into_response())
}

pub(super) async fn answer(
    State(console): Shared,
    Path(id): Path<String>,
    form: String,
) -> Answered {
    let form = Fields::parse(&form);
    let id = id.parse()?;
    let request = console.host.admin().approval(&id).await?;
    let answer = chosen(&request, console.host.user(), &form)?;

    let forms = console.host.reviews().forms();
    let request = forms.answer(&id, form.get("shown").parse().ok(), &answer).await?;

    let route = request.route();
    let notice = match request.mandate_ids.first() {
        _ if !answer.allowed => format!("{route} is denied."),
        None => format!("{route} is allowed once. It runs when its caller resumes or repeats it."),
        Some(id) => {
            let lines = console.host.admin().mandates().get(id).await?.mandate.terms.lines();
            format!("Allowed. The mandate {id} covers {}.", lines.join("; and "))
        }
    };
    Ok(console.done("calls", notice))
}

fn chosen(request: &ApprovalRequest, person: &str, form: &Fields) -> Result<Answer> {
    if form.get("answer") == "deny" {
        return Ok(Answer::deny(person));
    }

    let choices = request.choices(person);
    let choice = form.get("answer").parse().ok().and_then(|index: usize| choices.get(index));
    let mut answer = choice.ok_or_else(|| Error::invalid("the form has no answer"))?.answer.clone();

    answer.pins_arguments = !form.get("pin").is_empty();
    answer.narrowing = narrowing(request, form)?;
    Ok(answer)
}

fn narrowing(request: &ApprovalRequest, form: &Fields) -> Result<Narrowing> {
    let mut narrowing = Narrowing::default();
    let Some(asked) = &request.mandate else { return Ok(narrowing) };

    for item in asked.items() {
        if !form.all("keep").any(|kept| kept == item.number.to_string()) {
            narrowing.without.insert(item.number);
        }
    }
    for (field, limit) in [("calls", &mut narrowing.calls), ("minutes", &mut narrowing.minutes)] {
        if !form.get(field).is_empty() {
            let number = form.get(field).parse();
            *limit =
                Some(number.map_err(|_| Error::invalid(format!("{field} is not a whole number")))?);
        }
    }
    Ok(narrowing)
}

/// Gives each ticked call the same answer, for that call only.
pub(super) async fn answer_together(State(console): Shared, form: String) -> Answered {
    let form = Fields::parse(&form);
    let (answer, done) = match form.get("answer") {
        "allow" => (Answer::allow(console.host.user()), "Allowed"),
        _ => (Answer::deny(console.host.user()), "Denied"),
    };

    let forms = console.host.reviews().forms();
    let mut answered = 0;
    let mut failures = String::new();
    for (id, shown) in form.all("call").filter_map(|ticked| ticked.split_once(' ')) {
        match forms.answer(&id.parse()?, shown.parse::<Shown>().ok(), &answer).await {
            Ok(_) => answered += 1,
            Err(error) => failures += &format!(" Not {id}: {error}."),
        }
    }
    Ok(console.done("calls", format!("{done} {}.{failures}", count(answered, "call"))))
}
