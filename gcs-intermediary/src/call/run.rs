//! Running a call to its attestation, even if the host stops waiting for it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures::future::{BoxFuture, FutureExt};
use gcs_contract::{CallStatus, Result, json};
use tokio_util::sync::CancellationToken;
use tracing::instrument::{Instrument, WithSubscriber};

use super::evidence::Evidence;
use super::observer::Observer;
use super::outcome::CallOutcome;
use super::request::CallRequest;
use super::rounds::Rounds;
use super::state::Call;
use crate::base::{LARGE_BYTES, OpenSpan, Priority, SpanKind, on_own_thread};
use crate::tenant::Tenant;

/// Makes one call. Every call comes through here.
pub(crate) fn call(tenant: Arc<Tenant>, request: CallRequest) -> impl Future<Output = CallOutcome> {
    // A child, so that dropping this call does not cancel others that share the host's token.
    let cancellation =
        request.cancellation.as_ref().map(|given| given.0.child_token()).unwrap_or_default();

    let sink = tenant.handle_services.spans.as_ref();
    let span =
        sink.and_then(|sink| OpenSpan::begin(sink, request.trace, SpanKind::Internal, "call"));

    let mut call = Call::new(tenant, request, cancellation.clone());
    call.span = span.map(Arc::new);
    let running = if json::is_larger_than(&call.arguments, LARGE_BYTES) {
        apart(call).boxed()
    } else {
        observed(call, Ok(())).boxed()
    };
    FinishOnDrop { running: Some(running), cancellation }
}

/// Every gate copies or hashes the arguments, so a call with large ones has a thread to itself.
async fn apart(call: Call) -> CallOutcome {
    let _place = match call.wait_for_room().await {
        Ok(place) => place,
        Err(error) => return observed(call, Err(error)).await,
    };

    let runtime = tokio::runtime::Handle::current();
    let running = observed(call, Ok(())).in_current_span().with_current_subscriber();
    let outcome = on_own_thread(Priority::Usual, move || Ok(runtime.block_on(running))).await;
    outcome.unwrap_or_else(|error| CallOutcome::bare(CallStatus::Failed, Some(error)))
}

/// `admission` says whether the call may set out at all.
async fn observed(call: Call, admission: Result<()>) -> CallOutcome {
    let evidence = match Evidence::new(&call) {
        Ok(evidence) => evidence,
        Err(error) => return CallOutcome::bare(CallStatus::Failed, Some(error)),
    };

    let observer = Observer::begin(&evidence.claims.call, call.span.clone());
    let outcome =
        Rounds::new(call, evidence).run(admission).instrument(observer.span.clone()).await;
    observer.end(&outcome);
    outcome
}

/// If the host drops a call, it is cancelled and finished in the background, so it is still
/// attested.
struct FinishOnDrop {
    running: Option<BoxFuture<'static, CallOutcome>>,
    cancellation: CancellationToken,
}

impl Future for FinishOnDrop {
    type Output = CallOutcome;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<CallOutcome> {
        let Some(running) = &mut self.running else { return Poll::Pending };
        let outcome = ready!(running.as_mut().poll(context));

        self.running = None;
        Poll::Ready(outcome)
    }
}

impl Drop for FinishOnDrop {
    fn drop(&mut self) {
        // A future that panicked must not be polled again.
        if !std::thread::panicking()
            && let Some(running) = self.running.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            self.cancellation.cancel();
            runtime.spawn(running);
        }
    }
}
