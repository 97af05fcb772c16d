//! `approvals`.

use std::process::ExitCode;

use gcs_capability::admin::ApprovalState;
use gcs_capability::{Answer, ApprovalId, ApprovalRequest, Host, Lasting};

use super::paging::{check_skip, note_rest};
use crate::arguments::{AnswerDuration, AnswerNarrowing, Approvals};
use crate::failure::{Failure, Outcome};
use crate::home::Location;
use crate::terminal::text::{one_line, table};
use crate::terminal::{Ui, question};

/// Each call in a list is planned and judged again.
const ROWS: usize = 100;

pub(super) async fn run(home: &Location, ui: &Ui, action: Approvals) -> Outcome {
    // The connectors are needed to bring the waiting calls up to date.
    let host = home.open_with_connectors(ui).await?;

    match action {
        Approvals::List(paging) => {
            let limit = paging.limit.unwrap_or(if ui.json { usize::MAX } else { ROWS });
            let (requests, more) = host.admin().some_approvals(paging.skip, limit).await?;
            check_skip(paging, requests.len(), ui)?;
            list(ui, &requests);
            note_rest(paging.skip + requests.len(), more, ui);
        }
        Approvals::Show { id } => show(&host, ui, &id).await?,
        Approvals::Allow { ids, duration, narrowing } => {
            if ids.len() > 1 && (duration.choice.is_some() || !narrowing.without.is_empty()) {
                return Err(Failure::usage("--choice and --without are about one request"));
            }

            let mut answered = Answered::default();
            for id in &ids {
                let request = host.admin().approval(id).await?;
                let answer = yes(&host, &request, &duration, &narrowing)?;
                let request =
                    host.admin().answer(id, &answer).await.inspect_err(|_| answered.note(ui))?;
                answered.add(allowed(&host, &request, &answer).await?, request);
            }
            answered.report(ui);
            if let [id] = &ids[..] {
                ui.hint(&format!("if the call was yours, `gcs call --resume {id}` runs it"));
            }
        }
        Approvals::Deny { ids } => {
            let mut answered = Answered::default();
            for id in &ids {
                let denial = Answer::deny(host.user());
                let request =
                    host.admin().answer(id, &denial).await.inspect_err(|_| answered.note(ui))?;
                let ended =
                    if request.mandate_ids.is_empty() { "" } else { ", and ended its mandate" };
                answered.add(format!("Denied the call to {}{ended}.", request.route()), request);
            }
            answered.report(ui);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The requests that one command has answered, each with what to say of it.
#[derive(Default)]
struct Answered {
    texts: Vec<String>,
    requests: Vec<ApprovalRequest>,
}

impl Answered {
    fn add(&mut self, text: String, request: ApprovalRequest) {
        self.texts.push(text);
        self.requests.push(request);
    }

    fn report(&self, ui: &Ui) {
        match &self.requests[..] {
            [only] => ui.result(only, || self.texts.concat()),
            several => ui.result(&several, || self.texts.join("\n\n")),
        }
    }

    /// Says which answers stand, although a later one failed.
    fn note(&self, ui: &Ui) {
        for request in &self.requests {
            ui.note(&format!("{} is {}.", request.approval_id, state(request)));
        }
    }
}

async fn show(host: &Host, ui: &Ui, id: &ApprovalId) -> Outcome<()> {
    let request = host.admin().approval(id).await?;
    let mut text = format!("{}\n\nIt is {}.", question::about(&request).await, state(&request));

    if let Some(other) = &request.replaced_by {
        text += &format!(" Its session has read more since, so see {other}.");
    }
    if request.state == ApprovalState::Pending {
        let ways = match request.mandate {
            Some(_) => {
                "`gcs approvals allow ID` gives it; --without, --calls and --for narrow it.".into()
            }
            None => format!(
                "`gcs approvals allow ID --choice N` would:\n{}",
                question::choices(&request)
            ),
        };
        text += &format!(" {}", ways.replacen("ID", id.as_str(), 1));
    }

    ui.result(&request, || text);
    Ok(())
}

/// The answer that the options stand for.
fn yes(
    host: &Host,
    request: &ApprovalRequest,
    duration: &AnswerDuration,
    narrowing: &AnswerNarrowing,
) -> Outcome<Answer> {
    let mut answer = Answer::allow(host.user());

    if request.mandate.is_some() {
        if duration.always
            || duration.session
            || duration.pin
            || duration.any_source
            || duration.choice > Some(1)
        {
            return Err(Failure::usage(
                "a mandate that is asked for can only be narrowed, with --without, --calls or --for",
            ));
        }
        answer.narrowing.without = narrowing.without.iter().copied().collect();
        answer.narrowing.calls = narrowing.calls;
        answer.narrowing.minutes = duration.time.map(|time| time.as_secs() / 60);
        return Ok(answer);
    }
    if !narrowing.without.is_empty() || narrowing.calls.is_some() {
        return Err(Failure::usage(
            "--without and --calls are for a mandate that a model asks for",
        ));
    }

    if let Some(number) = duration.choice {
        let choices = request.choices(host.user());
        let chosen = number.checked_sub(1).and_then(|index| choices.get(index));
        let unknown = || Failure::usage(format!("its choices are 1 to {}", choices.len()));
        return Ok(chosen.ok_or_else(unknown)?.answer.clone());
    }

    answer.lasts = match duration.time {
        Some(time) => Lasting::For(time),
        None if duration.always => Lasting::Always,
        None if duration.session => Lasting::Session,
        None => Lasting::Once,
    };
    answer.pins_arguments = duration.pin;
    answer.any_source = duration.any_source;
    Ok(answer)
}

/// The call, and all that the answer has allowed.
async fn allowed(host: &Host, request: &ApprovalRequest, answer: &Answer) -> Outcome<String> {
    let mut text = format!("{}\n\nAllowed.", question::about(request).await);
    if request.state == ApprovalState::Pending {
        return Ok(text + " It still waits for somebody else.");
    }

    match request.mandate_ids.first() {
        Some(id) => {
            text += &format!(" The mandate {id} covers:");
            for line in host.admin().mandates().get(id).await?.mandate.terms.lines() {
                text += &format!("\n    {}", one_line(&line));
            }
        }
        None if answer.lasts == Lasting::Once => text += " It runs once, when it is repeated.",
        None => text += " It runs only once, since no mandate may answer for such a call.",
    }
    Ok(text)
}

fn list(ui: &Ui, requests: &[ApprovalRequest]) {
    let row = |request: &ApprovalRequest| {
        [
            request.approval_id.to_string(),
            state(request).into(),
            request.route().to_string(),
            request.headline(),
        ]
    };
    ui.result(&requests, || match requests {
        [] => String::new(),
        _ => table(["ID", "STATE", "CAPABILITY", "CALL"], requests.iter().map(row)),
    });

    match requests {
        [] => ui.note("No call is waiting."),
        _ => ui.hint(
            "`gcs approvals show ID` has the exact plan; answer with `allow ID…` or `deny ID…`",
        ),
    }
}

fn state(request: &ApprovalRequest) -> &'static str {
    match request.state {
        ApprovalState::Pending => "pending",
        ApprovalState::Allowed => "allowed",
        ApprovalState::Denied => "denied",
        ApprovalState::Covered => "covered by a mandate",
        ApprovalState::Replaced => "replaced",
        _ => "used",
    }
}
