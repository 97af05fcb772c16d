//! Going through many files on a few threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use gcs_contract::{Error, ErrorKind, Result};

const MAX_THREADS: usize = 4;
/// Parsers recurse. Only what is used of a stack takes memory.
const STACK_BYTES: usize = 16 << 20;

/// Shows `visit` the `items` in order until `deadline`, on threads that each have a state of their own.
///
/// Returns those states, and how many items were left. Fails as `visit` does.
pub(crate) fn in_parallel<'a, T: Sync, S: Send>(
    items: &'a [T],
    deadline: Instant,
    new_state: impl Fn() -> S + Sync,
    visit: impl Fn(&mut S, &'a T) -> Result<()> + Sync,
) -> Result<(Vec<S>, usize)> {
    if items.is_empty() {
        return Ok((Vec::new(), 0));
    }

    let next = AtomicUsize::new(0);
    let runtime = tokio::runtime::Handle::try_current().ok();
    let work = || {
        // A document is read by a parser in another process, which is waited for through the runtime.
        let _entered = runtime.as_ref().map(tokio::runtime::Handle::enter);

        let mut state = new_state();
        while Instant::now() < deadline
            && let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed))
        {
            visit(&mut state, item)?;
        }
        Ok(state)
    };

    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MAX_THREADS)
        .min(items.len());
    let states = std::thread::scope(|scope| {
        let start =
            |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).filter_map(start).collect();

        let mut outcomes = vec![work()];
        for other in others {
            outcomes.push(
                other
                    .join()
                    .unwrap_or_else(|_| Err(Error::new(ErrorKind::Internal, "the search failed"))),
            );
        }
        outcomes.into_iter().collect::<Result<_>>()
    })?;
    Ok((states, items.len().saturating_sub(next.into_inner())))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn every_thread_can_reach_the_runtime() {
        let visit = |reached: &mut Vec<bool>, _: &u8| {
            std::thread::sleep(Duration::from_millis(10));
            reached.push(tokio::runtime::Handle::try_current().is_ok());
            Ok(())
        };

        let deadline = Instant::now() + Duration::from_secs(60);
        let (states, _) = in_parallel(&[0; 16], deadline, Vec::new, visit).unwrap();
        assert_eq!(states.concat(), [true; 16]);
    }
}
