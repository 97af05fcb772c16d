//! The calls that wait for a person.

use axum::extract::Path;
use axum::response::IntoResponse;
use gcs_capability::admin::{ApprovalState, Narrowing};
use gcs_capability::{
    Answer, ApprovalId, ApprovalRequest, Error, ErrorKind, Lasting, Result, Shown,
};
use maud::html;

use super::call_card::{card, version};
use super::fields::Fields;
use super::pager::{PAGE, Pager};
use super::visit::Visit;
use super::web::Answered;
use super::widgets::{empty, heading};
use crate::format::count;

pub(super) async fn all(console: Visit, query: Fields) -> Answered {
    let pager = Pager::new(&query);
    let (mut requests, more) = visible(&console, pager.skipped()).await?;
    let sessions = console.admin().sessions().list().await?;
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
    Ok(console.page("calls", "Waiting calls", content))
}

pub(super) async fn one(console: Visit, Path(id): Path<String>) -> Answered {
    let mut request = visible_call(&console, &id.parse()?).await?;
    // The link that a model gave its user must lead to the call as it is now.
    while let Some(other) = &request.replaced_by {
        request = visible_call(&console, other).await?;
    }

    let content = html! {
        p.crumbs { a href="calls" { "Waiting calls" } }
        h1 { "Call " (request.approval_id) }
        (card(&console, &request, &console.admin().sessions().list().await?).await?)
    };
    Ok(console.page("calls", "A waiting call", content))
}

/// One page of the calls that this person may see, and how many follow.
async fn visible(console: &Visit, skip: usize) -> Result<(Vec<ApprovalRequest>, usize)> {
    match console.identity() {
        Some(person) => console.admin().approvals_for(person, skip, PAGE).await,
        None => console.admin().some_approvals(skip, PAGE).await,
    }
}

/// A call that is not for this person looks like none, so that ids cannot be probed.
async fn visible_call(console: &Visit, id: &ApprovalId) -> Result<ApprovalRequest> {
    let unknown =
        || Error::new(ErrorKind::NotFound, format!("no call waits for you under the id {id}"));
    let request = console
        .admin()
        .approval(id)
        .await
        .map_err(|error| if error.kind() == ErrorKind::NotFound { unknown() } else { error })?;

    let is_visible = console
        .identity()
        .is_none_or(|person| request.audience.includes(&request.caller.user, person));
    if is_visible { Ok(request) } else { Err(unknown()) }
}

/// Gives `answer`. If this person has just given the same, as by a double click, that one stands.
async fn give(
    console: &Visit,
    id: &ApprovalId,
    shown: Option<Shown>,
    answer: &Answer,
) -> Result<ApprovalRequest> {
    visible_call(console, id).await?;
    let error = match console.forms().answer(id, shown, &console.signing(answer.clone())).await {
        Ok(request) => return Ok(request),
        Err(error) => error,
    };

    let request = visible_call(console, id).await?;
    let is_repeat = match request.state {
        ApprovalState::Denied => {
            !answer.allowed && request.decided_by.as_deref() == Some(console.user())
        }
        ApprovalState::Replaced => false,
        // Another kind of yes than the first must not pass for given.
        _ => {
            let lasts = answer.lasts != Lasting::Once || request.mandate.is_some();
            answer.allowed
                && request.audience.has_allowed(console.user())
                && lasts != request.mandate_ids.is_empty()
        }
    };
    if is_repeat { Ok(request) } else { Err(error) }
}

/// For the script: the versions of the first calls that wait for a person or for their caller, and
/// of those that its page has `shown`.
pub(super) async fn waiting(console: Visit, query: Fields) -> Answered {
    let admin = console.admin();
    let (mut requests, mut more) = visible(&console, 0).await?;
    for id in query.all("shown").take(2 * PAGE) {
        if more > 0
            && requests.iter().all(|request| request.approval_id.as_str() != id)
            && let Ok(request) = visible_call(&console, &id.parse()?).await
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

pub(super) async fn answer(console: Visit, Path(id): Path<String>, form: String) -> Answered {
    let form = Fields::parse(&form);
    let id = id.parse()?;
    let request = visible_call(&console, &id).await?;
    let answer = chosen(&request, console.user(), &form)?;

    let request = give(&console, &id, form.get("shown").parse().ok(), &answer).await?;

    let route = request.route();
    let notice = match request.mandate_ids.first() {
        _ if !answer.allowed => format!("{route} is denied."),
        None if request.state == ApprovalState::Pending => {
            format!("You have allowed {route}. It still waits for somebody else.")
        }
        None => format!("{route} is allowed once. It runs when its caller resumes or repeats it."),
        Some(id) => {
            let lines = console.admin().mandates().get(id).await?.mandate.terms.lines();
            format!("Allowed. The mandate {id} covers {}.", lines.join("; and "))
        }
    };
    Ok(console.done("calls", notice).await)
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
pub(super) async fn answer_together(console: Visit, form: String) -> Answered {
    let form = Fields::parse(&form);
    let (answer, done) = match form.get("answer") {
        "allow" => (Answer::allow(console.user()), "Allowed"),
        _ => (Answer::deny(console.user()), "Denied"),
    };

    let mut answered = 0;
    let mut failures = String::new();
    for (id, shown) in form.all("call").filter_map(|ticked| ticked.split_once(' ')) {
        match give(&console, &id.parse()?, shown.parse::<Shown>().ok(), &answer).await {
            Ok(_) => answered += 1,
            Err(error) => failures += &format!(" Not {id}: {error}."),
        }
    }
    Ok(console.done("calls", format!("{done} {}.{failures}", count(answered, "call"))).await)
}
