//! One open intermediary: its threads, and the requests that run on them.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use gcs_capability::{Cancellation, Error, ErrorKind, ToolIntermediary};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::runtime::{Handle, Runtime};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::foreign::callbacks::{HostParts, Listener};
use crate::foreign::types::{GCS_CAP_CLOSED, GCS_CAP_OK};
use crate::message::{Failure, enveloped, status_and_json};
use crate::methods::{self, Library, Right};
use crate::opening::{self, Settings};
use crate::parts::questions::new_id;

/// How long a shutdown waits for the library's own blocking work, which calls no callback.
const LAST_WAIT: Duration = Duration::from_secs(5);
const STACK_BYTES: usize = 8 << 20;

/// The requests and subscriptions that can be cancelled.
static TICKETS: Mutex<BTreeMap<u64, Cancellation>> = Mutex::new(BTreeMap::new());

pub(crate) struct Instance {
    threads: Handle,
    /// Taken by the shutdown, which holds this until it is over.
    runtime: Mutex<Option<Runtime>>,
    /// Taken by the shutdown, so that the home's locks go with it.
    library: arc_swap::ArcSwapOption<Library>,
    requests: TaskTracker,
    closing: Cancellation,
    process: u32,
}

pub(crate) fn cancel(ticket: u64) -> Result<(), Failure> {
    TICKETS
        .lock()
        .get(&ticket)
        .map(Cancellation::cancel)
        .ok_or_else(|| Failure::closed("the ticket"))
}

impl Instance {
    pub(crate) fn open(settings: &[u8], parts: HostParts) -> Result<(Arc<Self>, Value), Failure> {
        let settings = Settings::read(settings)?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(settings.threads.get().into())
            .thread_name("gcs-cap")
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()
            .map_err(|error| {
                Error::new(ErrorKind::Overloaded, format!("cannot start threads: {error}"))
            })?;
        #[cfg(all(feature = "programs", unix))]
        crate::foreign::signals::ignore_broken_pipes();

        let (library, about) = runtime.block_on(Box::pin(opening::open(settings, parts)))?;
        let library = Arc::new(library);
        let instance = Arc::new(Self {
            threads: runtime.handle().clone(),
            runtime: Mutex::new(Some(runtime)),
            library: Some(Arc::clone(&library)).into(),
            requests: TaskTracker::new(),
            closing: Cancellation::new(),
            process: std::process::id(),
        });

        let closing = instance.closing.clone();
        let upkeep = async move {
            tokio::select! {
                () = library.keep_up() => {}
                () = closing.cancelled() => {}
            }
        };
        instance.requests.spawn_on(upkeep, &instance.threads);
        Ok((instance, about))
    }

    /// A fork has none of the threads.
    pub(crate) fn is_of_this_process(&self) -> bool {
        self.process == std::process::id()
    }

    /// It runs on the calling thread, which saves two hops.
    pub(crate) fn wait_for(&self, right: Right, request: &[u8]) -> Result<Vec<u8>, Failure> {
        let (library, _running) = self.enter()?;
        self.threads.block_on(Box::pin(methods::answer(&library, right, request, &self.closing)))
    }

    pub(crate) fn begin(
        &self,
        right: Right,
        request: Vec<u8>,
        done: Listener,
        ticket: Option<&mut u64>,
    ) -> Result<(), Failure> {
        let (library, running) = self.enter()?;
        let (id, cancellation) = self.new_ticket(ticket);

        self.threads.spawn(async move {
            let answering = Box::pin(methods::answer(&library, right, &request, &cancellation));
            let answered = AssertUnwindSafe(answering).catch_unwind().await;
            TICKETS.lock().remove(&id);

            let (status, json) =
                status_and_json(answered.unwrap_or_else(|_| Err(Failure::panicked())));
            done.tell(id, status, &json);
            drop((library, running));
        });
        Ok(())
    }

    pub(crate) fn subscribe(
        &self,
        listener: Listener,
        ticket: Option<&mut u64>,
    ) -> Result<(), Failure> {
        let (library, running) = self.enter()?;
        let (id, cancellation) = self.new_ticket(ticket);
        let mut events = library.tools.subscribe(library.admin.tenant());

        self.threads.spawn(async move {
            let pushing = async {
                while let Some(event) = events.recv().await {
                    listener.tell(id, GCS_CAP_OK, &enveloped("event", &event).unwrap_or_default());
                }
            };
            tokio::select! {
                biased;
                () = cancellation.cancelled() => {}
                () = pushing => {}
            }
            TICKETS.lock().remove(&id);

            listener.tell(
                id,
                GCS_CAP_CLOSED,
                &status_and_json(Err(Failure::closed("the subscription"))).1,
            );
            drop(running);
        });
        Ok(())
    }

    pub(crate) fn refuse_more(&self) {
        self.requests.close();
        self.closing.cancel();
    }

    /// Waits for all that runs, and ends the threads.
    pub(crate) fn finish(&self) {
        let mut runtime = self.runtime.lock();
        let (Some(runtime), Some(library)) = (runtime.take(), self.library.swap(None)) else {
            return;
        };

        runtime.block_on(async {
            self.requests.wait().await;
            library.admin.drain().await;
            library.admin.shut_down().await;
        });
        let (asking, closed) = (Arc::clone(&library.asking), library.parts.closed);
        {
            let _context = runtime.enter();
            drop(library);
        }
        asking.close();
        runtime.shutdown_timeout(LAST_WAIT);

        if let Some(closed) = closed {
            closed.tell(0, GCS_CAP_CLOSED, &status_and_json(Err(Failure::closed("the handle"))).1);
        }
    }

    /// The request is counted first, so a shutdown either waits for it or is seen by it.
    fn enter(&self) -> Result<(Arc<Library>, TaskTrackerToken), Failure> {
        let running = self.requests.token();
        let library = self.library.load_full().filter(|_| !self.requests.is_closed());
        Ok((library.ok_or_else(|| Failure::closed("the handle"))?, running))
    }

    fn new_ticket(&self, place: Option<&mut u64>) -> (u64, Cancellation) {
        let (id, cancellation) = (new_id(), self.closing.child());
        TICKETS.lock().insert(id, cancellation.clone());

        if let Some(place) = place {
            *place = id;
        }
        (id, cancellation)
    }
}
