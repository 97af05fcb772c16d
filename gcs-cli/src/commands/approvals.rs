//! `approvals`.

use std::process::ExitCode;

use gcs_capability::admin::ApprovalState;
use gcs_capability::{Answer, ApprovalRequest, Lasting};

use crate::arguments::Approvals;
use crate::failure::Outcome;
use crate::home::Location;
use crate::terminal::text::table;
use crate::terminal::{Ui, plan};

pub(super) async fn run(home: &Location, ui: &Ui, action: Approvals) -> Outcome {
    let host = home.open().await?;
    match action {
        Approvals::List => list(ui, &host.admin().approvals().await?),
        Approvals::Show { id } => {
            let request = host.admin().approval(&id).await?;
            ui.result(&request, || {
                format!("{}\n\nIt is {}.", plan::approval(&request), state(&request))
            });
        }
        Approvals::Allow { id, duration } => {
            let lasts = match duration.time {
                Some(time) => Lasting::For(time),
                None if duration.always => Lasting::Always,
                None if duration.session => Lasting::Session,
                None => Lasting::Once,
            };
            let mut answer = Answer::allow(host.user()).lasting(lasts);
            answer.pins_arguments = duration.pin;
            answer.any_source = duration.any_source;
            let request = host.admin().answer(&id, &answer).await?;
            let how = if lasts == Lasting::Once {
                "It runs once, when it is repeated."
            } else {
                "`gcs grant list` shows what stands."
            };
            ui.result(&request, || format!("{}\n\nAllowed. {how}", plan::approval(&request)));
            ui.hint(&format!("if the call was yours, `gcs call --resume {id}` runs it"));
        }
        Approvals::Deny { id } => {
            let request = host.admin().answer(&id, &Answer::deny(host.user())).await?;
            let ended = if request.grant_ids.is_empty() { "" } else { ", and ended its grants" };
            ui.result(&request, || format!("Denied the call to {}{ended}.", request.route()));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn list(ui: &Ui, requests: &[ApprovalRequest]) {
    let row = |request: &ApprovalRequest| {
        [
            request.approval_id.to_string(),
            state(request).into(),
            request.caller.user.clone(),
            request.route().to_string(),
            plan::summary(&request.dry_run),
        ]
    };
    ui.result(&requests, || match requests {
        [] => String::new(),
        _ => table(["ID", "STATE", "CALLER", "CAPABILITY", "PLAN"], requests.iter().map(row)),
    });
    match requests {
        [] => ui.note("No call is waiting."),
        _ => ui.hint(
            "`gcs approvals show ID` has the exact plan; answer with `allow ID` or `deny ID`",
        ),
    }
}

fn state(request: &ApprovalRequest) -> &'static str {
    match request.state {
        ApprovalState::Pending => "pending",
        ApprovalState::Allowed => "allowed",
        ApprovalState::Denied => "denied",
        _ => "used",
    }
}
