//! Serving one connection of a program: as a tunnel, or request by request.

use std::convert::Infallible;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use gcs_contract::{Destination, Error, ErrorKind, Reach, RefusedAction, Result, SandboxRefusal};
use http::header::HOST;
use http::uri::Authority as UriAuthority;
use http::{Method, Request, StatusCode};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::authority::Authority;
use super::exchange::{Answer, Exchange, own_answer};
use super::rules::{Host, Rules};
use super::tunnel::{Stream, dial, read_greeting};
use crate::net::dial::DialError;
use crate::net::{NetworkSettings, Transport};
use crate::sandbox::refusals::Refusals;

/// The first byte of a TLS greeting.
const HANDSHAKE: u8 = 0x16;

/// What a connection's requests are for.
#[derive(Clone)]
enum Served {
    /// Each names its own host.
    Proxy,
    Host {
        host: Host,
        is_tls: bool,
    },
}

pub(super) struct Forwarder {
    rules: Rules,
    network: NetworkSettings,
    /// The sandbox's own, so that it shares no connection with another.
    transport: Transport,
    authority: Option<Authority>,
    refusals: Arc<Refusals>,
    stop: CancellationToken,
}

impl Forwarder {
    pub(super) fn new(
        rules: Rules,
        network: &NetworkSettings,
        refusals: Arc<Refusals>,
    ) -> Result<Self> {
        Ok(Self {
            authority: rules.has_secrets().then(Authority::new).transpose()?,
            rules,
            network: network.clone(),
            transport: Transport::new(network),
            refusals,
            stop: CancellationToken::new(),
        })
    }

    pub(super) fn rules(&self) -> &Rules {
        &self.rules
    }

    pub(super) fn network(&self) -> &NetworkSettings {
        &self.network
    }

    /// Ends every connection.
    pub(super) fn stop(&self) -> &CancellationToken {
        &self.stop
    }

    pub(super) fn authority_pem(&self) -> Option<&str> {
        self.authority.as_ref().map(Authority::pem)
    }

    /// A program that checks an address first never gets as far as a port, so HTTPS is assumed.
    pub(super) fn note_looked_up(&self, name: &str) {
        if !self.rules.has_any_host && self.rules.find_name(name).is_none() {
            self.note(RefusedAction::Connect, &Host::new(name, 443));
        }
    }

    pub(super) fn note_refused(&self, host: &Host) {
        self.refusals.withdraw(&SandboxRefusal::new(RefusedAction::Connect, &host.name));
        self.note(RefusedAction::Connect, host);
    }

    /// Returns the refusal, for a program that can be told.
    fn note(&self, action: RefusedAction, host: &Host) -> Error {
        let Ok(named) = Destination::host(&host.to_string()) else {
            return Error::new(ErrorKind::OutOfBounds, "the sandbox allows no such host");
        };

        let refusal = SandboxRefusal::new(action, named.as_host());
        let error = Error::new(ErrorKind::OutOfBounds, refusal.to_string());
        self.refusals.note(refusal);
        error
    }

    pub(super) async fn serve_proxy_requests(self: &Arc<Self>, client: impl Stream) {
        self.serve_requests(Box::new(client), Served::Proxy).await;
    }

    pub(super) async fn serve_host(self: &Arc<Self>, client: impl Stream, host: Host) {
        let Some(rule) = self.rules.find(&host) else { return };

        let Err(error) = self.join(client, &host, &rule).await else { return };
        if is_inward(&*error) {
            self.note(RefusedAction::ConnectInward, &host);
        }
    }

    async fn join(
        self: &Arc<Self>,
        mut client: impl Stream,
        host: &Host,
        rule: &Destination,
    ) -> Result<(), DialError> {
        let takes_any_protocol = rule.host_and_port().is_some();
        if self.rules.has_secret_for(host) {
            return self.serve_with_secrets(client, host.clone()).await;
        }
        if !takes_any_protocol && !rule.is_tls() {
            let served = Served::Host { host: host.clone(), is_tls: false };
            self.serve_requests(Box::new(client), served).await;
            return Ok(());
        }

        let mut first_bytes = Vec::new();
        if !takes_any_protocol {
            let (greeting, asked) =
                read_greeting(&mut client, host).await.inspect_err(|error| {
                    // It speaks another protocol than TLS.
                    if error.kind() == std::io::ErrorKind::InvalidData {
                        self.note(RefusedAction::Connect, host);
                    }
                })?;
            if self.rules.find(&asked).is_none() {
                return Err(self.note(RefusedAction::Connect, &asked).to_string().into());
            }
            first_bytes = greeting;
        }

        let mut server = dial(host, rule.reach(), &self.network).await?;
        server.write_all(&first_bytes).await?;
        copy_bidirectional(&mut client, &mut server).await?;
        Ok(())
    }

