//! Turns at holding much memory or computing for long, so that a user waits only for their own calls.

use std::sync::{Arc, Weak};

use dashmap::DashMap;
use gcs_contract::{Error, ErrorKind, Result};
use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore};

use super::limits::Limits;
use super::quota::{Place, Quota};
use super::task::{Priority, on_own_thread};

/// From this size on, arguments or a result need a turn, and are worked on off the async runtime.
pub(crate) const LARGE_BYTES: usize = 128 * 1024;

/// For each turn, so many calls may have large arguments in hand.
const QUEUE_PER_TURN: usize = 8;

/// One tenant's turns.
pub(crate) struct Turns {
    for_all: Arc<Semaphore>,
    by_user: DashMap<Arc<str>, Weak<Semaphore>>,
    most_per_user: usize,
    queue: Quota,
}

impl Turns {
    pub(crate) fn new(limits: &Limits) -> Arc<Self> {
        let bounded = |count: usize| count.clamp(1, Semaphore::MAX_PERMITS);
        Arc::new(Self {
            for_all: Arc::new(Semaphore::new(bounded(limits.max_large_calls_per_tenant))),
            by_user: DashMap::new(),
            most_per_user: bounded(limits.max_large_calls_per_user),
            queue: Quota::default(),
        })
    }

    fn of_user(&self, user: &Arc<str>) -> Arc<Semaphore> {
        if let Some(known) = self.by_user.get(user).and_then(|known| known.upgrade()) {
            return known;
        }
        self.by_user.retain(|_, known| known.strong_count() > 0);

        let mut known = self.by_user.entry(Arc::clone(user)).or_default();
        known.upgrade().unwrap_or_else(|| {
            let fresh = Arc::new(Semaphore::new(self.most_per_user));
            *known = Arc::downgrade(&fresh);
            fresh
        })
    }
}

/// One call's turn. It is taken when the call first needs it, and lasts as long as any of its work.
pub(crate) struct Turn {
    turns: Arc<Turns>,
    pub(crate) user: Arc<str>,
    own: OnceCell<Option<OwnedSemaphorePermit>>,
    among_all: OnceCell<Option<OwnedSemaphorePermit>>,
}

impl Turn {
    pub(crate) fn new(turns: &Arc<Turns>, user: &str) -> Arc<Self> {
        Arc::new(Self {
            turns: Arc::clone(turns),
            user: user.into(),
            own: OnceCell::new(),
            among_all: OnceCell::new(),
        })
    }

    /// A place among the calls that have large arguments, which they hold even while they wait.
    pub(crate) fn queue_up(&self, limits: &Limits) -> Result<Place> {
        let most = limits.max_large_calls_per_tenant.max(1).saturating_mul(QUEUE_PER_TURN);
        let most_each = self.turns.most_per_user.saturating_mul(QUEUE_PER_TURN);
        self.turns.queue.take(&self.user, most, most_each).map_err(|_| Self::too_many(limits))
    }

    /// Waits until the call may hold large arguments or a large result.
    pub(crate) async fn make_room(&self) {
        self.take_own().await;
        let taking = async || Arc::clone(&self.turns.for_all).acquire_owned().await.ok();
        self.among_all.get_or_init(taking).await;
    }

    /// Runs `work`, which must end by the call's deadline, on a thread that gives way to others.
    pub(crate) async fn compute<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.take_own().await;

        // The work may outlast a call that was cancelled.
        let kept = Arc::clone(self);
        on_own_thread(Priority::Yielding, move || {
            let _kept = kept;
            work()
        })
        .await
    }

    async fn take_own(&self) {
        let taking = async || self.turns.of_user(&self.user).acquire_owned().await.ok();
        self.own.get_or_init(taking).await;
    }

    pub(crate) fn too_many(limits: &Limits) -> Error {
        let message = format!(
            "too many large calls are running (limits.max_large_calls_per_user is {}, and max_large_calls_per_tenant {})",
            limits.max_large_calls_per_user, limits.max_large_calls_per_tenant
        );
        Error::new(ErrorKind::Overloaded, message).retry_in(std::time::Duration::from_secs(1))
    }
}
