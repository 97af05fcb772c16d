//! Ending a validation that takes too long.
//!
//! Neither the validator nor the matcher can be told to stop. But each asks us for every value and
//! every character, so the time is checked there, and the stack is unwound once it is up. A program
//! that aborts on a panic cannot unwind, and goes on.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

/// The clock is read once in so many steps. A step takes up to a microsecond.
const STRIDE: u64 = 1024;
/// As many bytes can be gone through in one step.
const BYTES_PER_STEP: usize = 256;

thread_local! {
    static STEPS: Cell<u64> = const { Cell::new(0) };
    static NEXT_LOOK: Cell<u64> = const { Cell::new(u64::MAX) };
    static ALLOWED: Cell<Allowance> = const { Cell::new(Allowance::of(Duration::MAX)) };
    /// Set at the first look, so that a short validation never reads the clock.
    static BEGAN: Cell<Option<Instant>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub(super) time: Duration,
    pub(super) steps: u64,
}

impl Allowance {
    pub(super) const fn of(time: Duration) -> Self {
        Self { time, steps: u64::MAX }
    }
}

struct UsedUp;

/// What `work` gives, or `None` if it needs more than `allowance`.
pub(super) fn within<T>(allowance: Allowance, work: impl FnOnce() -> T) -> Option<T> {
    STEPS.set(0);
    NEXT_LOOK.set(STRIDE);
    ALLOWED.set(allowance);
    BEGAN.set(None);

    let outcome = catch_unwind(AssertUnwindSafe(work));
    NEXT_LOOK.set(u64::MAX);
    match outcome {
        Ok(done) => Some(done),
        Err(cause) if cause.is::<UsedUp>() => None,
        Err(panic) => resume_unwind(panic),
    }
}

#[inline]
pub(super) fn step() {
    steps(1);
}

/// Counts work that goes through so many bytes or items.
#[inline]
pub(super) fn step_through(length: usize) {
    steps(1 + (length / BYTES_PER_STEP) as u64);
}

#[inline]
fn steps(count: u64) {
    let taken = STEPS.get().saturating_add(count);
    STEPS.set(taken);
    if taken >= NEXT_LOOK.get() {
        require(Duration::ZERO);
    }
}

/// Gives up unless there is time for work that cannot be interrupted, and may take `longest`.
#[cold]
pub(super) fn require(longest: Duration) {
    let began = BEGAN.get().unwrap_or_else(Instant::now);
    BEGAN.set(Some(began));
    NEXT_LOOK.set(STEPS.get().saturating_add(STRIDE));

    let allowed = ALLOWED.get();
    if began.elapsed().saturating_add(longest) > allowed.time || STEPS.get() > allowed.steps {
        give_up();
    }
}

pub(super) fn give_up() {
    // Unlike a panic, this prints nothing.
    if cfg!(panic = "unwind") {
        resume_unwind(Box::new(UsedUp));
    }
}
