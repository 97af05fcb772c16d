//! Running work that may block or panic without harming the host's runtime.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use gcs_contract::{Error, ErrorKind, Result};

/// Runs blocking `work` off the async runtime. Fails if the work fails or panics.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err(panicked("a background task")))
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
