//! Streamable HTTP: who may come in, and one set of sessions for each of them.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::response::IntoResponse;
use axum::serve::ListenerExt;
use gcs_contract::{Caller, Digest, Error, ErrorKind, Result};
use gcs_intermediary::{AuthRequest, Authenticator};
use http::uri::Authority;
use http::{Request, StatusCode, header};
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::McpServer;
use super::handler::Handler;
use super::whole::whole_if_quick;

/// Clients rarely end their sessions, so they lapse, and one caller can have only so many.
const SESSION_IDLE: Duration = Duration::from_secs(3600);
const MAX_SESSIONS: usize = 1024;
const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// Who may use an endpoint.
#[derive(Clone)]
#[non_exhaustive]
pub enum EndpointAccess {
    /// Whoever has a bearer token that the authenticator accepts.
    Token(Arc<dyn Authenticator>),
    /// Any program that can connect, as this caller. [`McpEndpoint::serve`] allows it on loopback only; a host
    /// that calls [`McpEndpoint::handle`] must see to that itself.
    Anyone(Box<Caller>),
}

/// An MCP endpoint. Only `localhost` and loopback addresses are accepted as its `Host`, and only
/// its own origin as `Origin`, until more are allowed.
#[derive(Clone)]
pub struct McpEndpoint {
    server: McpServer,
    access: EndpointAccess,
    hosts: Arc<Vec<String>>,
    origins: Arc<Vec<String>>,
    /// Its protected-resource metadata, and the challenge that points to it.
    metadata: Option<Arc<(String, String)>>,
    /// By the hash of the caller, so that a session's id is of no use to anybody else.
    callers: Arc<Mutex<HashMap<Digest, Arc<Sessions>>>>,
    closing: CancellationToken,
}

struct Sessions {
    service: StreamableHttpService<Handler, LocalSessionManager>,
    manager: Arc<LocalSessionManager>,
}

impl McpEndpoint {
    pub(super) fn new(server: McpServer, access: EndpointAccess) -> Self {
        Self {
            server,
            access,
            hosts: Arc::default(),
            origins: Arc::default(),
            metadata: None,
            callers: Arc::default(),
            closing: CancellationToken::new(),
        }
    }

    /// Also accepts requests that name `host`, with any port.
    #[must_use]
    pub fn allow_host(mut self, host: &str) -> Self {
        let name =
            host.parse::<Authority>().map_or_else(|_| host.to_owned(), |it| it.host().to_owned());
        Arc::make_mut(&mut self.hosts).push(name);
        self
    }

    /// Also accepts requests from pages of `origin`, such as `https://chat.example`.
    #[must_use]
    pub fn allow_origin(mut self, origin: &str) -> Self {
        Arc::make_mut(&mut self.origins).push(origin.trim_end_matches('/').to_owned());
        self
    }

    /// Tells clients to get their tokens from `issuer`. `resource` is this endpoint's public URL,
    /// whose host is then accepted too. Fails if it is no URL.
    pub fn protected_by(mut self, issuer: &str, resource: &str) -> Result<Self> {
        let url = url::Url::parse(resource).ok().filter(url::Url::has_host);
        let url =
            url.ok_or_else(|| Error::invalid("the resource must be this server's public URL"))?;
        let place = format!(
            "{}{METADATA_PATH}{}",
            url.origin().ascii_serialization(),
            url.path().trim_end_matches('/')
        );
        let metadata = serde_json::json!({ "resource": resource, "authorization_servers": [issuer], "bearer_methods_supported": ["header"] });
        self.metadata =
            Some(Arc::new((metadata.to_string(), format!("Bearer resource_metadata=\"{place}\""))));
        Ok(self.allow_host(url.host_str().unwrap_or_default()))
    }

