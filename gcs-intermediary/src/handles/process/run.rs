//! Running a planned command to its end.

use gcs_contract::{Delivery, Error, ErrorKind, Result};
use tokio::io::AsyncReadExt;

use super::child::Child;
use super::launch;
use crate::handles::permit::Permit;

/// How a command ended.
#[derive(Clone)]
#[non_exhaustive]
pub struct CommandOutput {
    /// Whether its exit code was zero.
    pub succeeded: bool,
    /// Its output.
    pub stdout: Vec<u8>,
    /// How it ended, and the last lines of its error output.
    pub exit_report: String,
}

impl Permit {
    /// Runs the plan's next command, with no input. Whatever it started ends with it.
    ///
    /// Fails if there is none, if it cannot start, or if it passes a limit.
    pub async fn run_command(&self) -> Result<CommandOutput> {
        let next = self.loan.used_steps.lock().next_command(&self.terms);
        let Some((name, argv)) = next else {
            return Err(self
                .loan
                .violation("it tried to run a command that the plan does not have"));
        };

        // The plan shows the whole command, which begins with the program's own words.
        let program = self.loan.lender.record.authority.programs.get(name);
        let own_words = program.map_or(0, |program| program.command.len());
        let arguments = argv.get(own_words..).unwrap_or_default();
        let Child { stdin, stdout, control } = launch::start(&self.loan, name, arguments).await?;
        self.loan.activity.note_sending();
        drop(stdin);

        let limit = self.limits().max_response_bytes;
        let mut output = Vec::new();
        let read = stdout.take((limit as u64).saturating_add(1)).read_to_end(&mut output).await;
        if output.len() > limit {
            control.stop().await;
            return Err(self.limits().response_too_large());
        }

        let status = control.ended().await;
        self.loan.activity.note_finished(Delivery::Unknown, None);
        if let Some(excess) = control.excess() {
            return Err(Error::new(ErrorKind::LimitExceeded, excess));
        }
        if let Err(error) = read {
            let message = format!("its output cannot be read: {error}");
            return Err(Error::new(ErrorKind::Unavailable, message));
        }

        let succeeded = status.is_some_and(|status| status.success());
        Ok(CommandOutput { succeeded, stdout: output, exit_report: control.exit_report() })
    }
}

/// The output is left out, because it may hold a secret.
impl std::fmt::Debug for CommandOutput {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CommandOutput").field("succeeded", &self.succeeded).finish_non_exhaustive()
    }
}
