//! One connection to a server, and asking it things.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use gcs_contract::{Delivery, Error, ErrorKind, Result};
use gcs_intermediary::{ChildControl, Connection, Grant};
use rmcp::model::{ClientRequest, CustomRequest, GetExtensions};
use rmcp::service::{PeerRequestOptions, RequestHandle, RunningService};
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::{ErrorData, Peer, RoleClient, ServiceError};
use serde_json::{Value, json};

use super::changes::Changes;
use super::large::LargeResults;
use super::listener::{Call, Listener, OnBehalfOf};

const RETRY_DELAY: Duration = Duration::from_millis(50);
/// How long an ending session or child is waited for.
const LINGER: Duration = Duration::from_secs(1);

pub(super) struct Session {
    peer: Peer<RoleClient>,
    service: tokio::sync::Mutex<RunningService<RoleClient, Listener>>,
    child: Option<ChildControl>,
    large: Arc<LargeResults>,
    broken: AtomicBool,
    pub(super) changes: Changes,
}

/// What a server answered: a result, or a JSON-RPC error.
pub(super) type Answer = Result<Value, ErrorData>;

impl Session {
    pub(super) fn new(
        grant: &Grant,
        service: RunningService<RoleClient, Listener>,
        child: Option<ChildControl>,
        large: Arc<LargeResults>,
    ) -> Self {
        Self {
            peer: service.peer().clone(),
            service: service.into(),
            child,
            large,
            broken: false.into(),
            changes: Changes::new(grant.clone()),
        }
    }

    pub(super) fn has_handshake(&self) -> bool {
        self.peer.peer_info().is_none_or(|info| info.protocol_version.has_initialize())
    }

    /// Whether the server can forget this session without our noticing.
    pub(super) fn may_expire(&self) -> bool {
        self.child.is_none() && self.has_handshake()
    }

    /// The features that the server advertises.
    pub(super) fn features(&self) -> Value {
        self.peer.peer_info().map(|info| json!(info.capabilities)).unwrap_or_default()
    }

    /// What the server wants models to know about all of its tools.
    pub(super) fn instructions(&self) -> Option<String> {
        self.peer.peer_info()?.instructions.clone()
    }

    /// Asks for notices of change, unless the server gives them unasked.
    pub(super) fn subscribe(&self) {
        if !self.has_handshake() {
            self.changes.subscribe(&self.peer, &self.features());
        }
    }

    /// Succeeds if the server answers at all.
    pub(super) async fn probe(&self) -> Result<()> {
        let method = if self.has_handshake() { "ping" } else { "server/discover" };
        self.request(method, json!({}), Weak::new()).await.map(drop)
    }

    /// Dropping the future tells the server that the request is cancelled.
    pub(super) async fn request(
        &self,
        method: &str,
        params: Value,
        call: Weak<Call>,
    ) -> Result<Answer> {
        let mut request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        request.extensions_mut().insert(OnBehalfOf(call));
        let Ok(handle) =
            self.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await
        else {
            return Err(
                Error::new(ErrorKind::Unavailable, "the server has gone").retry_in(RETRY_DELAY)
            );
        };
        let mut pending = CancelOnDrop(Some(handle));
        let answer = match &mut pending.0 {
            Some(handle) => (&mut handle.rx).await.unwrap_or(Err(ServiceError::TransportClosed)),
            None => Err(ServiceError::TransportClosed),
        };
        pending.0 = None;
        let error = match answer {
            Ok(result) => return self.large.redeem(json!(result)).await.map(Ok),
            Err(ServiceError::McpError(error)) => return Ok(Err(error)),
            Err(ServiceError::ResponseTooLarge { max_line_length }) => {
                Error::limit("the response is too large", "max_response_bytes", max_line_length)
                    .with_delivery(Delivery::Unknown)
            }
            Err(ServiceError::TransportSend(error)) => transport_failure(&error),
            Err(_) => connection_lost(),
        };
        if error.kind() == ErrorKind::Unavailable {
            if let Some(child) = &self.child {
                // So that its exit status and last output are there for whoever asks next.
                drop(tokio::time::timeout(LINGER, child.ended()).await);
            }
            self.broken.store(true, Ordering::Release);
        }
        Err(error)
    }
}

struct CancelOnDrop(Option<RequestHandle<RoleClient>>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let Some((handle, runtime)) =
            self.0.take().zip(tokio::runtime::Handle::try_current().ok())
        {
            runtime.spawn(handle.cancel(None));
        }
    }
}

#[async_trait]
impl Connection for Session {
    fn is_open(&self) -> bool {
        !self.broken.load(Ordering::Acquire)
            && !self.peer.is_transport_closed()
            && self.child.as_ref().is_none_or(ChildControl::is_running)
    }

    fn close_reason(&self) -> Option<String> {
        self.child.as_ref().map(ChildControl::exit_report)
    }

    async fn close(&self) {
        self.changes.stop();

        let hang_up = async { drop(self.service.lock().await.close_with_timeout(LINGER).await) };
        let stop = futures::future::OptionFuture::from(self.child.as_ref().map(ChildControl::stop));
        futures::join!(hang_up, stop);
    }
}

pub(super) fn connection_lost() -> Error {
    Error::new(ErrorKind::Unavailable, "the server went away before it answered")
        .with_delivery(Delivery::Unknown)
        .retry_in(RETRY_DELAY)
}

pub(super) fn transport_failure(error: &DynamicTransportError) -> Error {
    if let Some(error) = error.error.downcast_ref::<Error>() {
        return error.clone();
    }

    match error.error.downcast_ref::<StreamableHttpError<Error>>() {
        Some(StreamableHttpError::Client(error)) => error.clone(),
        Some(StreamableHttpError::SessionExpired) => {
            Error::new(ErrorKind::Unavailable, "the server has ended the session")
                .with_delivery(Delivery::Rejected)
                .retry_in(RETRY_DELAY)
        }
        Some(StreamableHttpError::Deserialize(_)) => {
            Error::new(ErrorKind::Provider, "the server's answer is not MCP")
                .with_delivery(Delivery::Unknown)
        }
        _ => connection_lost(),
    }
}
