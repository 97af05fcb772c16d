//! The sockets under the guarded client. It follows no redirect, retries nothing, and connects
//! only to addresses of the approved kind.

use std::error::Error as StdError;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::StreamExt;
use gcs_contract::{Delivery, Destination, Error, ErrorKind, Reach, Result};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, TE};
use http::{HeaderMap, HeaderValue};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::OnceCell;

use super::dial::{CONNECT_TIMEOUT, resolve, tls_config};
use super::request::PreparedRequest;
use super::response::{Frame, HttpResponse};
use super::settings::{NetworkSettings, Resolver};
use crate::base::{Limits, blocking};

const RETRY_DELAY: Duration = Duration::from_millis(100);

/// Sends prepared requests, over pools of connections that are its own.
pub(crate) struct Transport {
    settings: NetworkSettings,
    /// One client for each reach, so that a pooled connection is never reused under a stricter one;
    /// for each scheme, so that plain HTTP does not wait for the trust store to load; and one apart
    /// for gRPC, which speaks HTTP/2 without asking first.
    clients: [[[OnceCell<reqwest::Client>; 2]; 2]; 3],
}

impl Transport {
    pub(crate) fn new(settings: &NetworkSettings) -> Self {
        Self { settings: settings.clone(), clients: Default::default() }
    }

    pub(crate) async fn send(
        &self,
        prepared: PreparedRequest,
        to: &Destination,
        limits: &Limits,
    ) -> Result<HttpResponse> {
        let PreparedRequest { method, url, mut headers, body } = prepared;

        // Some servers refuse a bodiless POST that does not say its length is zero.
        if body.is_none() && matches!(method.as_str(), "POST" | "PUT" | "PATCH") {
            headers.insert(CONTENT_LENGTH, 0.into());
        }
        let is_grpc = headers.get(CONTENT_TYPE).is_some_and(|stated| stated == "application/grpc");
        if is_grpc {
            headers.insert(TE, HeaderValue::from_static("trailers"));
        }

        let is_head = method == http::Method::HEAD;
        let mut request = reqwest::Request::new(method, url);
        *request.headers_mut() = headers;
        *request.body_mut() = body.map(Into::into);

        let client = self.client(to, is_grpc).await?;
        let response = client.execute(request).await.map_err(|error| describe(&error, to))?;

        // The client takes this header away from what it has unpacked.
        let packing = response.headers().get(CONTENT_ENCODING).and_then(|name| name.to_str().ok());
        if let Some(name @ ("br" | "zstd")) =
            packing.filter(|_| response.status().is_success() && !is_head)
        {
            let message = format!(
                "{to} packed its answer with {name}, which it was not asked for and which cannot be read"
            );
            return Err(Error::new(ErrorKind::Provider, message).with_delivery(Delivery::Unknown));
        }
        Ok(bounded(response, to.clone(), limits))
    }

    /// Sends a sandboxed program's own request, whose body and answer have no bound.
    #[cfg(all(feature = "process", target_os = "linux"))]
    pub(crate) async fn pass_on(
        &self,
        request: reqwest::Request,
        to: &Destination,
    ) -> Result<reqwest::Response> {
        let client = self.client(to, false).await?;
        client.execute(request).await.map_err(|error| describe(&error, to))
    }

    async fn client(&self, to: &Destination, is_grpc: bool) -> Result<&reqwest::Client> {
        let reach = to.reach();
        let is_tls = to.is_tls();
        let row = match reach {
            Reach::Loopback => 0,
            Reach::Private => 1,
            _ => 2,
        };

        let build = || {
            let settings = self.settings.clone();
            blocking(move || build_client(reach, is_tls, is_grpc, &settings))
        };
        self.clients[row][usize::from(is_tls)][usize::from(is_grpc)].get_or_try_init(build).await
    }
}

fn bounded(response: reqwest::Response, from: Destination, limits: &Limits) -> HttpResponse {
    let (head, body) = http::Response::from(response).into_parts();
    let frames = http_body_util::BodyStream::new(body).map(move |frame| {
        let frame = frame.map_err(|error| describe(&error, &from))?;
        Ok(match frame.into_data() {
            Ok(chunk) => Frame::Data(chunk),
            Err(other) => Frame::Trailers(other.into_trailers().unwrap_or_default()),
        })
    });

    HttpResponse {
        url: String::new(),
        is_to_submission: false,
        status: head.status.as_u16(),
        headers: head.headers,
        trailers: HeaderMap::new(),
        body: frames.fuse().boxed(),
        allowance: limits.max_response_bytes,
        too_large: limits.response_too_large(),
        limits: limits.clone(),
        turn: None,
        bytes_read: 0,
    }
}

fn build_client(
    reach: Reach,
    is_tls: bool,
    is_grpc: bool,
    settings: &NetworkSettings,
) -> Result<reqwest::Client> {
    let failed = |error: reqwest::Error| {
        Error::new(ErrorKind::Internal, format!("cannot set up the HTTP client: {error}"))
    };

    let mut builder = reqwest::Client::builder();
    let mut resolver = GuardedResolver { reach, custom: settings.resolver.clone() };
    match &settings.proxy {
        Some(proxy) if reach == Reach::Public => {
            builder = builder.proxy(reqwest::Proxy::all(proxy.as_str()).map_err(failed)?);
            // Only the proxy's own name is looked up here, and an administrator chose that.
            resolver.reach = Reach::Private;
        }
        _ => builder = builder.no_proxy(),
    }
    if is_grpc {
        builder = builder.http2_prior_knowledge();
    }

    let mut tls = tls_config(is_tls, &settings.extra_roots_pem)?;
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];

    builder
        .user_agent(concat!("gcs/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .dns_resolver(resolver)
        .tls_backend_preconfigured(tls)
        .build()
        .map_err(failed)
}

struct GuardedResolver {
    reach: Reach,
    custom: Option<Arc<dyn Resolver>>,
}

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let reach = self.reach;
        let custom = self.custom.clone();

        Box::pin(async move {
            let addresses = resolve(name.as_str(), reach, custom.as_deref()).await?;
            // The client puts in the port.
            let sockets = addresses.into_iter().map(|address| SocketAddr::new(address, 0));
            Ok(Box::new(sockets) as Addrs)
        })
    }
}

/// Uses only the innermost cause, because `reqwest`'s own text quotes the URL and so any secret in
/// it.
fn describe(error: &reqwest::Error, to: &Destination) -> Error {
    let causes = || std::iter::successors(error.source(), |cause| (*cause).source());
    if let Some(refusal) = causes().find_map(|cause| cause.downcast_ref::<Error>()) {
        return refusal.clone();
    }

    let cause = causes().last().map_or_else(|| "unknown cause".to_owned(), ToString::to_string);
    if error.is_connect() {
        let message = format!("cannot connect to {to}: {cause}");
        return Error::new(ErrorKind::Unavailable, message).retry_in(RETRY_DELAY);
    }

    let message = format!("the exchange with {to} broke off: {cause}");
    Error::new(ErrorKind::Unavailable, message)
        .with_delivery(Delivery::Unknown)
        .retry_in(RETRY_DELAY)
}
