//! Running a planned command to its end.

use gcs_contract::{Delivery, Error, ErrorKind, Result, Step};
use tokio::io::AsyncReadExt;

use super::child::Child;
use super::launch;
use crate::lending::permit::Permit;

/// How a command ended.
#[derive(Clone)]
#[non_exhaustive]
pub struct CommandOutput {
    /// Whether its exit code was zero.
    pub succeeded: bool,
    /// Its output.
    pub stdout: Vec<u8>,
    /// How it ended, and the last lines of its error output.
    pub last_words: String,
}

impl Permit {
    /// Runs the plan's next command, with no input. Whatever it started ends with it.
    ///
    /// Fails if there is none, if it cannot start, or if it passes a limit.
    pub async fn run_command(&self) -> Result<CommandOutput> {
        let mut commands = self.plan().steps.iter().filter_map(|step| match step {
            Step::Command { program, argv } => Some((program, argv)),
            _ => None,
        });
        let planned = commands.nth(self.loan.count_command());
        let (name, argv) = planned.ok_or_else(|| {
            self.loan.violation("it tried to run a command that the plan does not have")
        })?;
        let own = self
            .loan
            .lender
            .record
            .authority
            .programs
            .get(name)
            .map_or(0, |program| program.command.len());
        let Child { stdin, stdout, control } =
            launch::start(&self.loan, name, argv.get(own..).unwrap_or_default()).await?;
        self.loan.note_sending();
        drop(stdin);
        let (limit, mut output) = (self.limits().max_response_bytes, Vec::new());
        let read = stdout.take((limit as u64).saturating_add(1)).read_to_end(&mut output).await;
        if output.len() > limit {
            control.stop().await;
            return Err(self.limits().response_too_large());
        }
        let status = control.ended().await;
        self.loan.note_finished(Delivery::Unknown, None);
        match (control.excess(), read) {
            (Some(excess), _) => Err(Error::new(ErrorKind::LimitExceeded, excess)),
            (_, Err(error)) => Err(Error::new(
                ErrorKind::Unavailable,
                format!("its output cannot be read: {error}"),
            )),
            _ => Ok(CommandOutput {
                succeeded: status.is_some_and(|it| it.success()),
                stdout: output,
                last_words: control.last_words(),
            }),
        }
    }
}

/// The output is left out, because it may hold a secret.
impl std::fmt::Debug for CommandOutput {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CommandOutput").field("succeeded", &self.succeeded).finish_non_exhaustive()
    }
}
