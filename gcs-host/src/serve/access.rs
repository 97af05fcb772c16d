//! Who may use an HTTP endpoint: its host names, its origins, and its callers.

use std::borrow::Cow;
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use gcs_contract::Caller;
use gcs_intermediary::{AuthRequest, Authenticator};
use http::request::Parts;
use http::uri::Authority;
use http::{HeaderName, HeaderValue, StatusCode, header};

/// The status and text with which a request is turned away.
pub(super) type Refusal = (StatusCode, Cow<'static, str>);

pub(super) const UNAVAILABLE: Refusal =
    (StatusCode::SERVICE_UNAVAILABLE, Cow::Borrowed("The caller cannot be checked now.\n"));
const NO_TOKEN: Refusal =
    (StatusCode::UNAUTHORIZED, Cow::Borrowed("A valid bearer token is needed.\n"));

/// Who may use an endpoint.
#[derive(Clone)]
#[non_exhaustive]
pub enum EndpointAccess {
    /// Whoever has a bearer token that the authenticator accepts.
    Token(Arc<dyn Authenticator>),
    /// Any program that can connect, as this caller. [`serve`](crate::McpEndpoint::serve) allows it on
    /// loopback only; a host that calls [`handle`](crate::McpEndpoint::handle) must see to that itself.
    Anyone(Box<Caller>),
}

impl EndpointAccess {
    /// The caller behind a request.
    pub(super) async fn identify(&self, head: &Parts) -> Result<Caller, Refusal> {
        let authenticator = match self {
            Self::Anyone(caller) => return Ok(Caller::clone(caller)),
            Self::Token(authenticator) => authenticator,
        };

        let request = AuthRequest::bearer(bearer_token(head).ok_or(NO_TOKEN)?);
        if let Some(caller) = authenticator.authenticate(request).await.map_err(|_| UNAVAILABLE)? {
            return Ok(caller);
        }

        let why = authenticator.why_refused(request).await.ok_or(NO_TOKEN)?;
        Err((StatusCode::UNAUTHORIZED, format!("The bearer token is refused: {why}.\n").into()))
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

/// The host names and origins that are accepted besides loopback and the endpoint's own origin.
///
/// Checking them keeps a web page from reaching the endpoint through its reader's browser.
#[derive(Clone, Default)]
pub(super) struct AllowList {
    hosts: Vec<String>,
    origins: Vec<String>,
}

impl AllowList {
    /// Accepts `host` with any port.
    pub(super) fn add_host(&mut self, host: &str) {
        self.hosts.push(match host.parse::<Authority>() {
            Ok(authority) => authority.host().to_owned(),
            Err(_) => host.to_owned(),
        });
    }

    pub(super) fn add_origin(&mut self, origin: &str) {
        self.origins.push(origin.trim_end_matches('/').to_owned());
    }

    /// The request's `Origin`, if it is one of those that were added.
    pub(super) fn listed_origin(&self, head: &Parts) -> Option<HeaderValue> {
        let origin = head.headers.get(header::ORIGIN)?;
        self.origins.iter().any(|allowed| allowed == origin).then(|| origin.clone())
    }

    /// Refuses a request that names another host, or comes from a page of another origin.
    pub(super) fn check(&self, head: &Parts) -> Result<(), Refusal> {
        // HTTP/2 has no `Host` header.
        let authority = head.uri.authority().map(Authority::as_str);
        let host = header_text(head, header::HOST).or(authority).unwrap_or_default();
        if !self.accepts_host(host) {
            let why = "This server is not known by that host name. A proxy must pass on the client's Host header.\n";
            return Err((StatusCode::FORBIDDEN, why.into()));
        }

        let Some(origin) = header_text(head, header::ORIGIN) else { return Ok(()) };
        let is_own =
            origin.split_once("://").is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(host));
        if !is_own && !self.origins.iter().any(|allowed| allowed == origin) {
            return Err((
                StatusCode::FORBIDDEN,
                "Pages of that origin may not use this server.\n".into(),
            ));
        }
        Ok(())
    }

    fn accepts_host(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();

        name.eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| address.is_loopback())
            || self.hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
    }
}

fn bearer_token(head: &Parts) -> Option<&str> {
    let (scheme, token) = header_text(head, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// A header that is no text counts as empty, so that it is refused and not overlooked.
fn header_text(head: &Parts, name: HeaderName) -> Option<&str> {
    head.headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
