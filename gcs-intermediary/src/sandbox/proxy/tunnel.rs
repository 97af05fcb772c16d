//! Joining a program's connection to its host, without reading what passes.

use std::io;
use std::net::{IpAddr, SocketAddr};

use bytes::Bytes;
use gcs_contract::{Destination, Reach};
use http_body_util::Empty;
use hyper_util::rt::TokioIo;
use rustls::server::Acceptor;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::TcpStream;

use super::rules::Host;
use crate::net::NetworkSettings;
use crate::net::dial::{CONNECT_TIMEOUT, DialError, resolve};

/// More than any real greeting, which rustls also refuses.
const MAX_HELLO_BYTES: usize = 64 * 1024;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin + 'static {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> Stream for T {}

/// Connects to `host`, at an address within `reach` or through the host's own proxy.
pub(super) async fn dial(
    host: &Host,
    reach: Reach,
    network: &NetworkSettings,
) -> Result<Box<dyn Stream>, DialError> {
    let dialling = async {
        match &network.proxy {
            Some(proxy) if reach == Reach::Public => through(proxy, host, network).await,
            _ => Ok(Box::new(directly(host, reach, network).await?) as Box<dyn Stream>),
        }
    };
    tokio::time::timeout(CONNECT_TIMEOUT, dialling).await.map_err(|_| "it does not answer")?
}

async fn directly(
    host: &Host,
    reach: Reach,
    network: &NetworkSettings,
) -> Result<TcpStream, DialError> {
    let addresses = resolve(&host.name, reach, network.resolver.as_deref()).await?;
    let addresses: Vec<_> =
        addresses.into_iter().map(|address| SocketAddr::new(address, host.port)).collect();

    let stream = TcpStream::connect(&addresses[..]).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn through(
    proxy: &Destination,
    host: &Host,
    network: &NetworkSettings,
) -> Result<Box<dyn Stream>, DialError> {
    let address = proxy.name_and_port().filter(|_| !proxy.is_tls());
    let (name, port) = address.ok_or("a program's connections need an http:// proxy")?;

    // An administrator chose the proxy, so it may be anywhere.
    let stream = directly(&Host::new(&name, port), Reach::Private, network).await?;
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection.with_upgrades());

    let request = http::Request::connect(host.to_string()).header("host", host.to_string());
    let response = sender.send_request(request.body(Empty::<Bytes>::new())?).await?;
    if !response.status().is_success() {
        return Err(format!("the proxy answered {}", response.status()).into());
    }
    Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await?)))
}

/// Reads a client's TLS greeting, and returns it with the name that it asks for.
///
/// One address may serve many sites, so the address alone does not hold a program to its host.
pub(super) async fn read_greeting(
    client: &mut impl Stream,
    host: &Host,
) -> io::Result<(Vec<u8>, Host)> {
    let mut acceptor = Acceptor::default();
    let mut greeting = Vec::new();
    let mut fed = 0;

    while greeting.len() <= MAX_HELLO_BYTES {
        if fed == greeting.len() && client.read_buf(&mut greeting).await? == 0 {
            break;
        }
        fed += acceptor.read_tls(&mut &greeting[fed..])?;

        let accepted = acceptor
            .accept()
            .map_err(|(error, _)| io::Error::new(io::ErrorKind::InvalidData, error))?;
        let Some(accepted) = accepted else { continue };

        // A client that was given an address sends no name.
        let asked = match accepted.client_hello().server_name() {
            Some(name) if host.name.parse::<IpAddr>().is_err() => Host::new(name, host.port),
            _ => host.clone(),
        };
        return Ok((greeting, asked));
    }
    Err(io::Error::other("it sent no TLS greeting"))
}
