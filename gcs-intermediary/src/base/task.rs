//! Running work that may block or panic without harming the host's runtime.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use gcs_contract::{Error, ErrorKind, Result};
use tokio::sync::oneshot;

/// Work that is done by then keeps its priority.
const HEAD_START: Duration = Duration::from_millis(3);
/// SQLite recurses through nested views. Only what is used of a stack takes memory.
const STACK_BYTES: usize = if cfg!(target_pointer_width = "64") { 256 << 20 } else { 32 << 20 };

/// Runs blocking `work` off the async runtime. Fails if the work fails or panics.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err(panicked("a background task")))
}

/// How a thread competes for the cores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Priority {
    Usual,
    /// After its first moments it gives way to the threads that answer everybody else.
    Yielding,
}

/// Runs `work` on a new thread. Fails if the work fails or panics.
///
/// The runtime's own threads would not do: one cannot get its priority back.
pub(crate) async fn on_own_thread<T: Send + 'static>(
    priority: Priority,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (finish, mut finished) = oneshot::channel();
    let runtime = tokio::runtime::Handle::current();
    let running = Arc::new(RunningThread::default());

    let thread = Arc::clone(&running);
    let starting = std::thread::Builder::new()
        .name("gcs-work".into())
        .stack_size(STACK_BYTES)
        .spawn(move || {
            let _context = runtime.enter();
            let _ = finish.send(thread.during(work));
        });
    starting.map_err(|error| {
        Error::new(ErrorKind::Overloaded, format!("cannot start a thread: {error}"))
    })?;

    let outcome = match tokio::time::timeout(HEAD_START, &mut finished).await {
        Ok(outcome) => outcome,
        Err(_) => {
            if priority == Priority::Yielding {
                running.lower_priority();
            }
            finished.await
        }
    };
    outcome.unwrap_or_else(|_| Err(panicked("a background task")))
}

/// The id of a thread, for as long as that is its own.
#[derive(Default)]
struct RunningThread(#[cfg(target_os = "linux")] parking_lot::Mutex<Option<rustix::process::Pid>>);

#[cfg(target_os = "linux")]
impl RunningThread {
    const NICENESS: i32 = 15;

    fn during<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        *self.0.lock() = Some(rustix::thread::gettid());
        let outcome = std::panic::catch_unwind(AssertUnwindSafe(work));
        *self.0.lock() = None;
        outcome.unwrap_or_else(|_| Err(panicked("a background task")))
    }

    fn lower_priority(&self) {
        let running = self.0.lock();
        if let Some(id) = *running {
            // This fails only if it is lower already.
            let _ = rustix::process::setpriority_process(Some(id), Self::NICENESS);
        }
    }
}

/// Elsewhere a priority is the whole process's.
#[cfg(not(target_os = "linux"))]
impl RunningThread {
    fn during<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        work()
    }

    fn lower_priority(&self) {}
}

/// Turns a panic in somebody else's code into an error. Its text is dropped: it may hold anything.
pub(crate) async fn contained<T>(who: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| Err(panicked(who)))
}

fn panicked(who: &str) -> Error {
    Error::new(ErrorKind::Internal, format!("{who} panicked"))
}

/// How many threads can run at once.
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, Into::into)
}
