//! Running a planned command to its end.

use std::time::Duration;

use gcs_contract::{Delivery, Error, ErrorCode, ErrorKind, Result};
use tokio::io::AsyncReadExt;

use super::child::Child;
use super::launch;
use crate::handles::permit::Permit;

/// How long before the call's deadline a command is stopped, so that its output is not lost.
const TIME_TO_STOP: Duration = Duration::from_millis(700);

/// How a command ended.
#[derive(Clone)]
#[non_exhaustive]
pub struct CommandOutput {
    /// Whether its exit code was zero.
    pub succeeded: bool,
    /// Its output.
    pub stdout: Vec<u8>,
    /// Its error output, or the start and the end of that.
    pub stderr: String,
    /// How it ended.
    pub ending: String,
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
        let running = async {
            let read = stdout.take((limit as u64).saturating_add(1)).read_to_end(&mut output).await;
            if output.len() <= limit {
                control.ended().await;
            }
            read
        };

        let time_left = self.time_left();
        let read = match tokio::time::timeout(time_left - TIME_TO_STOP.min(time_left / 4), running)
            .await
        {
            Ok(read) => read,
            Err(_) => {
                self.loan.activity.note_out_of_time();
                Ok(0)
            }
        };
        control.interrupt().await;
        if output.len() > limit {
            return Err(self.limits().response_too_large());
        }

        let status = control.ended().await;
        self.loan.activity.note_finished(Delivery::Unknown, None);
        self.loan.activity.note_exit(status.and_then(|status| status.code()));
        if let Some(excess) = control.excess() {
            return Err(
                Error::new(ErrorKind::LimitExceeded, excess).with_code(ErrorCode::SandboxBounds)
            );
        }
        if let Err(error) = read {
            let message = format!("its output cannot be read: {error}");
            return Err(Error::new(ErrorKind::Unavailable, message));
        }

        let is_late = self.loan.activity.is_out_of_time();
        let ending = if is_late {
            Some("it was stopped, since it took too long".into())
        } else {
            control.how_it_ended()
        };
        Ok(CommandOutput {
            succeeded: !is_late && status.is_some_and(|status| status.success()),
            stdout: output,
            stderr: control.error_output(),
            ending: ending.unwrap_or_default(),
            exit_report: control.exit_report(),
        })
    }
}

/// The output is left out, because it may hold a secret.
impl std::fmt::Debug for CommandOutput {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CommandOutput").field("succeeded", &self.succeeded).finish_non_exhaustive()
    }
}
