//! A real HTTP server on loopback that remembers what it was sent.

use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::http::HeaderMap;
use axum::response::IntoResponse;

/// A request as it arrived.
#[derive(Clone, Debug)]
pub struct Received {
    /// Its method.
    pub method: String,
    /// Its path and query.
    pub uri: String,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub body: Vec<u8>,
}

impl Received {
    /// A header's value, or nothing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The path without the query.
    pub fn path(&self) -> &str {
        self.uri.split('?').next().unwrap()
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

/// A server that runs as long as the test's runtime.
#[derive(Debug)]
pub struct Server {
    /// Its port.
    pub port: u16,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Server {
    /// Answers every request with `reply`.
    pub async fn start<R: IntoResponse>(
        reply: impl Fn(&Received) -> R + Clone + Send + Sync + 'static,
    ) -> Self {
        let received = Arc::new(Mutex::new(Vec::new()));
        let log = received.clone();
        let handle = async move |request: Request| {
            let (head, body) = request.into_parts();
            let request = Received {
                method: head.method.to_string(),
                uri: head.uri.to_string(),
                headers: head.headers,
                body: axum::body::to_bytes(body, usize::MAX).await.unwrap().into(),
            };
            log.lock().unwrap().push(request.clone());
            reply(&request).into_response()
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(handle)).await });
        Self { port, received }
    }

    /// Its origin.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Every request so far.
    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    /// How many there were.
    pub fn count(&self) -> usize {
        self.received.lock().unwrap().len()
    }

    /// The latest request.
    pub fn last(&self) -> Received {
        self.received().pop().unwrap()
    }

    /// The method, path and query of every request so far.
    pub fn seen(&self) -> Vec<String> {
        self.received().iter().map(|it| format!("{} {}", it.method, it.uri)).collect()
    }
}
