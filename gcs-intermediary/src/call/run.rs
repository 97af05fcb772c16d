//! Running a call to its attestation, even if the host stops waiting for it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures::future::BoxFuture;
use gcs_contract::CallStatus;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::evidence::Evidence;
use super::observer::Observer;
use super::outcome::CallOutcome;
use super::request::CallRequest;
use super::rounds::Rounds;
use super::state::Call;
use crate::tenant::Tenant;

/// Makes one call. Every call comes through here.
pub(crate) fn call(tenant: Arc<Tenant>, request: CallRequest) -> impl Future<Output = CallOutcome> {
    // A child, so that dropping this call does not cancel others that share the host's token.
    let cancellation =
        request.cancellation.as_ref().map(|given| given.0.child_token()).unwrap_or_default();

    let running = observed(Call::new(tenant, request, cancellation.clone()));
    FinishOnDrop { running: Some(Box::pin(running)), cancellation }
}

async fn observed(call: Call) -> CallOutcome {
    let evidence = match Evidence::new(&call) {
        Ok(evidence) => evidence,
        Err(error) => return CallOutcome::bare(CallStatus::Failed, Some(error)),
    };

    let observer = Observer::begin(&evidence.claims.call);
    let outcome = Rounds::new(call, evidence).run().instrument(observer.span.clone()).await;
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
