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
    large_for_all: Arc<Semaphore>,
    large: TurnsByUser,
    computing: TurnsByUser,
    queue: Quota,
}

/// So many turns for each user.
struct TurnsByUser {
    in_use: DashMap<Arc<str>, Weak<Semaphore>>,
    most: usize,
}

impl Turns {
    pub(crate) fn new(limits: &Limits) -> Arc<Self> {
        let bounded = |count: usize| count.clamp(1, Semaphore::MAX_PERMITS);
        let by_user = |most| TurnsByUser { in_use: DashMap::new(), most: bounded(most) };
        Arc::new(Self {
            large_for_all: Arc::new(Semaphore::new(bounded(limits.max_large_calls_per_tenant))),
            large: by_user(limits.max_large_calls_per_user),
            computing: by_user(limits.max_computing_calls_per_user),
            queue: Quota::default(),
        })
    }
}

impl TurnsByUser {
    async fn take(&self, user: &Arc<str>) -> Option<OwnedSemaphorePermit> {
        self.of(user).acquire_owned().await.ok()
    }

    fn of(&self, user: &Arc<str>) -> Arc<Semaphore> {
        if let Some(known) = self.in_use.get(user).and_then(|known| known.upgrade()) {
            return known;
        }
        self.in_use.retain(|_, known| known.strong_count() > 0);

        let mut known = self.in_use.entry(Arc::clone(user)).or_default();
        known.upgrade().unwrap_or_else(|| {
            let fresh = Arc::new(Semaphore::new(self.most));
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
    computing: OnceCell<Option<OwnedSemaphorePermit>>,
}

impl Turn {
    pub(crate) fn new(turns: &Arc<Turns>, user: &str) -> Arc<Self> {
        Arc::new(Self {
            turns: Arc::clone(turns),
            user: user.into(),
            own: OnceCell::new(),
            among_all: OnceCell::new(),
            computing: OnceCell::new(),
        })
    }

    /// A place among the calls that have large arguments, which they hold even while they wait.
    pub(crate) fn queue_up(&self, limits: &Limits) -> Result<Place> {
        let most = limits.max_large_calls_per_tenant.max(1).saturating_mul(QUEUE_PER_TURN);
        let most_each = self.turns.large.most.saturating_mul(QUEUE_PER_TURN);
        self.turns.queue.take(&self.user, most, most_each).map_err(|_| Self::too_many(limits))
    }

    /// Waits until the call may hold large arguments or a large result.
    pub(crate) async fn make_room(&self) {
        self.own.get_or_init(|| self.turns.large.take(&self.user)).await;
        let taking = async || Arc::clone(&self.turns.large_for_all).acquire_owned().await.ok();
        self.among_all.get_or_init(taking).await;
    }

    /// Runs `work`, which must end by the call's deadline, on a thread that gives way to others.
    pub(crate) async fn compute<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // A call that has a large turn is counted by that. Waiting for both could also go round in a circle.
        if !self.own.initialized() {
            self.computing.get_or_init(|| self.turns.computing.take(&self.user)).await;
        }

        // The work may outlast a call that was cancelled.
        let kept = Arc::clone(self);
        on_own_thread(Priority::Yielding, move || {
            let _kept = kept;
            work()
        })
        .await
    }

    pub(crate) fn too_many(limits: &Limits) -> Error {
        let message = format!(
            "too many large calls are running (limits.max_large_calls_per_user is {}, and max_large_calls_per_tenant {})",
            limits.max_large_calls_per_user, limits.max_large_calls_per_tenant
        );
        Error::new(ErrorKind::Overloaded, message).retry_in(std::time::Duration::from_secs(1))
    }
}
