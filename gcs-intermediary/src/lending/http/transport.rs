//! The sockets under the guarded client. It follows no redirect, retries nothing, and connects
//! only to addresses of the approved kind.

use std::error::Error as StdError;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::StreamExt;
use gcs_contract::{Delivery, Destination, Error, ErrorKind, Reach, Result};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::OnceCell;

use super::response::{Frame, HttpResponse};
use super::wire::WireRequest;
use crate::dialling::{CONNECT_TIMEOUT, resolve, tls_config};
use crate::network::{NetworkSettings, Resolver};
use crate::services::Services;
use crate::task::blocking;

const RETRY_DELAY: Duration = Duration::from_millis(100);

/// One client for each reach, so that a pooled connection is never reused under a stricter one;
/// and for each scheme, so that plain HTTP does not wait for the trust store to load.
/// gRPC has its own, since it speaks HTTP/2 without asking first.
#[derive(Default)]
pub(crate) struct Transport {
    clients: [[[OnceCell<reqwest::Client>; 2]; 2]; 3],
}

impl Transport {
    pub(in crate::lending) async fn send(
        &self,
        wire: WireRequest,
        to: &Destination,
        services: &Services,
    ) -> Result<HttpResponse> {
        let mut request = reqwest::Request::new(wire.method, wire.url);
        *request.headers_mut() = wire.headers;
        // Some servers refuse a bodiless POST that does not say its length is zero.
        if wire.body.is_none() && matches!(request.method().as_str(), "POST" | "PUT" | "PATCH") {
            request.headers_mut().insert(http::header::CONTENT_LENGTH, 0.into());
        }
        *request.body_mut() = wire.body.map(Into::into);
        let is_grpc = (request.headers().get(http::header::CONTENT_TYPE))
            .is_some_and(|it| it == "application/grpc");
        if is_grpc {
            request
                .headers_mut()
                .insert(http::header::TE, http::HeaderValue::from_static("trailers"));
        }
        let client = self.client(to, is_grpc, &services.network).await?;
        let response = client.execute(request).await.map_err(|error| describe(&error, to))?;
        let (head, body) = http::Response::from(response).into_parts();
        let (status, headers, to) = (head.status.as_u16(), head.headers, to.clone());
        let body = http_body_util::BodyStream::new(body).map(move |frame| {
            Ok(match frame.map_err(|error| describe(&error, &to))?.into_data() {
                Ok(chunk) => Frame::Data(chunk),
                Err(other) => Frame::Trailers(other.into_trailers().unwrap_or_default()),
            })
        });
        Ok(HttpResponse {
            url: String::new(),
            is_to_submission: false,
            status,
            headers,
            trailers: http::HeaderMap::new(),
            body: body.fuse().boxed(),
            allowance: services.limits.max_response_bytes,
            too_large: services.limits.response_too_large(),
        })
    }

    async fn client(
        &self,
        to: &Destination,
        is_grpc: bool,
        settings: &NetworkSettings,
    ) -> Result<&reqwest::Client> {
        let (reach, tls) = (to.reach(), to.is_tls());
        let row = match reach {
            Reach::Loopback => 0,
            Reach::Private => 1,
            _ => 2,
        };
        let build = || {
            let settings = settings.clone();
            blocking(move || build_client(reach, tls, is_grpc, &settings))
        };
        self.clients[row][usize::from(tls)][usize::from(is_grpc)].get_or_try_init(build).await
    }
}

fn build_client(
    reach: Reach,
    tls: bool,
    is_grpc: bool,
    settings: &NetworkSettings,
) -> Result<reqwest::Client> {
    let failed = |error: &dyn StdError| {
        Error::new(ErrorKind::Internal, format!("cannot set up the HTTP client: {error}"))
    };
    let (builder, reach) = match settings.proxy.as_ref().filter(|_| reach == Reach::Public) {
        // Only the proxy's own name is looked up here, and an administrator chose that.
        Some(proxy) => {
            let proxy = reqwest::Proxy::all(proxy.as_str()).map_err(|error| failed(&error))?;
            (reqwest::Client::builder().proxy(proxy), Reach::Private)
        }
        None => (reqwest::Client::builder().no_proxy(), reach),
    };
    let mut config = tls_config(tls, &settings.extra_roots_pem)?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let builder = if is_grpc { builder.http2_prior_knowledge() } else { builder };
    builder
        .user_agent(concat!("gcs/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .dns_resolver(GuardedResolver { reach, custom: settings.resolver.clone() })
        .tls_backend_preconfigured(config)
        .build()
        .map_err(|error| failed(&error))
}

struct GuardedResolver {
    reach: Reach,
    custom: Option<Arc<dyn Resolver>>,
}

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let (reach, custom) = (self.reach, self.custom.clone());
        Box::pin(async move {
            let addresses = resolve(name.as_str(), reach, custom.as_deref()).await?;
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

/// Uses only the innermost cause, because `reqwest`'s own text quotes the URL and so any secret in it.
fn describe(error: &reqwest::Error, to: &Destination) -> Error {
    let causes = || std::iter::successors(error.source(), |cause| (*cause).source());
    if let Some(refusal) = causes().find_map(|cause| cause.downcast_ref::<Error>()) {
        return refusal.clone();
    }
    let cause = causes().last().map_or_else(|| "unknown cause".to_owned(), ToString::to_string);
    if !error.is_connect() {
        return Error::new(
            ErrorKind::Unavailable,
            format!("the exchange with {to} broke off: {cause}"),
        )
        .with_delivery(Delivery::Unknown)
        .retry_in(RETRY_DELAY);
    }
    Error::new(ErrorKind::Unavailable, format!("cannot connect to {to}: {cause}"))
        .retry_in(RETRY_DELAY)
}