    /// Answers as `host` itself, since a secret can be put only into a request that is read.
    async fn serve_with_secrets(
        self: &Arc<Self>,
        client: impl Stream,
        host: Host,
    ) -> Result<(), DialError> {
        let mut client = BufReader::new(client);
        let is_tls = client.fill_buf().await?.first() == Some(&HANDSHAKE);

        let client: Box<dyn Stream> = match &self.authority {
            Some(authority) if is_tls => {
                Box::new(TlsAcceptor::from(authority.server(&host.name)?).accept(client).await?)
            }
            _ => Box::new(client),
        };
        self.serve_requests(client, Served::Host { host, is_tls }).await;
        Ok(())
    }

    // Boxed, since a request for a tunnel leads back here.
    fn serve_requests(
        self: &Arc<Self>,
        client: Box<dyn Stream>,
        served: Served,
    ) -> BoxFuture<'static, ()> {
        let forwarder = Arc::clone(self);
        let service = service_fn(move |request| {
            let forwarder = Arc::clone(&forwarder);
            let served = served.clone();
            async move { Ok::<_, Infallible>(forwarder.answer(request, served).await) }
        });

        let server = hyper::server::conn::http1::Builder::new();
        server.serve_connection(TokioIo::new(client), service).with_upgrades().map(drop).boxed()
    }

    async fn answer(self: &Arc<Self>, request: Request<Incoming>, served: Served) -> Answer {
        let answering = match served {
            Served::Proxy if request.method() == Method::CONNECT => self.open_tunnel(request),
            served => self.forward(request, served).await,
        };

        answering.unwrap_or_else(|error| {
            let status = match error.kind() {
                ErrorKind::InvalidInput => StatusCode::BAD_REQUEST,
                ErrorKind::OutOfBounds => StatusCode::FORBIDDEN,
                _ => StatusCode::BAD_GATEWAY,
            };
            let is_untrusted = error.message().contains("UnknownIssuer");
            let remedy = if is_untrusted { " (network.ca_file adds an authority)" } else { "" };
            own_answer(status, format!("{error}{remedy}\n"))
        })
    }

    fn open_tunnel(self: &Arc<Self>, request: Request<Incoming>) -> Result<Answer> {
        let host = host_in(request.uri().authority(), true)?;
        if self.rules.find(&host).is_none() {
            return Err(self.note(RefusedAction::Connect, &host));
        }

        let forwarder = Arc::clone(self);
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(async move {
            if let Ok(client) = hyper::upgrade::on(request).await {
                forwarder.serve_host(TokioIo::new(client), host).await;
            }
        }));
        Ok(own_answer(StatusCode::OK, String::new()))
    }

    async fn forward(&self, request: Request<Incoming>, served: Served) -> Result<Answer> {
        // The request says where it goes, whichever connection it came on. So it cannot reach
        // another site at an allowed address.
        let is_tls = match &served {
            Served::Proxy => request.uri().scheme_str() == Some("https"),
            Served::Host { is_tls, .. } => *is_tls,
        };
        let stated = request.headers().get(HOST).and_then(|value| value.as_bytes().try_into().ok());
        let mut host = host_in(request.uri().authority().or(stated.as_ref()), is_tls)?;
        if let Served::Host { host: dialled, .. } = served
            && host.name == "localhost"
            && self.rules.find(&host).is_none()
        {
            host = dialled;
        }

        let rule = self.rules.find(&host);
        let rule = rule.filter(|rule| rule.host_and_port().is_some() || rule.is_tls() == is_tls);
        let rule = rule.ok_or_else(|| self.note(RefusedAction::Connect, &host))?;

        let is_exposed =
            !is_tls && rule.reach() != Reach::Loopback && !self.rules.allows_plain_http;
        if is_exposed && self.rules.has_secret_for(&host) {
            return Err(self.note(RefusedAction::SendPlain, &host));
        }

        let exchange = Exchange {
            host: &host,
            is_tls,
            reach: rule.reach(),
            rules: &self.rules,
            transport: &self.transport,
            stop: &self.stop,
        };
        exchange.run(request).await.map_err(|error| {
            if is_inward(&error) { self.note(RefusedAction::ConnectInward, &host) } else { error }
        })
    }
}

fn host_in(authority: Option<&UriAuthority>, is_tls: bool) -> Result<Host> {
    let authority = authority.ok_or_else(|| Error::invalid("the request names no host"))?;
    let port = authority.port_u16().unwrap_or(if is_tls { 443 } else { 80 });
    Ok(Host::new(authority.host(), port))
}

/// Whether dialling failed because the host has no address of the approved kind.
fn is_inward(error: &(dyn std::error::Error + 'static)) -> bool {
    error.downcast_ref::<Error>().is_some_and(|error| error.kind() == ErrorKind::OutOfBounds)
}
