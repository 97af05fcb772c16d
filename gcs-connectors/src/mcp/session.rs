//! One connection to a server: starting it in whichever revision it speaks, and asking it things.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use gcs_contract::{Delivery, Error, ErrorKind, Result};
use gcs_intermediary::{ChildControl, Connection, Grant};
use rmcp::model::{ClientRequest, CustomRequest, GetExtensions, ProtocolVersion};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, PeerRequestOptions,
    RequestHandle, RunningService, serve_client_with_lifecycle,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use rmcp::{ErrorData, Peer, RoleClient, ServiceError};
use serde_json::{Value, json};

use super::http::Endpoint;
use super::large::LargeResults;
use super::lines;
use super::listener::{Call, Listener, ListeningTransport, OnBehalfOf};
use super::settings::{McpSettings, SERVER};

/// The note that says whether the server needs the handshake of revisions before 2026-07-28.
const HANDSHAKE: &str = "mcp.handshake";
const RETRY_DELAY: Duration = Duration::from_millis(50);
/// How long an ending session or child is waited for.
const LINGER: Duration = Duration::from_secs(1);

pub(super) struct Session {
    peer: Peer<RoleClient>,
    service: tokio::sync::Mutex<RunningService<RoleClient, Listener>>,
    child: Option<ChildControl>,
    large: Arc<LargeResults>,
    broken: AtomicBool,
}

/// What a server answered: a result, or a JSON-RPC error.
pub(super) type Answer = Result<Value, ErrorData>;

impl Session {
    /// Older servers refuse the newer probe in many ways, from silence to a crash, so any failure
    /// is followed by a fresh try in the other way. What worked is tried first the next time.
    pub(super) async fn open(grant: &Grant, settings: &McpSettings) -> Result<Self> {
        let note = HANDSHAKE.parse()?;
        let remembered = grant.recall(&note).await?.is_some_and(|note| note == "yes");
        let session = match Self::start(grant, settings, remembered).await {
            Err(error) if matches!(error.kind(), ErrorKind::Provider | ErrorKind::Unavailable) => {
                Self::start(grant, settings, !remembered).await
            }
            // Its token was renewed meanwhile.
            Err(error)
                if error.kind() == ErrorKind::Unauthorized && error.retry_after().is_some() =>
            {
                Self::start(grant, settings, remembered).await
            }
            started => started,
        };
        let session = match (session, &settings.url) {
            (Err(error), Some(url))
                if error.kind() == ErrorKind::Provider
                    && Endpoint::new(grant, url, settings, LargeResults::new(grant.limits()))
                        .speaks_old_sse()
                        .await =>
            {
                let message = "the server speaks only the HTTP+SSE transport of 2024, which is not supported; \
                    use its Streamable HTTP address, which often ends in /mcp";
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
            (session, _) => session?,
        };
        if session.has_handshake() != remembered {
            grant.remember(&note, if remembered { "no" } else { "yes" }).await?;
        }
        session.peer.set_response_cache_config(ClientCacheConfig::disabled()).await;
        if !session.has_handshake() {
            session.subscribe();
        }
        Ok(session)
    }

    async fn start(grant: &Grant, settings: &McpSettings, handshake: bool) -> Result<Self> {
        let mode = match handshake {
            true => ClientLifecycleMode::Initialize,
            false => ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
                legacy_version: None,
            },
        };
        let (listener, most) = (Listener::new(grant.clone()), grant.limits().max_response_bytes);
        let large = LargeResults::new(grant.limits());
        let (started, child) = match &settings.url {
            Some(url) => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(
                    grant.record().connector_id.as_str(),
                );
                let mut retries = ExponentialBackoff::default();
                retries.max_times = Some(1);
                config.retry_config = Arc::new(retries);
                // Only the intermediary decides whether a request is sent again.
                config.reinit_on_expired_session = false;
                config.max_concurrent_requests = 256;
                let transport = StreamableHttpClientTransport::with_client(
                    Endpoint::new(grant, url, settings, Arc::clone(&large)),
                    config,
                );
                (
                    serve_client_with_lifecycle(
                        listener.clone(),
                        ListeningTransport(transport, listener),
                        mode,
                    )
                    .await,
                    None,
                )
            }
            None => {
                let child = grant.start(&SERVER.parse()?).await?;
                let transport = AsyncRwTransport::new_client(
                    lines::admitted(child.stdout, most, Arc::clone(&large)),
                    child.stdin,
                )
                .with_max_line_length(most);
                (
                    serve_client_with_lifecycle(
                        listener.clone(),
                        ListeningTransport(transport, listener),
                        mode,
                    )
                    .await,
                    Some(child.control),
                )
            }
        };
        match (started, child) {
            (Ok(service), child) => Ok(Self {
                peer: service.peer().clone(),
                service: service.into(),
                child,
                large,
                broken: false.into(),
            }),
            (Err(error), None) => Err(start_failure(error)),
            (Err(error), Some(child)) => {
                child.stop().await;
                let error = start_failure(error);
                Err(error.clone().with_message(format!("{error}; {}", child.exit_report())))
            }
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

    /// Since 2026-07-28, a server tells of changes only those who listen.
    fn subscribe(&self) {
        let features = self.features();
        let wanted = ["tools", "prompts", "resources"]
            .into_iter()
            .filter(|list| features[list]["listChanged"] == true);
        let filter: serde_json::Map<_, _> =
            wanted.map(|list| (format!("{list}ListChanged"), true.into())).collect();
        let (peer, is_wanted) = (self.peer.clone(), !filter.is_empty());
        if let Some(filter) = serde_json::from_value(filter.into()).ok().filter(|_| is_wanted) {
            tokio::spawn(async move {
                let Ok(mut notices) = peer.listen(filter).await else { return };
                while let Ok(Some(_)) = notices.next().await {}
            });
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
        let hang_up = async { drop(self.service.lock().await.close_with_timeout(LINGER).await) };
        let stop = futures::future::OptionFuture::from(self.child.as_ref().map(ChildControl::stop));
        futures::join!(hang_up, stop);
    }
}

fn connection_lost() -> Error {
    Error::new(ErrorKind::Unavailable, "the server went away before it answered")
        .with_delivery(Delivery::Unknown)
        .retry_in(RETRY_DELAY)
}

fn transport_failure(error: &DynamicTransportError) -> Error {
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

fn start_failure(error: ClientInitializeError) -> Error {
    let refused = |why: String| {
        Error::new(ErrorKind::Provider, format!("the server did not start a session: {why}"))
    };
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => start_failure(*fallback),
        ClientInitializeError::TransportError { error, .. } => transport_failure(&error),
        ClientInitializeError::ConnectionClosed(_) => connection_lost(),
        ClientInitializeError::JsonRpcError(error) => {
            refused(format!("it answered with error {}\n  {:.500}", error.code.0, error.message))
        }
        ClientInitializeError::NoCompatibleProtocolVersion { .. } => {
            refused("it speaks no revision from 2024-11-05 to 2026-07-28".into())
        }
        _ => refused("its answer is not MCP".into()),
    }
}
