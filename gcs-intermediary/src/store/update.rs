//! Changing records by compare-and-swap: read, decide, commit, and start again if others were
//! first.

use gcs_contract::{Error, ErrorKind, Result};

use super::interface::Commit;

/// How often a compare-and-swap is tried. Each round has a winner, so this bounds the rivals.
pub(crate) const MAX_ROUNDS: usize = 256;

/// How one round of an [`update`] ended.
pub(crate) enum Round<T> {
    Done(T),
    /// Somebody else changed the same records first.
    Again,
}

impl<T> Round<T> {
    /// Done with `value` if the round's batch was applied.
    pub(crate) fn after(commit: Commit, value: T) -> Self {
        match commit {
            Commit::Applied => Self::Done(value),
            Commit::Conflict => Self::Again,
        }
    }
}

/// Runs `round` until it is done. Each round must read anew all that it decides by.
///
/// Fails if a round does, or if others win every round.
pub(crate) async fn update<T, F>(mut round: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<Round<T>>>,
{
    for _ in 0..MAX_ROUNDS {
        if let Round::Done(value) = round().await? {
            return Ok(value);
        }
    }
    Err(contended())
}

/// Turns a conflict into an error, for a change that is not worth repeating.
pub(crate) fn require_applied(commit: Commit) -> Result<()> {
    match commit {
        Commit::Applied => Ok(()),
        Commit::Conflict => Err(contended()),
    }
}

pub(crate) fn contended() -> Error {
    Error::new(ErrorKind::Conflict, "others kept changing the same records; try again")
}
