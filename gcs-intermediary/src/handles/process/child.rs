//! A running child, and the task that watches over it.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::Confinement;
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::error_output::ErrorOutput;
use super::output_log::OutputLog;
use super::tree::Tree;
use crate::sandbox::Confined;

/// How long it gets to end by itself, and then again after it was asked to.
const GRACE: Duration = Duration::from_millis(500);
/// A server may print a line for every call, and each should not cost a write.
const LOG_INTERVAL: Duration = Duration::from_millis(250);

/// A program that a connector started.
#[derive(Debug)]
#[non_exhaustive]
pub struct Child {
    /// Its input. Close it before stopping the child.
    pub stdin: ChildStdin,
    /// Its output.
    pub stdout: ChildStdout,
    /// Its life. Dropping this stops the child.
    pub control: ChildControl,
}

/// Watches and stops a child with all that it started.
pub struct ChildControl {
    state: Arc<State>,
    _stop_on_drop: DropGuard,
}

#[derive(Default)]
struct State {
    stop: CancellationToken,
    /// Ends the wait for it to end by itself.
    hurry: CancellationToken,
    gone: CancellationToken,
    status: Mutex<Option<ExitStatus>>,
    errors: Mutex<ErrorOutput>,
    /// The bound for which it was stopped.
    excess: Mutex<Option<String>>,
}

impl Child {
    /// With a `log`, its error output goes there as it comes.
    pub(super) fn start(mut confined: Confined, log: Option<OutputLog>) -> io::Result<Self> {
        let tree = Tree::of(&mut confined);
        let Confined { mut command, confinement, cleanup, .. } = confined;

        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            tokio::process::Command::from(command).kill_on_drop(!tree.has_keeper()).spawn()?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("it has no pipes"));
        };

        let state = Arc::new(State::default());
        tokio::spawn(supervise(
            child,
            tree,
            (confinement, cleanup),
            (stderr, log),
            Arc::clone(&state),
        ));
        let control = ChildControl { _stop_on_drop: state.stop.clone().drop_guard(), state };
        Ok(Self { stdin, stdout, control })
    }
}

async fn supervise(
    mut child: tokio::process::Child,
    tree: Tree,
    (confinement, cleanup): (Confinement, Option<Box<dyn std::any::Any + Send>>),
    (stderr, log): (ChildStderr, Option<OutputLog>),
    state: Arc<State>,
) {
    let _gone = state.gone.clone().drop_guard();
    let draining = tokio::spawn(drain(stderr, log, Arc::clone(&state)));

    let child_id = child.id();
    let is_asked_to_stop = tokio::select! {
        _ = child.wait() => false,
        () = state.stop.cancelled() => true,
        excess = tree.excess(child_id, &confinement) => {
            *state.excess.lock() = Some(excess);
            false
        }
    };
    let ends_by_itself = async |child: &mut tokio::process::Child| {
        matches!(state.hurry.run_until_cancelled(timeout(GRACE, child.wait())).await, Some(Ok(_)))
    };
    if is_asked_to_stop && !ends_by_itself(&mut child).await {
        tree.terminate(&child);
        drop(timeout(GRACE, child.wait()).await);
    }

    // Also after a crash: a grandchild would hold the pipes open, and calls would wait on it.
    tree.end(&mut child);
    *state.status.lock() = child.wait().await.ok();
    drop(timeout(GRACE, draining).await);
    drop(tokio::task::spawn_blocking(move || drop(cleanup)).await);
}

/// A child whose error output nobody reads would block on it.
async fn drain(mut stderr: ChildStderr, mut log: Option<OutputLog>, state: Arc<State>) {
    let mut buffer = vec![0; 8192];
    let mut flushing = tokio::time::interval(LOG_INTERVAL);
    flushing.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);

    loop {
        let has_lines = log.as_ref().is_some_and(OutputLog::has_lines);
        tokio::select! {
            read = stderr.read(&mut buffer) => {
                let Ok(count @ 1..) = read else { break };
                state.errors.lock().push(&buffer[..count]);
                if let Some(log) = &mut log {
                    log.push(&buffer[..count]);
                }
                // What is printed together is sanitized together, such as a key of several lines.
                if !has_lines {
                    flushing.reset();
                }
            }
            _ = flushing.tick(), if has_lines => log.iter_mut().for_each(OutputLog::flush),
        }
    }

    if let Some(log) = log {
        log.finish();
    }
}

impl ChildControl {
    /// Whether it has not ended yet.
    pub fn is_running(&self) -> bool {
        !self.state.gone.is_cancelled()
    }

    /// Waits until it has ended, and says how if that is known.
    pub async fn ended(&self) -> Option<ExitStatus> {
        self.state.gone.cancelled().await;
        *self.state.status.lock()
    }

    /// Lets it end by itself, then asks it to, then kills it. It takes about a second at most.
    pub async fn stop(&self) {
        self.state.stop.cancel();
        self.state.gone.cancelled().await;
    }

    /// The bound on memory, processes or disk for which it was stopped, in words.
    pub fn excess(&self) -> Option<String> {
        self.state.excess.lock().clone()
    }

    /// How it ended, and the last lines of its error output. They are not sanitized.
    pub fn exit_report(&self) -> String {
        let mut report = Vec::from_iter(self.how_it_ended());
        report.extend(self.state.errors.lock().last_lines());
        report.join("\n  ")
    }

    /// Asks it to end at once, so that it can remove its locks, and then kills it.
    pub(super) async fn interrupt(&self) {
        self.state.hurry.cancel();
        self.stop().await;
    }

    pub(super) fn error_output(&self) -> String {
        self.state.errors.lock().text()
    }

    pub(super) fn how_it_ended(&self) -> Option<String> {
        let status = *self.state.status.lock();
        self.excess().or(status.map(|status| format!("it ended with {status}")))
    }
}

/// The error output is left out, because it may hold a secret.
impl std::fmt::Debug for ChildControl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ChildControl").field("running", &self.is_running()).finish_non_exhaustive()
    }
}
