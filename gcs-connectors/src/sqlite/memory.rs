//! Bounding the memory of SQLite queries, which run in the host's process.
//!
//! SQLite has one limit for the whole process. So it is set only while queries run, and a query that
//! grows step by step is stopped well below it, before the store or the host's own databases notice.

use parking_lot::Mutex;
use rusqlite::ffi;

/// What all the queries that run at one time may take together.
pub(super) const MAX_BYTES: i64 = 256 << 20;

struct Running {
    count: usize,
    /// How many have ever begun.
    begun: u64,
    /// What SQLite held when the first of them began.
    baseline: i64,
    /// The soft and the hard limit that the host had set.
    host_limits: [i64; 2],
}

static RUNNING: Mutex<Running> =
    Mutex::new(Running { count: 0, begun: 0, baseline: 0, host_limits: [0; 2] });

/// Keeps the limit in force until it is dropped.
pub(super) struct MemoryBound {
    ceiling: i64,
    /// Its number among those that have begun, unless another was running then.
    alone_as: Option<u64>,
}

impl MemoryBound {
    pub(super) fn enter() -> Self {
        let mut running = RUNNING.lock();
        if running.count == 0 {
            running.baseline = used();
            running.host_limits = set_limits([-1, -1]);

            let ours = running.baseline + 2 * MAX_BYTES;
            let [soft, hard] = running.host_limits;
            set_limits([soft, if hard > 0 { hard.min(ours) } else { ours }]);
        }
        running.count += 1;
        running.begun += 1;
        Self {
            ceiling: running.baseline + MAX_BYTES,
            alone_as: (running.count == 1).then_some(running.begun),
        }
    }

    /// Whether no other query has run beside this one.
    pub(super) fn was_alone(&self) -> bool {
        self.alone_as == Some(RUNNING.lock().begun)
    }

    /// A check for a query's progress handler.
    pub(super) fn is_passed(&self) -> impl Fn() -> bool + Copy + Send + use<> {
        let ceiling = self.ceiling;
        move || used() > ceiling
    }
}

impl Drop for MemoryBound {
    fn drop(&mut self) {
        let mut running = RUNNING.lock();
        running.count -= 1;
        if running.count == 0 {
            set_limits(running.host_limits);
        }
    }
}

#[expect(unsafe_code, reason = "no safe wrapper has this call")]
fn used() -> i64 {
    // SAFETY: It takes nothing, and SQLite locks the counter that it reads.
    unsafe { ffi::sqlite3_memory_used() }
}

/// Returns the limits before. 0 means none, and a negative number changes nothing.
#[expect(unsafe_code, reason = "the pragma can only lower the limit")]
fn set_limits([soft, hard]: [i64; 2]) -> [i64; 2] {
    // SAFETY: They take and give plain numbers, and SQLite locks what they change.
    unsafe {
        // The hard one goes first, since it caps the soft one.
        let hard_before = ffi::sqlite3_hard_heap_limit64(hard);
        [ffi::sqlite3_soft_heap_limit64(soft), hard_before]
    }
}
