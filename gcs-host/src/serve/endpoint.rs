//! Streamable HTTP.

use std::fmt;
use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::response::{IntoResponse, Response};
use futures::future::BoxFuture;
use gcs_contract::{Error, ErrorKind, Result};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, header};
use tokio::net::TcpListener;

use super::access::{AllowList, EndpointAccess, Refusal, UNAVAILABLE};
use super::backend::Backend;
use super::exchange::Exchanges;
use super::listener;
use super::sessions::{CallerSessions, Sessions};
use super::tls::TlsFiles;

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// An MCP endpoint. Only `localhost` and loopback addresses are accepted as its `Host`, and only
/// its own origin as `Origin`, until more are allowed.
///
/// ```no_run
/// use std::sync::Arc;
///
/// use gcs_host::{EndpointAccess, McpServer};
///
/// # async fn serve(tools: gcs_intermediary::Intermediary) -> Result<(), Box<dyn std::error::Error>> {
/// let access = EndpointAccess::Token(Arc::new(tools.clone()));
/// let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
/// McpServer::new(tools).endpoint(access).serve(listener, std::future::pending()).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct McpEndpoint {
    access: EndpointAccess,
    allowed: Arc<AllowList>,
    metadata: Option<Arc<ResourceMetadata>>,
    exchanges: Arc<Exchanges>,
    /// The path that a proxy has in front of ours, or nothing.
    prefix: String,
    scopes: Vec<String>,
    tls: Option<TlsFiles>,
    others: axum::Router,
}

/// Tells a client where to get a token, as RFC 9728 has it.
struct ResourceMetadata {
    document: String,
    /// The `WWW-Authenticate` header that points to the document.
    challenge: String,
}

impl McpEndpoint {
    pub(super) fn new(backend: Backend, access: EndpointAccess) -> Self {
        let exchanges = Arc::new(Exchanges::new(Sessions::new(backend)));
        Self {
            access,
            allowed: Arc::default(),
            metadata: None,
            exchanges,
            prefix: String::new(),
            scopes: Vec::new(),
            tls: None,
            others: axum::Router::new(),
        }
    }

    /// Also accepts requests that name `host`, with any port.
    #[must_use]
    pub fn allow_host(mut self, host: &str) -> Self {
        Arc::make_mut(&mut self.allowed).add_host(host);
        self
    }

    /// Also accepts requests from pages of `origin`, such as `https://chat.example`.
    #[must_use]
    pub fn allow_origin(mut self, origin: &str) -> Self {
        Arc::make_mut(&mut self.allowed).add_origin(origin);
        self
    }

    /// Also [serves](Self::serve) below `path`, such as `/gcs`, so that a proxy may pass that on or take it
    /// off. Set it before [`protected_by`](Self::protected_by).
    ///
    /// Fails unless it is empty, or begins with a slash and has only letters, digits and `/-_.`.
    pub fn under_path(mut self, path: &str) -> Result<Self> {
        let path = path.trim_end_matches('/');
        let is_plain =
            path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-_.".contains(&byte));
        if !is_plain || !(path.is_empty() || path.starts_with('/')) || path.starts_with("/.") {
            return Err(Error::invalid("the server's path must be like /gcs"));
        }

        self.prefix = path.into();
        Ok(self)
    }

    /// [Serves](Self::serve) HTTPS in place of HTTP.
    #[must_use]
    pub fn with_tls(mut self, tls: TlsFiles) -> Self {
        self.tls = Some(tls);
        self
    }

    /// Also [serves](Self::serve) `routes`, such as a console, which must see to their own access. They get
    /// every request that is not for this endpoint.
    #[must_use]
    pub fn beside(mut self, routes: axum::Router) -> Self {
        self.others = routes;
        self
    }

    /// Tells clients to ask for these scopes. Set them before [`protected_by`](Self::protected_by).
    ///
    /// Fails if one has a space, a quote or a backslash.
    pub fn with_scopes(mut self, scopes: &[String]) -> Result<Self> {
        let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
        if let Some(odd) =
            scopes.iter().find(|scope| scope.is_empty() || !scope.bytes().all(is_plain))
        {
            return Err(Error::invalid(format!("{odd:?} is not one scope")));
        }

        self.scopes = scopes.into();
        Ok(self)
    }

    /// Tells clients to get their tokens from `issuer`. `resource` is this endpoint's public URL,
    /// whose host is then accepted too. Fails if it is no URL.
    pub fn protected_by(mut self, issuer: &str, resource: &str) -> Result<Self> {
        let Some(url) = url::Url::parse(resource).ok().filter(url::Url::has_host) else {
            return Err(Error::invalid("the resource must be this server's public URL"));
        };

        let mut document = serde_json::json!({
            "resource": resource,
            "authorization_servers": [issuer],
            "bearer_methods_supported": ["header"],
        });
        let origin = url.origin().ascii_serialization();

        // A proxy that has us under a path may pass on nothing outside that.
        let prefix = &self.prefix;
        let path = if prefix.is_empty() { url.path().trim_end_matches('/') } else { "" };
        let mut challenge =
            format!("Bearer resource_metadata=\"{origin}{prefix}{METADATA_PATH}{path}\"");
        if !self.scopes.is_empty() {
            document["scopes_supported"] = self.scopes.clone().into();
            challenge += &format!(", scope=\"{}\"", self.scopes.join(" "));
        }

        self.metadata =
            Some(Arc::new(ResourceMetadata { document: document.to_string(), challenge }));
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
            return self.metadata_response();
        }

