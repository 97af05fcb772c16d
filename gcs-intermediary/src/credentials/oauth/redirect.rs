//! The loopback address to which a browser brings the answer.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use gcs_contract::{Error, ErrorKind, Result};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

const MAX_REQUEST_BYTES: u64 = 64 << 10;
const MAX_CONNECTIONS: usize = 64;
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);

/// The parameters of a query, by name.
type Parameters = HashMap<String, String>;

pub(super) struct RedirectListener {
    socket: TcpListener,
    /// A browser may take `localhost` to mean this one.
    ipv6_socket: Option<TcpListener>,
    pub(super) uri: String,
}

impl RedirectListener {
    /// Listens where `registered` says, and on `port` if it names none. Fails unless that is on loopback.
    pub(super) async fn bind(registered: Option<&str>, port: u16) -> Result<Self> {
        let written = registered.unwrap_or("http://127.0.0.1/callback");
        let not_loopback = || {
            Error::invalid(
                "the redirect address must begin with http://localhost or http://127.0.0.1",
            )
        };
        let mut url = Url::parse(written).map_err(|_| not_loopback())?;
        let address = match url.host_str().filter(|_| url.scheme() == "http") {
            Some("localhost" | "127.0.0.1") => IpAddr::from(Ipv4Addr::LOCALHOST),
            Some("[::1]") => Ipv6Addr::LOCALHOST.into(),
            _ => return Err(not_loopback()),
        };

        let socket =
            TcpListener::bind((address, url.port().unwrap_or(port))).await.map_err(failed)?;
        let port = socket.local_addr().map_err(failed)?.port();
        let ipv6_socket = match url.host_str() {
            Some("localhost") => match TcpListener::bind((Ipv6Addr::LOCALHOST, port)).await {
                // Whoever has it would be given the code.
                Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
                    return Err(failed(error));
                }
                bound => bound.ok(),
            },
            _ => None,
        };

        // Servers compare it letter by letter, so it must not gain a slash.
        url.set_port(Some(port)).map_err(|()| not_loopback())?;
        let uri =
            if written.ends_with('/') { url.as_str() } else { url.as_str().trim_end_matches('/') };
        Ok(Self { uri: uri.into(), socket, ipv6_socket })
    }

    async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let Some(ipv6_socket) = &self.ipv6_socket else { return self.socket.accept().await };
        tokio::select! {
            accepted = self.socket.accept() => accepted,
            accepted = ipv6_socket.accept() => accepted,
        }
    }

    /// The parameters of the first request that has `state`.
    pub(super) async fn answer(&self, state: &str) -> Result<Parameters> {
        // Browsers also open connections that stay idle, so several are served at once.
        let mut open = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.accept(), if open.len() < MAX_CONNECTIONS => {
                    let (stream, _) = accepted.map_err(failed)?;
                    open.push(tokio::time::timeout(CONNECTION_TIMEOUT, serve(stream, state)));
                }
                Some(served) = open.next() => {
                    if let Ok(Some(answer)) = served {
                        return Ok(answer);
                    }
                }
            }
        }
    }
}

/// Answers one request, and returns its parameters if it has `state`.
async fn serve(mut stream: TcpStream, state: &str) -> Option<Parameters> {
    let parameters = read_request(&mut stream).await?;
    let is_awaited = parameters.get("state").is_some_and(|stated| stated == state);

    let (status, text) = if is_awaited {
        ("200 OK", "You can close this page, and go back to the program that opened it.")
    } else {
        ("400 Bad Request", "This is not the sign-in that is being waited for.")
    };
    let headers = "content-type: text/plain\r\ncache-control: no-store\r\nconnection: close";
    let length = text.len();
    let response =
        format!("HTTP/1.1 {status}\r\n{headers}\r\ncontent-length: {length}\r\n\r\n{text}");
    let _ = stream.write_all(response.as_bytes()).await;

    is_awaited.then_some(parameters)
}

async fn read_request(stream: &mut TcpStream) -> Option<Parameters> {
    let mut lines = BufReader::new(stream.take(MAX_REQUEST_BYTES)).lines();
    let request_line = lines.next_line().await.ok()??;

    // Closing a connection with unread headers would reset it, and the browser would show an error.
    while !lines.next_line().await.ok()??.is_empty() {}

    let target = request_line.strip_prefix("GET ").and_then(|rest| rest.split(' ').next());
    let (_, query) = target.and_then(|target| target.split_once('?')).unwrap_or_default();
    Some(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect())
}

fn failed(error: io::Error) -> Error {
    Error::new(ErrorKind::Unavailable, format!("cannot listen for the browser: {error}"))
}
