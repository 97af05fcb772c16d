//! Parsing a file in a child, so that a hostile one cannot end the host.

use std::time::Duration;

use gcs_contract::{Error, ErrorKind, Program, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::child::Child;
use super::launch::start_program;
use crate::handles::permit::Permit;

const MAX_MEMORY_BYTES: u64 = 1 << 30;
/// Some time is kept, so that a search can still report this file and return the others.
const SHARE_OF_TIME: f32 = 0.8;

impl Permit {
    /// What the host's [document parser](crate::Builder::document_parser) makes of `input`, or
    /// `None` if the host has none. Fails if it cannot start, crashes, or passes a limit.
    pub async fn run_parser(&self, input: &[u8]) -> Result<Option<Vec<u8>>> {
        let settings = &self.loan.lender.services.programs;
        let Some(command) = &settings.parser else { return Ok(None) };

        let mut program = Program::new(command.clone());
        program.sandboxed = settings.sandbox.is_some();
        program.max_memory_bytes = Some(MAX_MEMORY_BYTES);
        let (Child { mut stdin, stdout, control }, confinement) =
            start_program(&self.loan, &program, &[]).await?;
        self.loan.activity.note_confinement(confinement);

        // Both at once, since either pipe can fill up.
        let limit = self.limits().max_description_bytes;
        let mut output = Vec::new();
        let feeding = async move { drop(stdin.write_all(input).await) };
        let reading = async { stdout.take(limit as u64).read_to_end(&mut output).await };
        let running = async {
            let ((), read) = tokio::join!(feeding, reading);
            control.ended().await.is_some_and(|status| status.success()) && read.is_ok()
        };

        let patience = self.time_left().mul_f32(SHARE_OF_TIME);
        let abandoned = async {
            while self.check_active().is_ok() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        let why = tokio::select! {
            succeeded = running => match succeeded {
                true => return Ok(Some(output)),
                false if control.excess().is_some() => "it needed more than 1 GiB of memory",
                false => "it crashed",
            },
            _ = tokio::time::timeout(patience, abandoned) => "it took too long",
        };

        self.check_active()?;
        Err(no_text(why))
    }

    /// What `parse` returns in a fork of this process, for a host that has no document parser. It
    /// must only compute: it has no files, threads or runtime. This blocks.
    ///
    /// Fails if it crashes or passes a limit, and on a system that cannot fork.
    pub fn run_forked(&self, parse: impl FnOnce() -> Vec<u8>) -> Result<Vec<u8>> {
        #[cfg(unix)]
        {
            let bounds = crate::fork::Bounds {
                time: self.time_left().mul_f32(SHARE_OF_TIME),
                memory_bytes: MAX_MEMORY_BYTES,
                output_bytes: self.limits().max_description_bytes,
            };
            let parsed = crate::fork::run(parse, &bounds, || self.check_active().is_ok());
            self.check_active()?;
            parsed.map_err(no_text)
        }
        #[cfg(not(unix))]
        {
            drop(parse);
            let message = "on this system, documents are read only with Builder::document_parser";
            Err(Error::new(ErrorKind::Unsupported, message))
        }
    }
}

fn no_text(why: &str) -> Error {
    Error::new(ErrorKind::LimitExceeded, format!("the parser gave no text: {why}"))
}
