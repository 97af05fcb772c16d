//! The loopback address to which a browser brings the answer.

use std::collections::HashMap;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use gcs_contract::{Error, ErrorKind, Result};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const MAX_REQUEST_BYTES: u64 = 64 << 10;

pub(super) struct Listener {
    socket: TcpListener,
    pub(super) uri: String,
}

impl Listener {
    pub(super) async fn bind(port: u16) -> Result<Self> {
        let socket = TcpListener::bind(("127.0.0.1", port)).await.map_err(failed)?;
        Ok(Self {
            uri: format!("http://{}/callback", socket.local_addr().map_err(failed)?),
            socket,
        })
    }

    /// The parameters of the first request that has `state`. Browsers also open connections that stay idle.
    pub(super) async fn answer(&self, state: &str) -> Result<HashMap<String, String>> {
        let mut open = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.socket.accept(), if open.len() < 64 => {
                    open.push(tokio::time::timeout(Duration::from_secs(30), converse(accepted.map_err(failed)?.0, state)));
                }
                Some(done) = open.next() => if let Ok(Some(answer)) = done {
                    return Ok(answer);
                },
            }
        }
    }
}

async fn converse(mut stream: TcpStream, state: &str) -> Option<HashMap<String, String>> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let first = lines.next_line().await.ok()??;
    while !lines.next_line().await.ok()??.is_empty() {}
    let query = first
        .strip_prefix("GET /callback?")
        .and_then(|it| it.split(' ').next())
        .unwrap_or_default();
    let answer: HashMap<_, _> =
        url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    let answer = Some(answer).filter(|it| it.get("state").is_some_and(|it| it == state));
    let (status, text) = match answer {
        Some(_) => {
            ("200 OK", "You can close this page, and go back to the program that opened it.")
        }
        None => ("400 Bad Request", "This is not the sign-in that is being waited for."),
    };
    let head = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncache-control: no-store\r\nconnection: close\r\ncontent-length: {}",
        text.len()
    );
    let _ = stream.write_all(format!("{head}\r\n\r\n{text}").as_bytes()).await;
    answer
}

fn failed(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Unavailable, format!("cannot listen for the browser: {error}"))
}