    /// Answers one request, whatever its path, but for that of its protected-resource metadata.
    pub async fn handle<B>(
        &self,
        request: Request<B>,
    ) -> http::Response<
        impl HttpBody<Data = Bytes, Error: std::error::Error + Send + Sync + 'static> + Send + use<B>,
    >
    where
        B: HttpBody + Send + 'static,
        B::Error: fmt::Display,
    {
        let (head, body) = request.into_parts();
        if head.uri.path().starts_with(METADATA_PATH) {
            let headers = [
                (header::CONTENT_TYPE, "application/json"),
                (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
            ];
            return self
                .metadata
                .as_ref()
                .map(|it| (headers, it.0.clone()))
                .ok_or(StatusCode::NOT_FOUND)
                .into_response();
        }
        let page = head
            .headers
            .get(header::ORIGIN)
            .filter(|origin| self.origins.iter().any(|it| it == *origin))
            .cloned();
        let asked_headers = head.headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
        let mut response = match self.admit(&head).await {
            // A browser asks this first, and without the token.
            _ if page.is_some() && head.method == http::Method::OPTIONS => {
                StatusCode::NO_CONTENT.into_response()
            }
            Ok(sessions) => {
                let is_post = head.method == http::Method::POST;
                let response =
                    sessions.service.handle(Request::from_parts(head, body)).await.map(Body::new);
                if is_post { whole_if_quick(response).await } else { response }
            }
            Err((StatusCode::UNAUTHORIZED, why)) => {
                let challenge = self.metadata.as_ref().map_or("Bearer", |it| &it.1);
                (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)], why)
                    .into_response()
            }
            Err(refusal) => refusal.into_response(),
        };
        if let Some(page) = page {
            let (headers, text) = (response.headers_mut(), http::HeaderValue::from_static);
            headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, page);
            headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, text("GET, POST, DELETE"));
            headers.insert(
                header::ACCESS_CONTROL_EXPOSE_HEADERS,
                text("mcp-session-id, www-authenticate"),
            );
            headers.insert(header::VARY, text("origin"));
            headers
                .extend(asked_headers.map(|asked| (header::ACCESS_CONTROL_ALLOW_HEADERS, asked)));
        }
        response
    }

    /// Serves at `/mcp` until `stop`, and then ends all sessions.
    ///
    /// Fails if anyone has access and `listener` is not on loopback.
    pub async fn serve(
        self,
        listener: TcpListener,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> Result<()> {
        let failed = |error: std::io::Error| {
            Error::new(ErrorKind::Unavailable, format!("cannot serve: {error}"))
        };
        let address = listener.local_addr().map_err(failed)?;
        if matches!(self.access, EndpointAccess::Anyone(_)) && !address.ip().is_loopback() {
            return Err(Error::invalid(
                "without authentication, only a loopback address can be served",
            ));
        }
        let (closing, this) = (self.closing.clone(), self.allow_host(&address.to_string()));
        let route =
            axum::routing::any(async move |request: Request<Body>| this.handle(request).await);
        let router = axum::Router::new()
            .route("/mcp", route.clone())
            .route("/mcp/", route.clone())
            .route(METADATA_PATH, route.clone())
            .route(&format!("{METADATA_PATH}/{{*rest}}"), route.clone())
            .route("/", route);
        // Otherwise each answer waits 40 ms for the client's delayed acknowledgement.
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let stop = async move {
            stop.await;
            closing.cancel();
        };
        axum::serve(listener, router).with_graceful_shutdown(stop).await.map_err(failed)
    }

    async fn admit(
        &self,
        head: &http::request::Parts,
    ) -> Result<Arc<Sessions>, (StatusCode, &'static str)> {
        let text = |name| head.headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host =
            text(header::HOST).or(head.uri.authority().map(Authority::as_str)).unwrap_or_default();
        if !self.accepts_host(host) {
            return Err((StatusCode::FORBIDDEN, "This server is not known by that host name.\n"));
        }
        let is_own = |origin: &str| {
            origin.split_once("://").is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(host))
        };
        if text(header::ORIGIN)
            .is_some_and(|origin| !is_own(origin) && !self.origins.iter().any(|it| it == origin))
        {
            return Err((StatusCode::FORBIDDEN, "Pages of that origin may not use this server.\n"));
        }
        let unavailable =
            |_| (StatusCode::SERVICE_UNAVAILABLE, "The caller cannot be checked now.\n");
        let caller = match &self.access {
            EndpointAccess::Anyone(caller) => Caller::clone(caller),
            EndpointAccess::Token(authenticator) => {
                let refused = (StatusCode::UNAUTHORIZED, "A valid bearer token is needed.\n");
                let given = text(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
                let (_, token) = given
                    .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
                    .ok_or(refused)?;
                authenticator
                    .authenticate(AuthRequest::bearer(token.trim()))
                    .await
                    .map_err(unavailable)?
                    .ok_or(refused)?
            }
        };
        let sessions = self.sessions_of(caller).map_err(unavailable)?;
        let may_open = !head.headers.contains_key("mcp-session-id")
            && !head.headers.contains_key("mcp-method");
        if may_open && sessions.manager.sessions.read().await.len() >= MAX_SESSIONS {
            return Err((
                StatusCode::TOO_MANY_REQUESTS,
                "This caller has too many sessions; end some.\n",
            ));
        }
        Ok(sessions)
    }

    fn accepts_host(&self, host: &str) -> bool {
        host.parse::<Authority>().is_ok_and(|authority| {
            let name = authority.host();
            name.eq_ignore_ascii_case("localhost")
                || name
                    .trim_matches(['[', ']'])
                    .parse::<std::net::IpAddr>()
                    .is_ok_and(|address| address.is_loopback())
                || self.hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
        })
    }

    fn sessions_of(&self, mut caller: Caller) -> Result<Arc<Sessions>> {
        // The session is the caller: a client that reconnects does not shed what it has read.
        caller.session.get_or_insert_with(|| format!("http-{}", caller.user));
        let key = Digest::blake3_of(&caller)?;
        let open = || {
            let mut manager = LocalSessionManager::default();
            manager.session_config.keep_alive = Some(SESSION_IDLE);
            // Otherwise every finished request stays in memory for a while, and slows the rest.
            manager.session_config.completed_cache_ttl = Duration::ZERO;
            let mut config = StreamableHttpServerConfig::default();
            config.allowed_hosts.clear();
            config.json_response = true;
            config.cancellation_token = self.closing.child_token();
            config.max_request_body_bytes = self.server.settings.max_request_bytes;
            let (handler, manager) = (Handler::new(self.server.clone(), caller), Arc::new(manager));
            let service = StreamableHttpService::new(
                move || Ok(handler.sibling()),
                Arc::clone(&manager),
                config,
            );
            Arc::new(Sessions { service, manager })
        };
        Ok(Arc::clone(self.callers.lock().entry(key).or_insert_with(open)))
    }
}

impl fmt::Debug for EndpointAccess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Token(_) => f.write_str("Token"),
            Self::Anyone(caller) => f.debug_tuple("Anyone").field(caller).finish(),
        }
    }
}

impl fmt::Debug for McpEndpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpEndpoint").field("access", &self.access).finish_non_exhaustive()
    }
}
