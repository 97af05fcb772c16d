//! What each command does.

mod approvals;
mod audit;
mod call;
mod catalog;
mod connectors;
mod decisions;
mod selection;
mod serve;
mod settings;
mod token;

use gcs_capability::{Pattern, ReviewState};

use crate::arguments::{Approvals, Arguments, Command};
use crate::failure::Outcome;
use crate::host::Location;
use crate::terminal::Ui;

pub(crate) async fn run(arguments: Arguments, ui: &Ui) -> Outcome {
    let home = &Location::new(arguments.home)?;
    match arguments.command {
        Command::Add { kind } => connectors::add(home, ui, *kind).await,
        Command::Inspect { source, api } => connectors::inspect(home, ui, source, api).await,
        Command::Refresh { name } => connectors::refresh(home, ui, name).await,
        Command::Remove { name } => connectors::remove(home, ui, &name).await,
        Command::Review { pattern } => {
            catalog::review(home, ui, &pattern.unwrap_or_else(Pattern::all)).await
        }
        Command::List { pattern, state } => {
            catalog::list(home, ui, &pattern.unwrap_or_else(Pattern::all), state).await
        }
        Command::Show { id } => catalog::show(home, ui, &id).await,
        Command::Approve(approve) => decisions::approve(home, ui, &approve).await,
        Command::Reject { pattern } => {
            decisions::withdraw(home, ui, &pattern, ReviewState::Rejected).await
        }
        Command::Deprecate { pattern } => {
            decisions::withdraw(home, ui, &pattern, ReviewState::Deprecated).await
        }
        Command::Revoke { pattern } => {
            decisions::withdraw(home, ui, &pattern, ReviewState::Revoked).await
        }
        Command::Call(call) => call::call(home, ui, call).await,
        Command::Approvals { action } => {
            approvals::run(home, ui, action.unwrap_or(Approvals::List)).await
        }
        Command::Serve(options) => serve::serve(home, ui, options).await,
        Command::Token(action) => token::run(home, ui, action).await,
        Command::Audit(action) => audit::run(home, ui, action).await,
    }
}