        let page_origin = self.allowed.listed_origin(&head);
        let asked_headers = head.headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();

        // A browser asks this first, and without the token.
        let is_preflight = page_origin.is_some() && head.method == Method::OPTIONS;
        let mut response = match self.admit(&head).await {
            _ if is_preflight => StatusCode::NO_CONTENT.into_response(),
            Ok(own) => self.exchanges.answer(own, head, body).await,
            Err(refusal) => self.refusal_response(refusal),
        };

        if let Some(origin) = page_origin {
            add_cors_headers(response.headers_mut(), origin, asked_headers);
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
        self.serve_boxed(listener, Box::pin(stop)).await
    }

    /// Boxed, so that the HTTP server is compiled in this crate and not again in every host.
    fn serve_boxed(
        self,
        listener: TcpListener,
        stop: BoxFuture<'static, ()>,
    ) -> BoxFuture<'static, Result<()>> {
        Box::pin(self.listen(listener, stop))
    }

    async fn listen(self, listener: TcpListener, stop: BoxFuture<'static, ()>) -> Result<()> {
        let failed = |error: std::io::Error| {
            Error::new(ErrorKind::Unavailable, format!("cannot serve: {error}"))
        };

        let address = listener.local_addr().map_err(failed)?;
        if matches!(self.access, EndpointAccess::Anyone(_)) && !address.ip().is_loopback() {
            return Err(Error::invalid(
                "without authentication, only a loopback address can be served",
            ));
        }

        let exchanges = Arc::clone(&self.exchanges);
        let limits = exchanges.sessions.backend.settings.limits.clone();
        let stop = async move {
            stop.await;
            exchanges.sessions.close_all();
        };

        let Self { prefix, tls, others, .. } = self.clone();
        // Shared, since the router clones its handler for each request.
        let endpoint = Arc::new(self.allow_host(&address.to_string()));
        let route =
            axum::routing::any(async move |request: Request<Body>| endpoint.handle(request).await);
        let mut router = axum::Router::new()
            .route("/mcp", route.clone())
            .route("/mcp/", route.clone())
            .route(METADATA_PATH, route.clone())
            .route(&format!("{METADATA_PATH}/{{*rest}}"), route.clone())
            .route("/", route)
            .fallback_service(others);

        if !prefix.is_empty() {
            let without_prefix = axum::middleware::map_request(move |request| {
                std::future::ready(strip_prefix(request, &prefix))
            });
            router = axum::Router::new().fallback_service(router).layer(without_prefix);
        }
        listener::serve(listener, tls, router, &limits, Box::pin(stop)).await;
        Ok(())
    }

    /// The sessions of the request's caller, if it may come in.
    async fn admit(&self, head: &Parts) -> Result<Arc<CallerSessions>, Refusal> {
        self.allowed.check(head)?;
        let caller = self.access.identify(head).await?;
        self.exchanges.sessions.of(caller).map_err(|_| UNAVAILABLE)
    }

    fn metadata_response(&self) -> Response {
        let Some(metadata) = &self.metadata else { return StatusCode::NOT_FOUND.into_response() };

        let headers = [
            (header::CONTENT_TYPE, "application/json"),
            (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        ];
        (headers, metadata.document.clone()).into_response()
    }

    fn refusal_response(&self, (status, why): Refusal) -> Response {
        if status != StatusCode::UNAUTHORIZED {
            return (status, why).into_response();
        }

        let challenge = self.metadata.as_ref().map_or("Bearer", |metadata| &metadata.challenge);
        (status, [(header::WWW_AUTHENTICATE, challenge)], why).into_response()
    }
}

impl fmt::Debug for McpEndpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpEndpoint").field("access", &self.access).finish_non_exhaustive()
    }
}

fn strip_prefix(mut request: Request<Body>, prefix: &str) -> Request<Body> {
    let whole = request.uri().path_and_query().map_or("", |whole| whole.as_str());
    let rest = whole.strip_prefix(prefix).filter(|rest| rest.starts_with('/'));

    if let Some(uri) = rest.and_then(|rest| rest.parse().ok()) {
        *request.uri_mut() = uri;
    }
    request
}

/// Lets a page of `origin` read the response, and send the headers that it `asked` to.
fn add_cors_headers(headers: &mut HeaderMap, origin: HeaderValue, asked: Option<HeaderValue>) {
    let text = HeaderValue::from_static;
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, text("GET, POST, DELETE"));
    headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, text("mcp-session-id, www-authenticate"));
    headers.insert(header::VARY, text("origin"));

    if let Some(asked) = asked {
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, asked);
    }
}
