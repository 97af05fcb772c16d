//! Starting a session in whichever revision and transport a server speaks.

use std::sync::Arc;

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::Grant;
use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, Transport};

use super::endpoint::Endpoint;
use super::http::StreamableClient;
use super::large::LargeResults;
use super::lines;
use super::listener::{Listener, ListeningTransport};
use super::session::{Session, connection_lost, transport_failure};
use super::settings::{McpSettings, SERVER};
use super::sse::SseTransport;

/// The note that says which [`Way`] worked last.
const HANDSHAKE: &str = "mcp.handshake";

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// The probe of 2026-07-28, and the handshake if the server refuses that properly.
    Probe,
    /// The handshake of the revisions before.
    Handshake,
    Sse,
}

impl Way {
    const ALL: [Self; 3] = [Self::Probe, Self::Handshake, Self::Sse];

    fn as_note(self) -> &'static str {
        match self {
            Self::Probe => "no",
            Self::Handshake => "yes",
            Self::Sse => "sse",
        }
    }
}

/// Older servers refuse the newer probe in many ways, from silence to a crash, so any failure is followed
/// by a fresh try in another way. What worked is tried first the next time.
pub(super) async fn open(grant: &Grant, settings: &McpSettings) -> Result<Session> {
    let note = HANDSHAKE.parse()?;
    let recalled = grant.recall(&note).await?;
    let remembered = Way::ALL.into_iter().find(|way| recalled.as_deref() == Some(way.as_note()));
    let first = remembered.unwrap_or(if settings.suggests_sse() { Way::Sse } else { Way::Probe });

    let (session, way) = try_in_turn(grant, settings, first).await?;
    let worked = if way == Way::Probe && session.has_handshake() { Way::Handshake } else { way };
    if worked != first {
        grant.remember(&note, worked.as_note()).await?;
    }

    session.subscribe();
    Ok(session)
}

async fn try_in_turn(grant: &Grant, settings: &McpSettings, first: Way) -> Result<(Session, Way)> {
    let mut failure: Option<Error> = None;

    for way in [first].into_iter().chain(Way::ALL.into_iter().filter(|way| *way != first)) {
        // A server that could not be reached at all has not refused the newer transport.
        let is_unreachable =
            failure.as_ref().is_some_and(|error| error.kind() != ErrorKind::Provider);
        if way == Way::Sse && is_unreachable {
            continue;
        }

        let started = match start(grant, settings, way).await {
            // Its token was renewed meanwhile.
            Err(error)
                if error.kind() == ErrorKind::Unauthorized && error.retry_after().is_some() =>
            {
                start(grant, settings, way).await
            }
            started => started,
        };
        match started {
            Ok(Some(session)) => return Ok((session, way)),
            Ok(None) => {}
            Err(error) if matches!(error.kind(), ErrorKind::Provider | ErrorKind::Unavailable) => {
                failure = Some(error);
            }
            Err(error) => return Err(error),
        }
    }
    Err(failure.unwrap_or_else(connection_lost))
}

/// `None` if the server does not offer that way.
async fn start(grant: &Grant, settings: &McpSettings, way: Way) -> Result<Option<Session>> {
    let large = LargeResults::new(grant.limits());
    let endpoint = settings.url.as_deref().map(|url| Endpoint::new(grant, url, settings));

    let service = match (endpoint, way) {
        (None, Way::Sse) => return Ok(None),
        (None, _) => return start_program(grant, way, large).await.map(Some),
        (Some(endpoint), Way::Sse) => match SseTransport::open(endpoint, Arc::clone(&large)).await?
        {
            Some(transport) => greet(grant, transport, way).await?,
            None => return Ok(None),
        },
        (Some(endpoint), _) => greet(grant, streamable(endpoint, Arc::clone(&large)), way).await?,
    };
    Ok(Some(Session::new(grant, service, None, large)))
}

async fn start_program(grant: &Grant, way: Way, large: Arc<LargeResults>) -> Result<Session> {
    let most = grant.limits().max_response_bytes;
    let child = grant.start(&SERVER.parse()?).await?;

    let output = lines::admitted(child.stdout, most, Arc::clone(&large));
    let transport = AsyncRwTransport::new_client(output, child.stdin).with_max_line_length(most);
    match greet(grant, transport, way).await {
        Ok(service) => Ok(Session::new(grant, service, Some(child.control), large)),
        Err(error) => {
            child.control.stop().await;
            let message = format!("{error}; {}", child.control.exit_report());
            Err(error.with_message(message))
        }
    }
}

fn streamable(
    endpoint: Endpoint,
    large: Arc<LargeResults>,
) -> StreamableHttpClientTransport<StreamableClient> {
    let mut retries = ExponentialBackoff::default();
    retries.max_times = Some(1);

    let name = endpoint.grant.record().connector_id.as_str();
    let mut config = StreamableHttpClientTransportConfig::with_uri(name);
    config.retry_config = Arc::new(retries);
    // Only the intermediary decides whether a request is sent again.
    config.reinit_on_expired_session = false;
    config.max_concurrent_requests = 256;

    StreamableHttpClientTransport::with_client(StreamableClient::new(endpoint, large), config)
}

async fn greet(
    grant: &Grant,
    transport: impl Transport<RoleClient> + 'static,
    way: Way,
) -> Result<RunningService<RoleClient, Listener>> {
    let mode = match way {
        Way::Probe => ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            legacy_version: None,
        },
        Way::Handshake | Way::Sse => ClientLifecycleMode::Initialize,
    };

    let listener = Listener::new(grant.clone());
    let transport = ListeningTransport(transport, listener.clone());
    let service =
        serve_client_with_lifecycle(listener, transport, mode).await.map_err(start_failure)?;

    service.peer().set_response_cache_config(ClientCacheConfig::disabled()).await;
    Ok(service)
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
