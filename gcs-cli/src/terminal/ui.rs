//! Results go to stdout, and everything else to stderr.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::ProgressBar;
use serde::Serialize;

use super::text::visible;

pub(crate) struct Ui {
    pub(crate) json: bool,
    /// Why stdout could not be written, which must not pass for success.
    lost_output: OnceLock<String>,
    is_output_closed: AtomicBool,
}

impl Ui {
    pub(crate) fn new(json: bool) -> Self {
        Self { json, lost_output: OnceLock::new(), is_output_closed: AtomicBool::new(false) }
    }

    /// Whether a person is there to be asked.
    pub(crate) fn is_interactive(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Prints `value` under `--json`, and otherwise the text that `human` makes.
    pub(crate) fn result(&self, value: &impl Serialize, human: impl FnOnce() -> String) {
        if self.json { self.print_json(value) } else { self.print(&human()) }
    }

    pub(crate) fn print_json(&self, value: &impl Serialize) {
        let mut stdout = io::BufWriter::new(io::stdout().lock());
        let written = match io::stdout().is_terminal() {
            true => serde_json::to_writer_pretty(&mut stdout, value),
            false => serde_json::to_writer(&mut stdout, value),
        };
        self.check(
            written
                .map_err(io::Error::from)
                .and_then(|()| writeln!(stdout))
                .and_then(|()| stdout.flush()),
        );
    }

    pub(crate) fn print(&self, text: &str) {
        let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        self.check(write!(anstream::stdout().lock(), "{text}{end}"));
    }

    pub(crate) fn note(&self, text: &str) {
        say("", Style::new(), text);
    }

    pub(crate) fn warn(&self, text: &str) {
        say("warning: ", AnsiColor::Yellow.on_default().bold(), text);
    }

    pub(crate) fn error(&self, text: &str) {
        say("error: ", AnsiColor::Red.on_default().bold(), text);
    }

    /// Says what to type next, but only to a person: an agent that reads our output through a pipe
    /// is never told how to approve its own calls.
    pub(crate) fn hint(&self, text: &str) {
        if self.gives_hints() {
            say("next: ", AnsiColor::Cyan.on_default().bold(), text);
        }
    }

    /// Whether a person reads along, who may be told the commands that approve.
    pub(crate) fn gives_hints(&self) -> bool {
        io::stderr().is_terminal()
    }

    /// Shows a spinner at a terminal if `work` takes a while.
    pub(crate) async fn busy<T>(&self, doing: &str, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        if let Ok(done) = tokio::time::timeout(Duration::from_millis(150), &mut work).await {
            return done;
        }
        let spinner = ProgressBar::new_spinner().with_message(visible(doing));
        spinner.enable_steady_tick(Duration::from_millis(80));
        let done = work.await;
        spinner.finish_and_clear();
        done
    }

    /// Whether there is no use in printing more.
    pub(crate) fn is_output_closed(&self) -> bool {
        self.is_output_closed.load(Ordering::Relaxed)
    }

    /// A reader that has seen enough, such as `head`, is no error.
    pub(crate) fn check(&self, written: io::Result<()>) {
        self.is_output_closed.fetch_or(written.is_err(), Ordering::Relaxed);
        if let Some(error) = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
        {
            self.lost_output.get_or_init(|| error.to_string());
        }
    }

    pub(crate) fn finish(&self, code: ExitCode) -> ExitCode {
        let Some(cause) = self.lost_output.get() else { return code };
        self.error(&format!("the output could not be written: {cause}"));
        ExitCode::FAILURE
    }
}

fn say(label: &str, style: Style, text: &str) {
    // With stderr gone there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{style}{label}{style:#}{}", visible(text));
}
