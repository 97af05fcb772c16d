//! Calls that wait for the client to repeat its request with an answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use gcs_contract::{Salt, ToolProposal};
use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::InputRequiredResult;
use serde_json::json;
use tokio::sync::mpsc;

use super::relay::{Elicitation, Signal};
use super::shares::Share;
use crate::toolbox::ToolReply;

const PARKING_TIME: Duration = Duration::from_secs(15 * 60);

/// A call that has begun. Dropping it cancels the call.
pub(super) struct RunningCall {
    pub(super) outcome: BoxFuture<'static, Box<ToolReply>>,
    /// One that was taken from `signals`, and is still to be acted on.
    pub(super) first_signal: Option<Signal>,
    pub(super) signals: mpsc::Receiver<Signal>,
    /// What was asked for, if the client may repeat it. A repeat must ask for the same.
    pub(super) proposal: Option<ToolProposal>,
    pub(super) _share: Share,
}

/// One caller's waiting calls, each with its open question, by their `requestState`.
#[derive(Clone, Default)]
pub(super) struct ParkedCalls(Arc<Mutex<HashMap<String, (RunningCall, Elicitation)>>>);

impl ParkedCalls {
    /// Keeps `call` for a while, and returns the result that puts its `question` to the client.
    pub(super) fn park(
        &self,
        call: RunningCall,
        question: Elicitation,
    ) -> Result<InputRequiredResult, ErrorData> {
        let failed = |why: &str| ErrorData::internal_error(why.to_owned(), None);
        let state = Salt::generate().map_err(|error| failed(error.message()))?.to_string();

        let request = json!({ "method": "elicitation/create", "params": question.params });
        let result = json!({
            "resultType": "input_required",
            "inputRequests": { &question.key: request },
            "requestState": state,
        });
        let result = serde_json::from_value(result)
            .map_err(|_| failed("the provider's question is malformed"))?;

        self.0.lock().insert(state.clone(), (call, question));
        self.expire_later(state);
        Ok(result)
    }

    /// The call that was parked as `state`. Fails unless it is the one for `proposal`.
    pub(super) fn take(
        &self,
        state: &str,
        proposal: &ToolProposal,
    ) -> Result<(RunningCall, Elicitation), ErrorData> {
        let mut parked = self.0.lock();

        let is_same =
            parked.get(state).is_some_and(|(call, _)| call.proposal.as_ref() == Some(proposal));
        if is_same && let Some(found) = parked.remove(state) {
            return Ok(found);
        }

        let why = "requestState is unknown, was used, or belongs to another request; \
            send the request without it";
        Err(ErrorData::invalid_params(why, None))
    }

    fn expire_later(&self, state: String) {
        // The timer must not keep alive the calls of a client that has gone.
        let parked = Arc::downgrade(&self.0);

        tokio::spawn(async move {
            tokio::time::sleep(PARKING_TIME).await;
            let expired = parked.upgrade().and_then(|parked| parked.lock().remove(&state));
            drop(expired);
        });
    }
}
