//! HTTP for the host itself, to the services that its administrator named.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{Authority, Destination, Error, ErrorKind, HttpRequest, Reach, Result};

use super::request::PreparedRequest;
use super::settings::NetworkSettings;
use super::transport::Transport;
use crate::base::Limits;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Sends a host's own requests, as to its identity provider or a webhook, with the connectors' proxy and
/// certificate authorities. It follows no redirect, and no error has more of a URL than its origin.
///
/// Nothing that it does is attested, so never give it an address that a model chose. Clones share
/// their connections.
#[derive(Clone)]
pub struct ServiceClient {
    transport: Arc<Transport>,
    limits: Limits,
    allows_private_network: bool,
    allows_plain_http: bool,
}

/// What a service answered.
#[non_exhaustive]
pub struct ServiceAnswer {
    /// Its status.
    pub status: u16,
    /// Its body.
    pub body: Vec<u8>,
    /// The service's own time, if it gave that.
    pub date: Option<std::time::SystemTime>,
}

impl ServiceClient {
    /// A client for public addresses over TLS, and for addresses that are written as loopback or private.
    pub fn new(network: &NetworkSettings, limits: &Limits) -> Self {
        let transport = Arc::new(Transport::new(network));
        Self {
            transport,
            limits: limits.clone(),
            allows_private_network: false,
            allows_plain_http: false,
        }
    }

    /// The same, with names that may resolve to private addresses, or unencrypted requests that may leave this machine.
    #[must_use]
    pub fn allowing(&self, private_network: bool, plain_http: bool) -> Self {
        Self {
            allows_private_network: private_network,
            allows_plain_http: plain_http,
            ..self.clone()
        }
    }

    /// Sends `request`, and reads the whole answer. Fails if that takes over ten seconds.
    pub async fn send(&self, mut request: HttpRequest) -> Result<ServiceAnswer> {
        // A chat's address is its secret, so a malformed one is not quoted.
        let malformed =
            || Error::invalid("the address is no http or https URL without a login in it");
        let mut url = url::Url::parse(&request.url).map_err(|_| malformed())?;
        url.set_fragment(None);
        request.url = url.into();

        let mut to = Destination::origin_of(&request.url).map_err(|_| malformed())?;
        if self.allows_private_network {
            to = to.on_private_network();
        }
        if !to.is_tls() && to.reach() != Reach::Loopback && !self.allows_plain_http {
            let message = format!("{to} is not encrypted: use https, or set allow_plain_http");
            return Err(Error::new(ErrorKind::OutOfBounds, message));
        }

        let mut authority = Authority::default();
        authority.plain_http = true;
        let mut prepared = PreparedRequest::check(&request, &to, &authority, None)?;
        prepared.set_body(&request);

        let exchange = async {
            let response = self.transport.send(prepared, &to, &self.limits).await?;
            let date =
                response.header("date").and_then(|date| httpdate::parse_http_date(date).ok());
            Ok(ServiceAnswer { status: response.status(), date, body: response.bytes().await? })
        };
        let late = |_| Error::new(ErrorKind::Timeout, format!("{to} does not answer"));
        tokio::time::timeout(TIMEOUT, exchange).await.map_err(late)?
    }
}

impl ServiceAnswer {
    /// Whether its status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

impl fmt::Debug for ServiceClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServiceClient").finish_non_exhaustive()
    }
}

/// The body is left out, because it may hold a token.
impl fmt::Debug for ServiceAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServiceAnswer").field("status", &self.status).finish_non_exhaustive()
    }
}
