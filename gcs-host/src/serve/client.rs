//! What the calls of one connection share.

use std::collections::HashMap;
use std::sync::Arc;

use gcs_contract::Caller;
use parking_lot::Mutex;
use rmcp::model::RequestId;
use tokio_util::sync::CancellationToken;

use super::backend::Backend;
use super::gathering::Gathering;
use super::parking::ParkedCalls;

pub(super) struct Client {
    pub(super) backend: Backend,
    pub(super) caller: Arc<Caller>,
    pub(super) parked: ParkedCalls,
    pub(super) gathering: Gathering,
    /// The least level of providers' log lines that it wants, unless a request says otherwise.
    pub(super) log_level: Mutex<Option<String>>,
    /// The calls that took the shortcut, which `rmcp` cannot cancel.
    cancellable: Mutex<HashMap<RequestId, CancellationToken>>,
}

/// A request that its client can cancel, until this is dropped.
pub(super) struct Cancellable {
    client: Arc<Client>,
    id: RequestId,
    pub(super) token: CancellationToken,
}

impl Client {
    pub(super) fn new(backend: Backend, caller: Arc<Caller>, parked: ParkedCalls) -> Arc<Self> {
        Arc::new(Self {
            backend,
            caller,
            parked,
            gathering: Gathering::default(),
            log_level: Mutex::default(),
            cancellable: Mutex::default(),
        })
    }

    pub(super) fn let_cancel(self: &Arc<Self>, id: &RequestId) -> Cancellable {
        let token = CancellationToken::new();
        self.cancellable.lock().insert(id.clone(), token.clone());
        Cancellable { client: Arc::clone(self), id: id.clone(), token }
    }

    pub(super) fn cancel(&self, id: &RequestId) {
        if let Some(token) = self.cancellable.lock().get(id) {
            token.cancel();
        }
    }
}

impl Drop for Cancellable {
    fn drop(&mut self) {
        self.client.cancellable.lock().remove(&self.id);
    }
}
