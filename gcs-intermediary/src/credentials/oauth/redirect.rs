//! The loopback address to which a browser brings the answer.

use std::collections::HashMap;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use gcs_contract::{Error, ErrorKind, Result};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const MAX_REQUEST_BYTES: u64 = 64 << 10;
const MAX_CONNECTIONS: usize = 64;
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);

/// The parameters of a query, by name.
type Parameters = HashMap<String, String>;

pub(super) struct RedirectListener {
    socket: TcpListener,
    pub(super) uri: String,
}

impl RedirectListener {
    pub(super) async fn bind(port: u16) -> Result<Self> {
        let socket = TcpListener::bind(("127.0.0.1", port)).await.map_err(failed)?;
        let address = socket.local_addr().map_err(failed)?;
        Ok(Self { uri: format!("http://{address}/callback"), socket })
    }

    /// The parameters of the first request that has `state`.
    pub(super) async fn answer(&self, state: &str) -> Result<Parameters> {
        // Browsers also open connections that stay idle, so several are served at once.
        let mut open = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.socket.accept(), if open.len() < MAX_CONNECTIONS => {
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

    let target = request_line.strip_prefix("GET /callback?").unwrap_or_default();
    let query = target.split(' ').next().unwrap_or_default();
    Some(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect())
}

fn failed(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Unavailable, format!("cannot listen for the browser: {error}"))
}
