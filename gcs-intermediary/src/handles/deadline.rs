//! A call's deadline, which stands still while a person is being asked, and moves when there is progress.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

pub(crate) struct Deadline(watch::Sender<State>);

#[derive(Clone, Copy)]
struct State {
    at: Instant,
    /// How much time each report of progress leaves the call.
    after_progress: Duration,
    /// No progress moves it past this.
    latest: Instant,
    pauses: usize,
    paused_since: Instant,
}

/// The clock runs again when the last of these is dropped.
pub(super) struct Pause<'a>(&'a Deadline);

impl Deadline {
    pub(crate) fn after(time: Duration, with_progress: Duration) -> Self {
        let now = Instant::now();
        Self(watch::Sender::new(State {
            at: now + time,
            after_progress: time,
            latest: now + time.max(with_progress),
            pauses: 0,
            paused_since: now,
        }))
    }

    /// Gives the call its whole time again.
    pub(super) fn note_progress(&self) {
        self.0.send_modify(|state| {
            let now = if state.pauses == 0 { Instant::now() } else { state.paused_since };
            state.at = state.latest.min(now + state.after_progress);
        });
    }

    /// Whether progress can move it no further.
    pub(crate) fn is_at_latest(&self) -> bool {
        let state = self.0.borrow();
        state.at >= state.latest
    }

    pub(crate) fn at(&self) -> Instant {
        self.0.borrow().at
    }

    pub(crate) async fn passed(&self) {
        let mut changes = self.0.subscribe();
        loop {
            let State { at, pauses, .. } = *changes.borrow_and_update();
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                () = tokio::time::sleep_until(at), if pauses == 0 => return,
            }
        }
    }

    pub(super) fn pause(&self) -> Pause<'_> {
        self.0.send_modify(|state| {
            if state.pauses == 0 {
                state.paused_since = Instant::now();
            }
            state.pauses += 1;
        });
        Pause(self)
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|state| {
            state.pauses -= 1;
            if state.pauses == 0 {
                let paused_for = state.paused_since.elapsed();
                state.at += paused_for;
                state.latest += paused_for;
            }
        });
    }
}
